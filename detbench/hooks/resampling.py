"""For a metric's `resample`. It stands apart so that a run without intervals imports none of it."""

from detbench.engine.resampling import Resampler, Resampling

__all__ = ["Resampler", "Resampling"]
