"""Find the errors in pasted text, and what the text around them says of the machine."""
