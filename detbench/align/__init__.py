"""Joins two datasets' images, classes and units, and finds input that was misread."""
