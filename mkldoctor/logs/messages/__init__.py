"""The messages that several rules judge, each beside the patterns that recognise it."""
