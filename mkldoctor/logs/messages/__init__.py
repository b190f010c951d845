"""The messages that several rules judge, each beside its patterns. One that a single rule judges is in that rule."""
