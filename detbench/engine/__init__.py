"""The one matcher and curve builder behind every protocol: pure functions on arrays."""

from detbench.base.sorting import places_in_runs, run_starts
from detbench.base.threads import map_in_threads
from detbench.engine.curves import Curves, Takers, build_curves, curves_of
from detbench.engine.matches import Matching, Verdicts
from detbench.engine.part import part_count
from detbench.engine.pipeline import compute_curves, compute_matching
from detbench.engine.protocol import Protocol
from detbench.engine.ranking import rank_order
from detbench.geometry.boxes import BoxOverlap, Pairs, Rectangles
from detbench.schema.task import Detections, Objects, Task

__all__ = [
    "BoxOverlap",
    "Curves",
    "Detections",
    "Matching",
    "Objects",
    "Pairs",
    "Protocol",
    "Rectangles",
    "Takers",
    "Task",
    "Verdicts",
    "build_curves",
    "compute_curves",
    "compute_matching",
    "curves_of",
    "map_in_threads",
    "part_count",
    "places_in_runs",
    "rank_order",
    "run_starts",
]
