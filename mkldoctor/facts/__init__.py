"""What was seen, as frozen values. `gather` makes them and the rules read them."""
