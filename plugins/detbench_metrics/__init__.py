"""The built-in metrics, each a plugin of its own."""
