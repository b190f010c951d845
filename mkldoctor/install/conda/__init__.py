"""conda packages: have the user's tool choose and download them, and lay them over a prefix."""
