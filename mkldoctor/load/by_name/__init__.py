"""Libraries that Python code opens by name, through ctypes or cffi, of which no ELF header tells."""
