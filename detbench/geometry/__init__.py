"""How shapes overlap, and which pairs overlap enough to matter."""
