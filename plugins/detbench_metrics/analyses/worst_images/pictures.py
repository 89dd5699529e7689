"""Hands the worst images to reports, with their shapes as fractions."""

from collections.abc import Iterator, Mapping
from pathlib import Path

import numpy as np

from detbench.hooks.helpers import Ints, examples, size_as_shown
from detbench.plugin import Dataset, InputError, Mark, Note, Pair, Picture
from detbench_metrics.analyses.worst_images.verdicts import CORNERS, Columns


def pictures_of(pair: Pair, worst: Ints, columns: Mapping[str, Columns], most: int) -> tuple[list[Picture], list[Note]]:
    """`worst` holds the images' positions, in the order of `columns["images"]`."""
    files = pair.truth.images.files
    images = columns["images"]
    if files is None:
        return [], []
    with_file = [(rank, image, file) for rank, image in enumerate(worst.tolist()) if (file := files[image])]
    pictures = []
    unreadable = []
    for rank, image, file in with_file[:most]:
        try:
            size = _size(pair, image, file)
        except InputError:
            unreadable.append(file.name)
            continue
        marks = [
            *_marks(pair, pair.truth, columns["objects"], image, size),
            *_marks(pair, pair.detections, columns["detections"], image, size),
        ]
        caption = f"{images['missed'][rank]} missed, {images['false'][rank]} false, {images['hits'][rank]} found"
        pictures.append(Picture(images["image"][rank], file, caption, marks))
    cause = f"{{count}} among the worst cannot be read, or drawn ({examples(unreadable)})."
    return pictures, [Note.of("unreadable-images", len(unreadable), "image", cause)] if unreadable else []


def _marks(pair: Pair, side: Dataset, columns: Columns, image: int, size: tuple[float, float]) -> Iterator[Mark]:
    drawn = ("missed", "ignored") if side is pair.truth else ("hit", "false", "ignored")
    for row in np.flatnonzero(side.image == image).tolist():
        if (verdict := columns["verdict"][row]) in drawn:
            left, top, right, bottom = (float(columns[corner][row]) for corner in CORNERS)
            name = columns["class"][row]
            score = columns["score"][row]
            lines = [] if pair.geometry == "box" else pair.shapes(side).outline(row)
            outline = [(line / size).tolist() for line in lines]
            corners = (left / size[0], top / size[1], right / size[0], bottom / size[1])
            yield Mark(corners, verdict, name if np.isnan(score) else f"{name} {score:.2f}", outline)


def _size(pair: Pair, image: int, file: Path) -> tuple[float, float]:
    """The image's width and height, in the units of the boxes."""
    if pair.normalized:
        return 1, 1
    width, height = pair.truth.images.known_sizes()[image].tolist()
    return (width, height) if width > 0 and height > 0 else size_as_shown(file)
