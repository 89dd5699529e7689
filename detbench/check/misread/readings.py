"""The other ways in which a sample's four numbers could be read."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import product

import numpy as np

from detbench.check.misread.boxes import beyond_fractions
from detbench.check.misread.sample import Sample
from detbench.check.misread.verdict import Advice, Settings
from detbench.schema.dataset import Dataset
from detbench.schema.geometries import BOX_FORMATS, BoxFormat
from detbench.schema.shapes.boxes import Boxes

FORMAT_IN_WORDS = {
    "xyxy": "corners (xyxy)",
    "xywh": "a corner and a size (xywh)",
    "cxcywh": "a centre and a size (cxcywh)",
    "yxyx": "corners with y first (yxyx)",
}


@dataclass(frozen=True, eq=False, repr=False)
class Reading:
    sample: Sample  # as the user stated it
    apply: Callable[[Sample], Sample]
    manner: str  # opens a sentence
    remedy: Settings | Advice
    code: str
    of_truth: bool = False

    @cached_property
    def outcome(self) -> Sample:
        return self.apply(self.sample)


def _layouts(boxes: Boxes, derived: bool = False) -> Iterator[tuple[BoxFormat, bool, Settings, str]]:
    """Each format and unit that the numbers could have, with the settings that say so and the same in words."""
    units = [False] if beyond_fractions(boxes.values) else [boxes.normalized, not boxes.normalized]
    formats = [boxes.format] if derived else dict.fromkeys((boxes.format, *BOX_FORMATS))
    for normalized, box_format in product(units, formats):
        settings: dict[str, object] = {}
        words = ""
        if box_format != boxes.format:
            settings["box_format"] = box_format
            words += f" as {FORMAT_IN_WORDS[box_format]}"
        if normalized != boxes.normalized:
            settings["normalized"] = normalized
            words += " in fractions of the image" if normalized else " in pixels"
        yield box_format, normalized, settings, words


def of_boxes(sample: Sample) -> Iterator[Reading]:
    """Either side in another format or unit."""

    def apply(of_truth: bool, box_format: BoxFormat, normalized: bool, sample: Sample) -> Sample:
        if of_truth:
            return replace(sample, object_boxes=Boxes(sample.object_boxes.values, box_format, normalized))
        return sample.with_boxes(Boxes(sample.detections.boxes.values, box_format, normalized))

    for of_truth, boxes in ((False, sample.detections.boxes), (True, sample.object_boxes)):
        side = sample.truth if of_truth else sample.detections
        for box_format, normalized, settings, words in _layouts(boxes, side.boxes_derived):
            if settings:
                manner = f"With the ground truth read{words}" if of_truth else f"Read{words}"
                code = "misread-box-format" if "box_format" in settings else "misread-units"
                reread = partial(apply, of_truth, box_format, normalized)
                yield Reading(sample, reread, manner, settings, code, of_truth)


def points_in_other_unit(boxes_are_normalized: bool) -> tuple[str, Advice]:
    """The manner and the remedy, for points beside sound boxes. `normalized` would change the unit of both."""
    change = "Divide" if boxes_are_normalized else "Multiply"
    remedy = Advice(f"{change} each x by its image's width and each y by its height, so that they have the boxes' unit")
    return "Read as pixels" if boxes_are_normalized else "Read as fractions of the image", remedy


def other_score_column(detections: Dataset) -> str | None:
    """None for a format whose scores have a name, and so cannot be in the wrong place."""
    column = getattr(detections.origin.format_options, "score_column", "")
    return None if detections.score is None else {"second": "last", "last": "second"}.get(column)


def with_score_in(column: str, detections: Dataset) -> Dataset:
    """With the score last, a row is `a b c d score`. With it second, the same row is `score a b c d`."""
    numbers = np.column_stack((detections.boxes.values, np.asarray(detections.score)))
    numbers = np.roll(numbers, -1 if column == "second" else 1, axis=1)
    return replace(detections, boxes=replace(detections.boxes, values=numbers[:, :4]), score=numbers[:, 4])


def of_score_column(truth: Dataset, detections: Dataset) -> Iterator[Reading]:
    """The other column ranks other detections first, so these readings have a sample of their own."""
    if detections.boxes_derived or (column := other_score_column(detections)) is None:
        return
    other_score = detections.boxes.values[:, 0 if column == "second" else 3]
    sample = Sample.most_confident(truth, detections, score=other_score)

    def apply(box_format: BoxFormat, normalized: bool, sample: Sample) -> Sample:
        return sample.with_boxes(Boxes(with_score_in(column, sample.detections).boxes.values, box_format, normalized))

    for box_format, normalized, settings, words in _layouts(with_score_in(column, sample.detections).boxes):
        manner = f"Read{words} with the score in the {column} column"
        remedy = {"score_column": column, **settings}
        yield Reading(sample, partial(apply, box_format, normalized), manner, remedy, "misread-score-column")
