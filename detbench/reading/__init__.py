"""Gets from files to a dataset: the plumbing that readers share, and the options common to all formats."""
