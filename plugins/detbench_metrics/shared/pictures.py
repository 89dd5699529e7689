"""Hands images to reports, with their shapes as fractions."""

from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from detbench import engine
from detbench.hooks.helpers import Ints, examples, places_in_runs, size_as_shown
from detbench.plugin import Dataset, InputError, Mark, Note, Pair, Picture


class Drawn(NamedTuple):
    """One object or detection to draw."""

    side: Dataset
    row: int
    verdict: Any  # as `Mark.verdict`
    text: str


def in_turns(group: Ints, image: Ints, weight: Ints) -> Ints:
    """The first image of every group, then the second of every group, and so on. Within a turn, the heaviest lead.

    The rows are sorted by group.
    """
    return image[np.lexsort((-weight, places_in_runs(group)))]


def shape_text(pair: Pair, side: Dataset, row: int) -> str:
    """Its class, and a detection's confidence score."""
    name: str = pair.class_names[side.label[row]]
    return name if side is pair.truth else f"{name} {pair.scores[row]:.2f}"


def outcome_pictures(pair: Pair, matching: engine.Matching, worst: Ints, most: int) -> tuple[list[Picture], list[Note]]:
    """Each shows its image's TPs, FPs and FNs."""
    tp, fp, _ = matching.verdicts()
    groups = [
        ("missed", pair.truth, np.flatnonzero(matching.missed())),
        ("ignored", pair.truth, np.flatnonzero(~matching.counted[0])),
        ("hit", pair.detections, matching.row[tp]),
        ("false", pair.detections, matching.row[fp]),
        ("ignored", pair.detections, matching.row[~tp & ~fp]),
    ]

    def content_of(image: int) -> tuple[str, list[Drawn]]:
        drawn = [
            Drawn(side, row, verdict, shape_text(pair, side, row))
            for verdict, side, rows in groups
            for row in rows[side.image[rows] == image].tolist()
        ]
        count = Counter(item.verdict for item in drawn)
        return f"{count['missed']} FN, {count['false']} FP, {count['hit']} TP", drawn

    return pictures_of(pair, worst, most, content_of)


def pictures_of(
    pair: Pair, worst: Ints, most: int, content_of: Callable[[int], tuple[str, Sequence[Drawn]]]
) -> tuple[list[Picture], list[Note]]:
    """`worst` holds images in order, perhaps repeated. `content_of` gives an image's caption, and what to draw."""
    images = pair.truth.images
    if images.files is None:
        return [], []
    with_file = [(image, file) for image in dict.fromkeys(worst.tolist()) if (file := images.files[image])]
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
