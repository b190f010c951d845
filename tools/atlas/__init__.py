"""Generate the atlas from real binaries."""
