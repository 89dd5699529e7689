"""The verdict on every detection and object, as columns in file order."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from detbench import engine
from detbench.hooks.helpers import Ints
from detbench.plugin import Dataset, Pair

Columns = dict[str, NDArray[Any]]
CORNERS = ("left", "top", "right", "bottom")
VERDICTS = ("hit", "false", "missed", "ignored", "dropped")
TP, FP, FN, IGNORED, DROPPED = range(len(VERDICTS))


def texts(values: Sequence[object]) -> NDArray[np.object_]:
    """Rows taken from this share their strings."""
    return np.array(list(map(str, values)), dtype=np.object_)


def verdict_columns(pair: Pair, matching: engine.Matching, image_names: NDArray[np.object_]) -> dict[str, Columns]:
    def described(side: Dataset) -> Columns:
        names = {"image": image_names.take(side.image), "class": texts(pair.class_names).take(side.label)}
        return {"row": np.arange(len(side)), **names, **dict(zip(CORNERS, side.boxes.corners(), strict=True))}

    tp, fp, matched_object = matching.verdicts()
    overlap = matching.overlaps()
    detection_count = len(pair.detections)
    detection_verdict = _spread(np.select([tp, fp], [TP, FP], IGNORED), matching.row, detection_count, DROPPED)

    object_count = len(pair.truth)
    object_verdict = np.select([~matching.counted[0], matching.missed()], [IGNORED, FN], TP)
    tp_row = matching.row[tp]
    tp_object = matched_object[tp]
    return {
        "detections": {
            **described(pair.detections),
            "score": pair.scores,
            "verdict": texts(VERDICTS).take(detection_verdict),
            "object": _spread(matched_object, matching.row, detection_count, -1),
            "iou": _spread(overlap, matching.row, detection_count, np.nan),
        },
        "objects": {
            **described(pair.truth),
            "verdict": texts(VERDICTS).take(object_verdict),
            "detection": _spread(tp_row, tp_object, object_count, -1),
            "score": _spread(pair.scores[tp_row], tp_object, object_count, np.nan),
            "iou": _spread(overlap[tp], tp_object, object_count, np.nan),
        },
    }


def _spread(values: NDArray[Any], rows: Ints, length: int, elsewhere: float) -> NDArray[Any]:
    column = np.full(length, elsewhere, dtype=values.dtype)
    column[rows] = values
    return column
