"""Hands images to reports, with their shapes as fractions."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from detbench.hooks.helpers import Ints, examples, size_as_shown
from detbench.plugin import Dataset, InputError, Mark, Note, Pair, Picture


class Drawn(NamedTuple):
    """One object or detection to draw."""

    side: Dataset
    row: int
    verdict: Any  # as `Mark.verdict`
    text: str


def pictures_of(
    pair: Pair, worst: Ints, most: int, content_of: Callable[[int], tuple[str, Sequence[Drawn]]]
) -> tuple[list[Picture], list[Note]]:
    """`worst` holds the images' positions in order. `content_of` gives an image's caption, and what to draw on it."""
    images = pair.truth.images
    if images.files is None:
        return [], []
    with_file = [(image, file) for image in worst.tolist() if (file := images.files[image])]
    pictures = []
    unreadable = []
    for image, file in with_file[:most]:
        try:
            size = _size(pair, image, file)
        except InputError:
            unreadable.append(file.name)
            continue
        caption, drawn = content_of(image)
        marks = [_mark(item, size) for item in drawn]
        outlined = [] if pair.geometry == "box" else drawn
        outlines = [[(line / size).tolist() for line in pair.shapes(item.side).outline(item.row)] for item in outlined]
        pictures.append(Picture(str(images.keys[image]), file, caption, marks, outlines))
    cause = f"{{count}} among the worst cannot be read, or drawn ({examples(unreadable)})."
    return pictures, [Note.of("unreadable-images", len(unreadable), "image", cause)] if unreadable else []


def _mark(item: Drawn, size: tuple[float, float]) -> Mark:
    left, top, right, bottom = item.side.boxes.take(np.array([item.row])).to("xyxy")[0].tolist()
    width, height = size
    return Mark((left / width, top / height, right / width, bottom / height), item.verdict, item.text)


def _size(pair: Pair, image: int, file: Path) -> tuple[float, float]:
    """The image's width and height, in the units of the boxes."""
    if pair.normalized:
        return 1, 1
    width, height = pair.truth.images.known_sizes()[image].tolist()
    return (width, height) if width > 0 and height > 0 else size_as_shown(file)
