"""Work out what an install would bring, and lay it over the target."""
