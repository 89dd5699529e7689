"""Says what to draw on the worst images."""

from collections.abc import Mapping

import numpy as np

from detbench.hooks.helpers import Ints
from detbench.plugin import Note, Pair, Picture
from detbench_metrics.analyses.worst_images.verdicts import Columns
from detbench_metrics.shared import pictures

DRAWN = {"objects": ("missed", "ignored"), "detections": ("hit", "false", "ignored")}


def pictures_of(pair: Pair, worst: Ints, columns: Mapping[str, Columns], most: int) -> tuple[list[Picture], list[Note]]:
    """`worst` holds the images' positions, in the order of `columns["images"]`."""

    def content_of(image: int) -> tuple[str, list[pictures.Drawn]]:
        drawn = [
            pictures.Drawn(dataset, row, columns[side]["verdict"][row], _text(columns[side], row))
            for side, dataset in (("objects", pair.truth), ("detections", pair.detections))
            for row in np.flatnonzero(dataset.image == image).tolist()
            if columns[side]["verdict"][row] in DRAWN[side]
        ]
        images = columns["images"]
        (rank,) = np.flatnonzero(worst == image)
        return f"{images['missed'][rank]} missed, {images['false'][rank]} false, {images['hits'][rank]} found", drawn

    return pictures.pictures_of(pair, worst, most, content_of)


def _text(side: Columns, row: int) -> str:
    name: str = side["class"][row]
    score = side["score"][row]
    return name if np.isnan(score) else f"{name} {score:.2f}"
