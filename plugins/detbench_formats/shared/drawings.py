"""Gathers the shapes that labelling tools draw, and makes boxes of them."""

from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from detbench.hooks.helpers import Flags, Floats, Ints
from detbench.plugin import Boxes, Classes, Dataset, Images, InputError, Note, Places, Source
from detbench_formats.decoders.spellings import meaning_of
from detbench_formats.shared.values import attribute_scores, distinct, parse_flags

MOST_ATTRIBUTES = 500  # Each takes a column.


class Drawing(NamedTuple):
    image: int
    number: int  # of its line, or among the shapes of its file
    label: str
    coordinates: list[float]  # x, y, x, y, ...
    is_box: bool
    attributes: Mapping[str, object]


class Drawings:
    def __init__(self) -> None:
        self.kept: list[Drawing] = []
        self._groups: dict[tuple[int, str, object], Drawing] = {}
        self._skipped: Counter[str] = Counter()

    def add(self, shape: Drawing, group: object = None) -> None:
        """Outlines with one label and group are parts of one object. The caller adds the place to an error."""
        if not shape.label:
            raise InputError("the shape has no label.", remedy="Add one.")
        if len(shape.coordinates) < 4:
            raise InputError("the shape has fewer than two points.", remedy="Complete or remove it.")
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
        names, position = distinct([*labels, *(shape.label for shape in self.kept)])
        extras = self._attributes(source)
        score = _take_scores(extras, places, source)
        crowd = _take_flags(extras, "crowd", places)
        difficult = _take_flags(extras, "difficult", places)
        return Dataset(
            image=image,
            label=position[len(labels) :],
            boxes=Boxes(self._corners(), "xyxy"),
            images=images,
            classes=Classes(names=names),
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
        as_drawn = np.hstack([points[starts], points[starts + 1]])
        is_box = np.array([shape.is_box for shape in self.kept])
        return np.where(is_box[:, None], as_drawn, np.hstack(extremes(points, starts)))

    def _attributes(self, source: Source) -> dict[str, NDArray[Any]]:
        names = dict.fromkeys(chain.from_iterable(shape.attributes for shape in self.kept))
        if len(names) > MOST_ATTRIBUTES:
            raise InputError(
                f"has over {MOST_ATTRIBUTES} kinds of attribute.", place=source.path, remedy="Remove some."
            )
        return {name: np.array([shape.attributes.get(name, "") for shape in self.kept], object) for name in names}

    def _notes(self, source: Source) -> list[Note]:
        notes = outline_notes(source, sum(not shape.is_box for shape in self.kept), "outline")
        if skipped := self._skipped.total():
            kinds = ", ".join(f"{kind}: {count:,}" for kind, count in self._skipped.most_common(5))
            cause = f"Left out {{count}} of {source.path} with no box or outline ({kinds})."
            notes.append(Note.of("shapes-skipped", skipped, "shape", cause))
        return notes


def extremes(points: Floats, starts: Ints) -> tuple[Floats, Floats]:
    """The top left and bottom right corners, each (outlines, 2), of outlines that begin at `starts` in (points, 2)."""
    return np.minimum.reduceat(points, starts), np.maximum.reduceat(points, starts)


def outline_notes(source: Source, count: int, noun: str) -> list[Note]:
    cause = f"{source.path} has {{count}}, each read as its enclosing box."
    return [Note.of("polygons", count, noun, cause)] if count else []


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


def _take_flags(attributes: dict[str, NDArray[Any]], meaning: str, places: Places) -> Flags | None:
    """Set where any of its spellings is."""
    names = [name for name in attributes if meaning_of(name) == meaning]
    columns = [parse_flags(attributes.pop(name), f"`{name}`", places.describe) for name in names]
    return np.logical_or.reduce(columns) if columns else None
