"""The one matcher and curve builder behind every protocol: pure functions on arrays."""

from detbench.engine.curves import Curves, curves_of, curves_of_ranks
from detbench.engine.matches import Matching, Outcomes, Verdicts
from detbench.engine.pipeline import compute_curves, compute_matching
from detbench.engine.protocol import Protocol
from detbench.engine.ranking import rank_order, top_of_each
from detbench.geometry.boxes import BoxOverlap, Float32BoxOverlap
from detbench.geometry.overlap import Overlap, Pairs
from detbench.schema.task import Detections, Objects, Task

__all__ = [
    "BoxOverlap", "Curves", "Detections", "Float32BoxOverlap", "Matching", "Objects", "Outcomes", "Overlap", "Pairs",
    "Protocol", "Task", "Verdicts", "compute_curves", "compute_matching", "curves_of", "curves_of_ranks", "rank_order",
    "top_of_each",
]  # fmt: skip
