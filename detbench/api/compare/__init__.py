"""Intervals for one model's figures, and comparisons of models."""
