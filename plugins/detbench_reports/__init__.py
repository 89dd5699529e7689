"""The built-in reports, each a plugin of its own."""
