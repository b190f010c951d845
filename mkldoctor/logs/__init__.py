"""Find the errors in a program's output, and what the text around them says of the machine."""
