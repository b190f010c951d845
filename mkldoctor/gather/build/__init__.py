"""From shells, build trees, Makefiles, commands and logs to the facts of `facts.build`."""
