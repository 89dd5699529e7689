"""Puts the points that labelling tools draw in the order of a skeleton."""

from collections.abc import Mapping, Sequence

import numpy as np

from detbench.hooks.helpers import Origin, counted, examples, quoted
from detbench.hooks.shapes import Keypoints, RowError, keypoints_from
from detbench.plugin import Dataset
from detbench_formats.shared.figures import Point

COCO_NAMES = (
    "nose", "left_eye", "right_eye", "left_ear", "right_ear", "left_shoulder", "right_shoulder", "left_elbow",
    "right_elbow", "left_wrist", "right_wrist", "left_hip", "right_hip", "left_knee", "right_knee", "left_ankle",
    "right_ankle",
)  # fmt: skip
MOST_DIGITS = 3  # in a point's number


def point_names(count: int) -> Sequence[str]:
    """Names to write, whose order is known when they are read."""
    return COCO_NAMES if count == len(COCO_NAMES) else [str(number) for number in range(1, count + 1)]


def keypoints_of(
    points: Mapping[int, Sequence[Point]], dataset: Dataset, declared: Mapping[int, Sequence[str]]
) -> Keypoints:
    """`points` and `declared`, the names in order, are by row. A named point that a row lacks is not labelled."""
    undeclared = {point.name for row in points if row not in declared for point in points[row] if point.name}
    stated = list(map(str, getattr(dataset.origin.format_options, "keypoint_names", None) or ()))
    default = (stated or _evident_order(undeclared, dataset.origin)) if undeclared else ()
    ordered = {row: _in_order(points[row], stated or declared.get(row, default), row) for row in sorted(points)}
    count = len(next(iter(ordered.values())))
    values = np.full((len(dataset), count, 3), np.nan)
    for row, triples in ordered.items():
        if len(triples) != count:
            cause = f"the object has {counted(len(triples), 'keypoint')}, but the first has {count}."
            raise RowError(row, cause, "Give every object the same points.", "keypoint-count")
        values[row] = triples
    return keypoints_from(values)


def _evident_order(names: set[str], origin: Origin) -> Sequence[str]:
    """The order of drawing is no guide: the detections' points would be compared with the wrong ones."""
    if names.issubset(COCO_NAMES):
        return COCO_NAMES
    if all(name.isdecimal() and len(name) <= MOST_DIGITS and name == str(int(name)) for name in names):
        return [str(number) for number in range("0" not in names, max(map(int, names)) + 1)]
    cause = f"the file does not say in what order its points are ({examples(sorted(names))})."
    remedy = "Set {setting} to the list of their names, in the model's order."
    raise origin.error(cause, remedy, "keypoint_names", code="bad-setting")


def _in_order(points: Sequence[Point], names: Sequence[str], row: int) -> list[tuple[float, ...]]:
    if not any(point.name for point in points):
        return [point[1:] for point in points]
    by_name: dict[str | None, tuple[float, ...]] = dict.fromkeys(names, (0, 0, 0))
    seen = set()
    for point in points:
        if point.name in seen:
            raise RowError(row, f"the object has the point {quoted(point.name)} twice.", "Remove one.")
        if point.name not in by_name:
            cause = f"the point {quoted(point.name or '')} is not one of the skeleton's ({examples(names)})."
            raise RowError(row, cause, "Correct its name, or the list of names.")
        seen.add(point.name)
        by_name[point.name] = point[1:]
    return list(by_name.values())
