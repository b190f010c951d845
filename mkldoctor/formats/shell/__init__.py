"""The syntax of sh and bash scripts."""
