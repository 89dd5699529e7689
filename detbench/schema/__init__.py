"""The canonical columns that every format is read into, and the results that metrics return."""
