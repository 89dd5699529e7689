"""Gathers the shapes that labelling tools draw, and makes objects of them."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import chain

import numpy as np

from detbench.hooks.helpers import Floats
from detbench.plugin import Boxes, Classes, Dataset, Images, InputError, Note, Places, Source
from detbench_formats.shared.drawn_attributes import Attributes, attribute_fields
from detbench_formats.shared.figures import Drawing, Point, PointSet
from detbench_formats.shared.values import distinct

NO_BOX = (0.0, 0.0, 0.0, 0.0)


class Drawings:
    """The lists have one entry an object. Modules for other shapes than boxes are imported once those are needed."""

    def __init__(self, skeletons: Mapping[str, Sequence[str]] | None = None) -> None:
        """`skeletons` has the names of each label's points, in order, where the files declare them."""
        self._skeletons = skeletons or {}
        self._image: list[int] = []
        self._number: list[int] = []
        self._label: list[str] = []
        self._group: list[object] = []
        self._corners: list[float] = []  # four an object
        self._outlines: dict[int, list[Drawing]] = {}
        self._turned: dict[int, list[float]] = {}
        self._row_of_group: dict[tuple[int, str, object], int] = {}
        self.attributes = Attributes()
        self.point_sets: list[PointSet] = []  # the keypoints of the object in their group
        self.skipped: Counter[str] = Counter()  # by kind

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
        image: Iterable[int],
        number: Iterable[int],
        label: Iterable[str],
        group: Iterable[object],
        corners: Iterable[float],
    ) -> range:
        """Upright boxes, with four `corners` each. Returns their rows."""
        first_row = len(self._image)
        self._image += image
        self._number += number
        self._label += label
        self._group += group
        self._corners += corners
        return range(first_row, len(self._image))

    def _add_row(self, shape: Drawing, group: object, corners: Sequence[float]) -> int:
        row = len(self._image)
        self.attributes.add_row(row, shape.attributes)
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
        point_sets, unread_notes = self._point_sets_by_row(source)
        image = np.array(self._image, dtype=np.int64)
        file = image if len(files) > 1 else np.zeros_like(image)
        places = Places(files, file, np.array(self._number, np.int64), unit)
        names, position = distinct([*labels, *self._label])
        dataset = Dataset(
            image=image,
            label=position[len(labels) :],
            boxes=Boxes(self._boxes(), "xyxy"),
            images=images,
            classes=Classes(names=names),
            places=places,
            origin=source.origin,
            **attribute_fields(self.attributes.columns(len(image), source), places, source),
        )
        if self._outlines:
            dataset = self._with_masks(dataset, source)
        if self._turned or "rotated" in source.origin.shapes:
            dataset = self._with_rotated(dataset, source, drawn_count)
        if point_sets:
            dataset = self._with_keypoints(dataset, point_sets, drawn_count)
        return dataset.noted(*skipped_notes(self.skipped, source), *unread_notes)

    def _boxes(self) -> Floats:
        """(objects, 4). Upright boxes stay as they are stated, so that one that is inside out is reported."""
        boxes = np.fromiter(self._corners, np.float64, len(self._corners)).reshape(-1, 4)
        around = {row: [part.coordinates for part in parts] for row, parts in self._outlines.items()}
        around |= {row: [corners] for row, corners in self._turned.items()}
        if around:
            counts = np.array([sum(map(len, parts)) // 2 for parts in around.values()])
            numbers = chain.from_iterable(chain.from_iterable(around.values()))
            points = np.fromiter(numbers, np.float64).reshape(-1, 2)
            starts = np.cumsum(counts) - counts
            boxes[list(around)] = np.hstack([np.minimum.reduceat(points, starts), np.maximum.reduceat(points, starts)])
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

    def _point_sets_by_row(self, source: Source) -> tuple[dict[int, list[PointSet]], list[Note]]:
        """Those to read. A skeleton without a box gets a row of its own, but a run on boxes is left as it is."""
        if not self.point_sets:
            return {}, []
        has_objects = bool(self._image)
        rows: dict[tuple[object, ...], int] = {}
        for row, (image, group, label) in enumerate(zip(self._image, self._group, self._label, strict=True)):
            if group is not None:
                rows.setdefault((image, group, label), row)
                rows.setdefault((image, group), row)
        is_wanted = "keypoints" in source.origin.shapes
        by_row: dict[int, list[PointSet]] = {}
        unread_rows = set()
        unread_objects = 0  # that have no row
        for points in self.point_sets:
            drawing = points.drawing
            group = drawing.image, points.group
            owner = rows.get((*group, drawing.label), rows.get(group))
            is_object = drawing.label and (points.kind == "skeleton" or (points.kind == "points" and not has_objects))
            if owner is None and not is_object:
                self.skipped[f"{points.kind} in no object's group"] += 1
            elif is_wanted or (points.kind == "skeleton" and not has_objects):
                row = self._add_row(drawing, points.group, NO_BOX) if owner is None else owner
                by_row.setdefault(row, []).append(points)
            elif owner is None:
                unread_objects += 1
            else:
                unread_rows.add(owner)
        return by_row, _unread_keypoint_notes(source, len(unread_rows), unread_objects)

    def _with_keypoints(self, dataset: Dataset, point_sets: dict[int, list[PointSet]], drawn_count: int) -> Dataset:
        from detbench.hooks.shapes import boxes_around, rows_placed
        from detbench_formats.shared.drawn_keypoints import keypoints_of

        points = {row: [point for part in sets for point in _points(part, dataset)] for row, sets in point_sets.items()}
        labels = {row: sets[0].drawing.label for row, sets in point_sets.items()}
        declared = {row: self._skeletons[label] for row, label in labels.items() if label in self._skeletons}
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


def _unread_keypoint_notes(source: Source, with_box: int, without_box: int) -> list[Note]:
    if not (count := with_box + without_box):
        return []
    source.unread["keypoints"] = count
    outcome = "Those that have no box or outline were left out." if without_box else "Their boxes were read."
    cause = f"Did not read the keypoints of {{count}} in {source.path}. {outcome}"
    remedy = "To score the keypoints, add `-g keypoints`." if source.origin.role else ""
    return [Note.of("shapes-skipped", count, "object", cause, remedy=remedy)]


def skipped_notes(kinds: Counter[str], source: Source) -> list[Note]:
    listed = ", ".join(f"{kind}: {count:,}" for kind, count in kinds.most_common(5))
    cause = f"Left out {{count}} of {source.path} with no box or outline ({listed})."
    return [Note.of("shapes-skipped", kinds.total(), "shape", cause)] if kinds else []


def outline_notes(source: Source, count: int, noun: str) -> list[Note]:
    cause = f"{source.path} has {{count}}, each read as its enclosing box."
    return [Note.of("polygons", count, noun, cause)] if count else []
