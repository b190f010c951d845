"""Evidence that several rules give in the same words."""
