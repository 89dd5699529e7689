"""Gathers the shapes that labelling tools draw, and makes boxes of them."""

from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from detbench.hooks.helpers import Floats, KeyIndex, counted
from detbench.plugin import Boxes, Classes, Dataset, Images, InputError, Note, Places, Source
from detbench_formats.decoders.spellings import meaning_of
from detbench_formats.shared.values import attribute_scores, parse_flag

MOST_ATTRIBUTES = 500  # Each takes a column.


class Shape(NamedTuple):
    image: int
    number: int  # of its line, or among the shapes of its file
    label: str
    coordinates: list[float]  # x, y, x, y, ...
    is_box: bool
    attributes: Mapping[str, object]


class Shapes:
    def __init__(self) -> None:
        self.kept: list[Shape] = []
        self._groups: dict[tuple[int, str, object], Shape] = {}
        self._skipped: Counter[str] = Counter()

    def add(self, shape: Shape, group: object = None) -> None:
        """Outlines with one label and group are parts of one object. Raises ValueError with a cause and a remedy."""
        if not shape.label:
            raise ValueError("the shape has no label. Add one.")
        if len(shape.coordinates) < 4:
            raise ValueError("the shape has fewer than two points. Complete or remove it.")
        whole = shape
        if group is not None and not shape.is_box:
            whole = self._groups.setdefault((shape.image, shape.label, group), shape)
        if whole is shape:
            self.kept.append(shape)
        else:
            whole.coordinates.extend(shape.coordinates)

    def skip(self, kind: str) -> None:
        self._skipped[kind] += 1

    def dataset(
        self, source: Source, images: Images, files: Sequence[str], unit: str, labels: Sequence[str]
    ) -> Dataset:
        """`files` has one file for all images, or one for each. `labels` are those that the files declare."""
        image = np.array([shape.image for shape in self.kept], dtype=np.int64)
        number = np.array([shape.number for shape in self.kept], dtype=np.int64)
        places = Places(files, image if len(files) > 1 else np.zeros_like(image), number, unit)
        classes = KeyIndex()
        classes.positions(labels)
        label = classes.positions([shape.label for shape in self.kept])
        extras = self._attributes(source)
        score = _take_scores(extras, places, source)
        crowd = _take_flags(extras, "crowd", places)
        difficult = _take_flags(extras, "difficult", places)
        return Dataset(
            image=image,
            label=label,
            boxes=Boxes(self._corners(), "xyxy"),
            images=images,
            classes=Classes(names=list(classes)),
            score=score,
            crowd=crowd,
            difficult=difficult,
            extras=extras,
            notes=tuple(self._notes(source)),
            places=places,
        )

    def _corners(self) -> Floats:
        """(shapes, 4). Boxes stay as they are stated, so that one that is inside out is reported."""
        if not self.kept:
            return np.empty((0, 4))
        counts = np.array([len(shape.coordinates) // 2 for shape in self.kept])
        points = np.fromiter(chain.from_iterable(shape.coordinates for shape in self.kept), np.float64).reshape(-1, 2)
        starts = np.cumsum(counts) - counts
        enclosing = np.hstack([np.minimum.reduceat(points, starts), np.maximum.reduceat(points, starts)])
        is_box = np.array([shape.is_box for shape in self.kept])
        return np.where(is_box[:, None], np.hstack([points[starts], points[starts + 1]]), enclosing)

    def _attributes(self, source: Source) -> dict[str, NDArray[Any]]:
        names = dict.fromkeys(chain.from_iterable(shape.attributes for shape in self.kept))
        if len(names) > MOST_ATTRIBUTES:
            raise InputError(f"{source.path}: has more than {MOST_ATTRIBUTES} kinds of attribute. Remove some.")
        return {name: np.array([shape.attributes.get(name, "") for shape in self.kept], object) for name in names}

    def _notes(self, source: Source) -> list[Note]:
        notes = []
        if outlines := sum(not shape.is_box for shape in self.kept):
            message = f"{source.path} has {counted(outlines, 'outline')}, each read as its enclosing box."
            notes.append(Note("polygons", outlines, message))
        if skipped := self._skipped.total():
            kinds = ", ".join(f"{kind}: {count:,}" for kind, count in self._skipped.most_common(5))
            message = f"Left out {counted(skipped, 'shape')} of {source.path} with no box or outline ({kinds})."
            notes.append(Note("shapes-skipped", skipped, message))
        return notes


def _take_scores(attributes: dict[str, NDArray[Any]], places: Places, source: Source) -> Floats | None:
    """Each label may spell the attribute in its own way. Where a shape has several, `score` itself comes first."""
    names = sorted((name for name in attributes if meaning_of(name) == "score"), key=lambda name: name != "score")
    if not names:
        return None
    rows = zip(*(attributes[name] for name in names), strict=True)
    values = [next((value for value in row if value not in (None, "")), "") for row in rows]
    if (score := attribute_scores(values, places, source)) is not None:
        for name in names:
            del attributes[name]
    return score


def _take_flags(attributes: dict[str, NDArray[Any]], meaning: str, places: Places) -> NDArray[np.bool_] | None:
    """Set where any of its spellings is."""
    columns = [_flags(attributes.pop(name), name, places) for name in list(attributes) if meaning_of(name) == meaning]
    return np.logical_or.reduce(columns) if columns else None


def _flags(column: NDArray[Any], name: str, places: Places) -> NDArray[np.bool_]:
    flags: list[bool] = []
    try:
        flags.extend(parse_flag(value, f"`{name}`") for value in column.tolist())
    except ValueError as error:
        raise InputError(f"{places.describe(len(flags))}: {error}") from None
    return np.array(flags, dtype=np.bool_)
