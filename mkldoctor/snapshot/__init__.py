"""Why does it work there and not here? Record machines, and compare the records."""
