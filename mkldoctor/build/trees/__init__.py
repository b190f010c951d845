"""Build trees that CMake, Meson or a configure script has written."""
