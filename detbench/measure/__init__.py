"""Runs metrics on an aligned pair, with intervals and gates."""
