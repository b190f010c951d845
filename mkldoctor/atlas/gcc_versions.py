"""The GCC release that brought each version of libstdc++'s symbols."""

from __future__ import annotations

_GLIBCXX = {20: "4.9", 21: "5", 22: "6", 23: "7", 24: "7.2", 25: "8", 26: "9", 29: "11", 30: "12", 31: "13", 32: "13.2"}
GCC_OF_VERSION = {f"GLIBCXX_3.4.{minor}": gcc for minor, gcc in _GLIBCXX.items()}
