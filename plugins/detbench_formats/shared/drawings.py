"""Gathers the shapes that labelling tools draw, and makes objects of them."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import chain

import numpy as np

from detbench.hooks.helpers import Floats, Ints
from detbench.plugin import Boxes, Classes, Dataset, Images, InputError, Note, Places, Source
from detbench_formats.shared.drawn_attributes import attribute_fields
from detbench_formats.shared.figures import Drawing, Point, PointSet
from detbench_formats.shared.values import distinct

__all__ = ["Drawing", "Drawings", "extremes", "outline_notes"]
NO_BOX = (0.0, 0.0, 0.0, 0.0)


class Drawings:
    """The lists have one entry an object. Modules for other shapes than boxes are imported once those are needed."""

    def __init__(self) -> None:
        self._image: list[int] = []
        self._number: list[int] = []
        self._label: list[str] = []
        self._group: list[object] = []
        self._corners: list[float] = []  # four an object
        self._attributes: dict[str, dict[int, object]] = defaultdict(dict)  # by name, then by row
        self._outlines: dict[int, list[Drawing]] = {}
        self._turned: dict[int, list[float]] = {}
        self._point_sets: list[PointSet] = []
        self._row_of_group: dict[tuple[int, str, object], int] = {}
        self._skipped: Counter[str] = Counter()
        self.skeletons: Mapping[str, Sequence[str]] = {}
        """The names of each label's points, in order, where the files declare them."""

    def add(self, shape: Drawing, group: object = None) -> None:
        """Outlines with one label and group are parts of one object. The caller adds the place to an error."""
        if not shape.label:
            raise InputError("the shape has no label.", remedy="Add one.")
        if len(shape.coordinates) < 4:
            raise InputError("the shape has fewer than two points.", remedy="Complete or remove it.")
        row = len(self._image)
        if not shape.is_box:
            if group is not None:
                row = self._row_of_group.setdefault((shape.image, shape.label, group), row)
            self._outlines.setdefault(row, []).append(shape)
        elif len(shape.coordinates) == 8:
            self._turned[row] = shape.coordinates
        if row == len(self._image):
            self._add_row(shape, group, shape.coordinates[:4])

    def add_boxes(
        self,
        image: Sequence[int],
        number: Sequence[int],
        label: Sequence[str],
        group: Sequence[object],
        corners: Sequence[float],
        attributes: Mapping[str, Mapping[int, object]],
    ) -> None:
        """Many upright boxes at once, with four `corners` each. Each attribute's values are by position among them."""
        first_row = len(self._image)
        for name, values in attributes.items():
            self._attributes[name].update(zip(map(first_row.__add__, values), values.values(), strict=True))
        self._image += image
        self._number += number
        self._label += label
        self._group += group
        self._corners += corners

    def add_points(self, points: PointSet) -> None:
        """They are the keypoints of the object in their group."""
        self._point_sets.append(points)

    def skip(self, kind: str) -> None:
        self._skipped[kind] += 1

    def _add_row(self, shape: Drawing, group: object, corners: Sequence[float]) -> int:
        row = len(self._image)
        for name, value in shape.attributes.items():
            self._attributes[name][row] = value
        self._image.append(shape.image)
        self._number.append(shape.number)
        self._label.append(shape.label)
        self._group.append(group)
        self._corners += corners
        return row

    def dataset(
        self, source: Source, images: Images, files: Sequence[str], unit: str, labels: Sequence[str]
    ) -> Dataset:
        """`files` has one file for all images, or one for each. `labels` are those that the files declare."""
        drawn_count = len(self._image)
        point_sets = self._point_sets_by_row(source)
        image = np.array(self._image, dtype=np.int64)
        places = Places(
            files, image if len(files) > 1 else np.zeros_like(image), np.array(self._number, np.int64), unit
        )
        names, position = distinct([*labels, *self._label])
        dataset = Dataset(
            image=image,
            label=position[len(labels) :],
            boxes=Boxes(self._boxes(), "xyxy"),
            images=images,
            classes=Classes(names=names),
            places=places,
            origin=source.origin,
            **attribute_fields(self._attributes, places, source),
        )
        if self._outlines:
            dataset = self._with_masks(dataset, source)
        if self._turned or "rotated" in source.origin.shapes:
            dataset = self._with_rotated(dataset, source, drawn_count)
        if point_sets:
            dataset = self._with_keypoints(dataset, point_sets, drawn_count)
        if skipped := self._skipped.total():
            kinds = ", ".join(f"{kind}: {count:,}" for kind, count in self._skipped.most_common(5))
            cause = f"Left out {{count}} of {source.path} with no box or outline ({kinds})."
            dataset = dataset.noted(Note.of("shapes-skipped", skipped, "shape", cause))
        return dataset

    def _boxes(self) -> Floats:
        """(objects, 4). Upright boxes stay as they are stated, so that one that is inside out is reported."""
        boxes = np.fromiter(self._corners, np.float64, len(self._corners)).reshape(-1, 4)
        around = {row: [part.coordinates for part in parts] for row, parts in self._outlines.items()}
        around |= {row: [corners] for row, corners in self._turned.items()}
        if around:
            counts = np.array([sum(map(len, parts)) // 2 for parts in around.values()])
            numbers = chain.from_iterable(chain.from_iterable(around.values()))
            points = np.fromiter(numbers, np.float64).reshape(-1, 2)
            boxes[list(around)] = np.hstack(extremes(points, np.cumsum(counts) - counts))
        return boxes

    def _with_masks(self, dataset: Dataset, source: Source) -> Dataset:
        if "mask" not in source.origin.shapes:
            source.unread["masks"] = len(self._outlines)
            as_boxes = len(self._outlines) - len(self._quadrilaterals(source))
            return dataset.noted(*outline_notes(source, as_boxes, "outline"))
        from detbench_formats.shared.drawn_masks import masks_of

        dataset.validate()  # What is not finite cannot be drawn.
        masks = masks_of(self._outlines, dataset, lambda part: _place(dataset, part))
        return replace(dataset, shapes={"mask": masks})

    def _quadrilaterals(self, source: Source) -> dict[int, list[float]]:
        """Polygons of four points, which are rotated boxes unless they are read as masks."""
        if "rotated" not in source.origin.shapes or "mask" in source.origin.shapes:
            return {}
        single = {row: parts[0].coordinates for row, parts in self._outlines.items() if len(parts) == 1}
        return {row: coordinates for row, coordinates in single.items() if len(coordinates) == 8}

    def _with_rotated(self, dataset: Dataset, source: Source, drawn_count: int) -> Dataset:
        from detbench.hooks.shapes import RotatedBoxes

        corners = RotatedBoxes.of_boxes(dataset.boxes).corners
        corners[[*self._outlines, *range(drawn_count, len(dataset))]] = np.nan
        stated = self._turned | self._quadrilaterals(source)
        corners[list(stated)] = np.reshape(list(stated.values()), (-1, 4, 2))
        rotated = RotatedBoxes(corners)
        if rotated.missing().all():
            return dataset
        is_derived = bool(self._turned) and not rotated.missing().any()
        dataset = replace(dataset, shapes={**dataset.shapes, "rotated": rotated}, boxes_derived=is_derived)
        if is_derived or "rotated" in source.origin.shapes:
            return dataset
        return dataset.noted(*outline_notes(source, len(self._turned), "rotated box"))

    def _point_sets_by_row(self, source: Source) -> dict[int, list[PointSet]]:
        """Those to read. A skeleton without a box gets a row of its own, but a run on boxes is left as it is."""
        if not self._point_sets:
            return {}
        has_objects = bool(self._image)
        rows: dict[tuple[object, ...], int] = {}
        for row, (image, group, label) in enumerate(zip(self._image, self._group, self._label, strict=True)):
            if group is not None:
                rows.setdefault((image, group, label), row)
                rows.setdefault((image, group), row)
        is_wanted = "keypoints" in source.origin.shapes
        by_row: dict[int, list[PointSet]] = {}
        unread = set()
        for position, points in enumerate(self._point_sets):
            drawing = points.drawing
            group = drawing.image, points.group
            owner = rows.get((*group, drawing.label), rows.get(group))
            is_object = drawing.label and (points.kind == "skeleton" or (points.kind == "points" and not has_objects))
            is_usable = owner is not None or is_object
            if is_usable and (is_wanted or (points.kind == "skeleton" and not has_objects)):
                row = self._add_row(drawing, points.group, NO_BOX) if owner is None else owner
                by_row.setdefault(row, []).append(points)
                continue
            self.skip(points.kind)
            if is_usable:
                unread.add((owner, position if owner is None else None))
        if unread:
            source.unread["keypoints"] = len(unread)
        return by_row

    def _with_keypoints(self, dataset: Dataset, point_sets: dict[int, list[PointSet]], drawn_count: int) -> Dataset:
        from detbench.hooks.shapes import boxes_around, rows_placed
        from detbench_formats.shared.drawn_keypoints import keypoints_of

        points = {row: [point for one in sets for point in _points(one, dataset)] for row, sets in point_sets.items()}
        labels = {row: sets[0].drawing.label for row, sets in point_sets.items()}
        declared = {row: self.skeletons[label] for row, label in labels.items() if label in self.skeletons}
        try:
            with rows_placed(dataset.place):
                keypoints = keypoints_of(points, dataset, declared)
        except InputError as error:
            if dataset.origin.role or drawn_count < len(dataset):
                raise
            cause = f"Left out the keypoints of {{count}}. {error}"  # A conversion can keep the boxes.
            return dataset.noted(Note.of("shapes-skipped", len(points), "object", cause, setting=error.setting))
        boxes = dataset.boxes.values.copy()
        alone = keypoints.take(np.arange(drawn_count, len(dataset)))
        boxes[drawn_count:] = boxes_around({"keypoints": alone}, is_truth=True).to("xyxy")
        shapes = {**dataset.shapes, "keypoints": keypoints}
        return replace(dataset, boxes=Boxes(boxes, "xyxy"), shapes=shapes, boxes_derived=not drawn_count)


def _points(point_set: PointSet, dataset: Dataset) -> list[Point]:
    try:
        return point_set.points()
    except InputError as error:
        raise error.within(_place(dataset, point_set.drawing)) from None


def _place(dataset: Dataset, drawing: Drawing) -> str:
    assert dataset.places is not None
    file = np.array([drawing.image if len(dataset.places.files) > 1 else 0])
    return replace(dataset.places, file=file, number=np.array([drawing.number])).describe(0)


def extremes(points: Floats, starts: Ints) -> tuple[Floats, Floats]:
    """The top left and bottom right corners, each (outlines, 2), of outlines that begin at `starts` in (points, 2)."""
    return np.minimum.reduceat(points, starts), np.maximum.reduceat(points, starts)


def outline_notes(source: Source, count: int, noun: str) -> list[Note]:
    cause = f"{source.path} has {{count}}, each read as its enclosing box."
    return [Note.of("polygons", count, noun, cause)] if count else []
