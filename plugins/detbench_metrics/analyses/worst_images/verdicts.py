"""The verdict on every detection and object, as columns in file order."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from detbench import engine
from detbench.hooks.helpers import Ints
from detbench.plugin import Dataset, Pair
from detbench_metrics.shared.pictures import texts

Columns = dict[str, NDArray[Any]]
CORNERS = ("left", "top", "right", "bottom")
VERDICTS = ("hit", "false", "missed", "ignored", "dropped")
TP, FP, FN, IGNORED, DROPPED = range(len(VERDICTS))


def verdict_columns(pair: Pair, matching: engine.Matching, image_names: NDArray[np.object_]) -> dict[str, Columns]:
    def described(side: Dataset) -> Columns:
        names = {"image": image_names.take(side.image), "class": texts(pair.class_names).take(side.label)}
        return {"row": np.arange(len(side)), **names, **dict(zip(CORNERS, side.boxes.corners(), strict=True))}

    outcomes = matching.outcomes()
    is_ranked = np.bincount(matching.row, minlength=len(pair.detections)) > 0
    detection_verdict = np.select([outcomes.tp, outcomes.fp, is_ranked], [TP, FP, IGNORED], DROPPED)

    object_count = len(pair.truth)
    object_verdict = np.select([~matching.counted[0], outcomes.missed], [IGNORED, FN], TP)
    tp_row = np.flatnonzero(outcomes.tp)
    tp_object = outcomes.object[tp_row]
    return {
        "detections": {
            **described(pair.detections),
            "score": pair.scores,
            "verdict": texts(VERDICTS).take(detection_verdict),
            "object": outcomes.object,
            "iou": outcomes.overlap,
        },
        "objects": {
            **described(pair.truth),
            "verdict": texts(VERDICTS).take(object_verdict),
            "detection": _spread(tp_row, tp_object, object_count, -1),
            "score": _spread(pair.scores[tp_row], tp_object, object_count, np.nan),
            "iou": _spread(outcomes.overlap[tp_row], tp_object, object_count, np.nan),
        },
    }


def _spread(values: NDArray[Any], rows: Ints, length: int, elsewhere: float) -> NDArray[Any]:
    column = np.full(length, elsewhere, dtype=values.dtype)
    column[rows] = values
    return column
