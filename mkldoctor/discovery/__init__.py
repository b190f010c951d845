"""Find libraries, packages and installers on a machine, and say what each file is."""
