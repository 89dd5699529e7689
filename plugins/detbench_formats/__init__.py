"""The built-in formats, each a plugin of its own."""
