"""The verdict on every detection and object, as columns in file order."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from detbench.hooks.helpers import Floats, Ints
from detbench.plugin import Dataset, Pair
from detbench_metrics.shared.judging import Judged

Columns = dict[str, NDArray[Any]]
CORNERS = ("left", "top", "right", "bottom")
VERDICTS = ("hit", "false", "missed", "ignored", "dropped")
HIT, FALSE, MISSED, IGNORED, DROPPED = range(len(VERDICTS))


def texts(values: Sequence[object]) -> NDArray[np.object_]:
    """Rows taken from this share their strings."""
    return np.array(list(map(str, values)), dtype=np.object_)


def verdict_columns(pair: Pair, judged: Judged, image_names: NDArray[np.object_]) -> dict[str, Columns]:
    def described(side: Dataset) -> Columns:
        names = {"image": image_names.take(side.image), "class": texts(pair.class_names).take(side.label)}
        return {"row": np.arange(len(side)), **names, **dict(zip(CORNERS, side.boxes.corners(), strict=True))}

    takers = np.flatnonzero(judged.object >= 0)
    detection, target, hit = judged.row[takers], judged.object[takers], judged.hit[takers]
    iou = _overlaps(judged, detection, target)

    verdict = np.full(len(pair.detections), DROPPED)
    verdict[judged.row] = np.select([judged.hit, judged.false], [HIT, FALSE], IGNORED)
    fate = np.select([judged.task.objects.ignored, judged.missed()], [IGNORED, MISSED], HIT)
    return {
        "detections": {
            **described(pair.detections),
            "score": pair.scores,
            "verdict": texts(VERDICTS).take(verdict),
            "object": _spread(target, detection, len(verdict), -1),
            "iou": _spread(iou, detection, len(verdict), np.nan),
        },
        "objects": {
            **described(pair.truth),
            "verdict": texts(VERDICTS).take(fate),
            "detection": _spread(detection[hit], target[hit], len(fate), -1),
            "score": _spread(pair.scores[detection[hit]], target[hit], len(fate), np.nan),
            "iou": _spread(iou[hit], target[hit], len(fate), np.nan),
        },
    }


def _overlaps(judged: Judged, detection: Ints, target: Ints) -> Floats:
    objects, detections, _, protocol = judged.task
    found = protocol.overlap.rectangles(detections.boxes.take(detection))
    truth = protocol.overlap.rectangles(objects.boxes.take(target))
    return protocol.overlap.between(found, truth, objects.region[target])


def _spread(values: NDArray[Any], rows: Ints, length: int, elsewhere: float) -> NDArray[Any]:
    column = np.full(length, elsewhere, dtype=values.dtype)
    column[rows] = values
    return column
