"""The one matcher and curve builder behind every protocol: pure functions on arrays."""

from detbench.engine.curves import Curves
from detbench.engine.overlap import BoxOverlap
from detbench.engine.pipeline import compute_curves
from detbench.engine.protocol import Detections, Objects, Protocol

__all__ = ["BoxOverlap", "Curves", "Detections", "Objects", "Protocol", "compute_curves"]
