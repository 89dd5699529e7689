"""The rows of label files, for the one task that a YOLO dataset has."""

from typing import Any, NamedTuple

import numpy as np

from detbench.hooks.helpers import Flags, Floats, Ints
from detbench.plugin import Dataset, Note
from detbench_formats.shared.bulk_text import number_rows
from detbench_formats.yolo.rejection import out_of_range
from detbench_formats.yolo.task import TASK_OF_SHAPE

PREFERRED = ("keypoints", "rotated", "mask")
"""Among shapes that equally many rows have. COCO's keypoint files hold masks too."""
FEWEST_POINTS = 3


class LabelRows(NamedTuple):
    lines: list[str]
    out_of_range: Flags
    shape: str | None
    settings: list[str]
    """Lines for the data.yaml."""
    notes: list[Note]


def label_rows(dataset: Dataset, class_index: Ints) -> LabelRows:
    dataset = dataset.in_units(normalized=True)
    kinds = [kind for kind in PREFERRED if kind in dataset.shapes]
    kind = min(kinds, key=lambda kind: int(dataset.shapes[kind].missing().sum()), default=None)
    boxes = dataset.boxes.to("cxcywh")

    def table_rows(rows: Ints | slice, coordinates: Floats) -> list[str]:
        score = [] if dataset.score is None else [dataset.score[rows]]
        return number_rows(np.column_stack([class_index[rows], coordinates, *score]))

    if kind is None:
        return LabelRows(table_rows(slice(None), boxes), out_of_range(boxes, None), None, [], [])
    column: Any = dataset.shapes[kind]
    settings = [f"task: {TASK_OF_SHAPE[kind]}"]
    notes = _task_notes(dataset, kind)
    if kind == "keypoints":
        points = _points(column.values, is_truth=dataset.score is None)
        settings.append(f"kpt_shape: [{points.shape[1]}, 3]")
        settings += [f"kpt_oks_sigmas: {list(column.sigmas)}"] if column.sigmas else []
        lines = table_rows(slice(None), np.hstack([boxes, points.reshape(-1, 3 * points.shape[1])]))
        notes += _filled_notes(dataset, column.missing(), "Wrote unlabelled keypoints for {count} that had none.")
        return LabelRows(lines, out_of_range(boxes, points), kind, settings, notes)

    # Ultralytics skips a file that mixes boxes with polygons, so a row without its shape gets its box's corners.
    missing = column.points.length < FEWEST_POINTS if kind == "mask" else column.missing()
    source = np.arange(len(dataset))
    source[missing] = len(dataset) + np.arange(missing.sum())
    column = column.concat([column.of_boxes(dataset.boxes.take(np.flatnonzero(missing)))]).take(source)
    notes += _filled_notes(dataset, missing, "Wrote the corners of the box for {count} without a shape.")
    if kind == "rotated":
        lines = table_rows(slice(None), column.corners.reshape(-1, 8))
    else:
        lines = [""] * len(dataset)
        for count in np.unique(column.points.length).tolist():
            rows = np.flatnonzero(column.points.length == count)
            texts = table_rows(rows, column.points.take(rows).flat().reshape(len(rows), -1))
            for row, text in zip(rows.tolist(), texts, strict=True):
                lines[row] = text
    return LabelRows(lines, out_of_range(column.enclosing().to("cxcywh"), None), kind, settings, notes)


def _points(values: Floats, is_truth: bool) -> Floats:
    """Where an unlabelled point lies means nothing, but Ultralytics would skip its image if that is outside."""
    values = np.nan_to_num(values)
    return np.where(values[:, :, 2:] > 0, values, 0.0) if is_truth else values


def _task_notes(dataset: Dataset, kind: str) -> list[Note]:
    loses_boxes = kind != "keypoints" and not dataset.boxes_derived
    if not loses_boxes and len(dataset.shapes) == 1:
        return []
    cause = f"Wrote {{count}} for the {TASK_OF_SHAPE[kind]} task."
    if loses_boxes:
        cause += " Such rows have no box of their own: it is the one around their points."
    choices = ", ".join(f"`[{other}]`" for other in dataset.shapes if other != kind)
    remedy = f"For another task, set `target.shapes` to {f'{choices} or ' if choices else ''}`[]` (boxes alone)."
    return [Note.of("yolo-task", len(dataset), "row", cause, remedy=remedy, setting="target.shapes")]


def _filled_notes(dataset: Dataset, missing: Flags, cause: str) -> list[Note]:
    if not missing.any():
        return []
    return [Note.of("shapes-missing", int(missing.sum()), "row", cause, place=dataset.place(int(missing.argmax())))]
