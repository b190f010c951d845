"""What a fix does, as typed steps. `verify` applies them to the model, and each format words them for itself."""
