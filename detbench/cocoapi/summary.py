"""The figures of `stats`, and their printed lines."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from detbench.base.arrays import Floats
from detbench.cocoapi.accumulation import UNDEFINED, Kind
from detbench.cocoapi.settings import plain_list

ValuesFor = Callable[[Kind, int], Floats]
"""Gives `eval[kind][..., position]`."""
TITLES = {"precision": "Average Precision  (AP)", "recall": "Average Recall     (AR)"}
HEADLINE_LIMIT = 100
KEYPOINT_LIMIT = 20


class Line(NamedTuple):
    kind: Kind
    limit: int
    threshold: float | None = None
    size_range: str = "all"

    def mean(self, values_for: ValuesFor, params: Any) -> float:
        """The last bit depends on the order of the sum, which is that of the axes of `eval`."""
        ranges = [number for number, name in enumerate(params.areaRngLbl) if name == self.size_range]
        limits = [number for number, limit in enumerate(params.maxDets) if limit == self.limit]
        thresholds: Any = slice(None) if self.threshold is None else np.ravel(params.iouThrs) == self.threshold
        parts = [values_for(self.kind, limit)[..., size_range][thresholds] for size_range in ranges for limit in limits]
        values = np.stack(parts, axis=-1).ravel() if parts else np.empty(0)
        defined = values[values > UNDEFINED]
        return float(defined.mean()) if len(defined) else UNDEFINED

    def text(self, value: float, params: Any) -> str:
        thresholds = plain_list(params.iouThrs)
        shown = (thresholds[0], thresholds[-1]) if self.threshold is None else (self.threshold,)
        iou = ":".join(f"{threshold:.2f}" for threshold in shown)
        conditions = f"IoU={iou:<9} | area={self.size_range:>6} | maxDets={self.limit:>3}"
        return f" {TITLES[self.kind]} @[ {conditions} ] = {value:.3f}"


def summary_lines(params: Any) -> list[Line]:
    """pycocotools looks for 100 or 20 among the maxDets, and for a third of them. Where they are, so do we."""
    limits = list(params.maxDets)
    kinds: tuple[Kind, ...] = ("precision", "recall")
    if params.iouType == "keypoints":
        limit = KEYPOINT_LIMIT if KEYPOINT_LIMIT in limits else max(limits)
        conditions = [(None, "all"), (0.5, "all"), (0.75, "all"), (None, "medium"), (None, "large")]
        return [Line(kind, limit, *condition) for kind in kinds for condition in conditions]
    first_three = [*limits, limits[-1], limits[-1]][:3]
    limit = first_three[-1]
    sizes = ("small", "medium", "large")
    return [
        Line("precision", HEADLINE_LIMIT if HEADLINE_LIMIT in limits else limit),
        *(Line("precision", limit, threshold) for threshold in (0.5, 0.75)),
        *(Line("precision", limit, size_range=size) for size in sizes),
        *(Line("recall", recall_limit) for recall_limit in first_three),
        *(Line("recall", limit, size_range=size) for size in sizes),
    ]
