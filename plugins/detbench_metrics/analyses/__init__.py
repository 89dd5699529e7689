"""The analyses, each a plugin of its own."""
