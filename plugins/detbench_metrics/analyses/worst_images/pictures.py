"""Hands the worst images to reports, with their shapes as fractions."""

from collections.abc import Iterator, Mapping
from pathlib import Path

import numpy as np

from detbench.hooks.helpers import Ints, examples, size_as_shown
from detbench.plugin import InputError, Mark, Note, Pair, Picture
from detbench_metrics.analyses.worst_images.verdicts import CORNERS, Columns

DRAWN = {"objects": ("missed", "ignored"), "detections": ("hit", "false", "ignored")}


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
        marks: list[Mark] = []
        outlines = []
        for side, dataset in (("objects", pair.truth), ("detections", pair.detections)):
            in_image = np.flatnonzero(dataset.image == image).tolist()
            rows = [row for row in in_image if columns[side]["verdict"][row] in DRAWN[side]]
            marks += _marks(columns[side], rows, size)
            if pair.geometry != "box":
                outlines += [[(line / size).tolist() for line in pair.shapes(dataset).outline(row)] for row in rows]
        caption = f"{images['missed'][rank]} missed, {images['false'][rank]} false, {images['hits'][rank]} found"
        pictures.append(Picture(images["image"][rank], file, caption, marks, outlines))
    cause = f"{{count}} among the worst cannot be read, or drawn ({examples(unreadable)})."
    return pictures, [Note.of("unreadable-images", len(unreadable), "image", cause)] if unreadable else []


def _marks(side: Columns, rows: list[int], size: tuple[float, float]) -> Iterator[Mark]:
    for row in rows:
        left, top, right, bottom = (float(side[corner][row]) for corner in CORNERS)
        name = side["class"][row]
        score = side["score"][row]
        corners = (left / size[0], top / size[1], right / size[0], bottom / size[1])
        yield Mark(corners, side["verdict"][row], name if np.isnan(score) else f"{name} {score:.2f}")


def _size(pair: Pair, image: int, file: Path) -> tuple[float, float]:
    """The image's width and height, in the units of the boxes."""
    if pair.normalized:
        return 1, 1
    width, height = pair.truth.images.known_sizes()[image].tolist()
    return (width, height) if width > 0 and height > 0 else size_as_shown(file)
