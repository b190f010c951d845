"""Generate the table of which package holds which file."""
