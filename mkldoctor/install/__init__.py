"""Would an install work? What it would bring, laid over the target."""
