"""The inside of `detbench.testing`."""
