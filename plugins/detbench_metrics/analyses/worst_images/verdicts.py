"""The verdict on every detection and object, as columns in file order."""

import numpy as np
from numpy.typing import NDArray

from detbench import engine
from detbench.plugin import Dataset, Pair
from detbench_metrics.shared.columns import CORNERS, Columns, pick, texts

VERDICTS = ("hit", "false", "missed", "ignored", "dropped")
TP, FP, FN, IGNORED, DROPPED = range(len(VERDICTS))


def verdict_columns(pair: Pair, matching: engine.Matching, image_names: NDArray[np.object_]) -> dict[str, Columns]:
    def described(side: Dataset) -> Columns:
        names = {"image": image_names.take(side.image), "class": texts(pair.class_names).take(side.label)}
        return {"row": np.arange(len(side)), **names, **dict(zip(CORNERS, side.boxes.corners(), strict=True))}

    outcomes = matching.outcomes()
    detection_verdict = np.select([outcomes.tp, outcomes.fp, outcomes.ranked], [TP, FP, IGNORED], DROPPED)
    object_verdict = np.select([~matching.counted[0], outcomes.missed], [IGNORED, FN], TP)
    tp_of_object = np.full(len(pair.truth), -1, dtype=np.int64)
    tp_of_object[outcomes.object[outcomes.tp]] = np.flatnonzero(outcomes.tp)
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
            "detection": tp_of_object,
            "score": pick(pair.scores, tp_of_object, np.nan),
            "iou": pick(outcomes.overlap, tp_of_object, np.nan),
        },
    }
