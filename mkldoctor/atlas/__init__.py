"""What is known about the libraries without looking at the machine."""
