"""Will a build compile, link and compute right? From shells, trees, Makefiles, commands and logs."""
