"""Why a program or an import does not load."""
