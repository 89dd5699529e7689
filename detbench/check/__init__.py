"""Finds what is wrong with the input before it is scored."""
