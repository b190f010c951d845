"""Parsers for flags, caches, logs and messages. Text or bytes in, plain values out."""
