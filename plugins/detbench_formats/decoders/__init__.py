"""Decoders for `Source.map`. They import neither NumPy nor detbench, so that a helper process starts quickly."""
