"""Shows results as tables, and sends them to reports."""
