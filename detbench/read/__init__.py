"""Gets from a path to a dataset: recognises the format, runs its reader and applies the common options."""
