"""Lays the outcomes out as an Arrow table."""

import json
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from detbench.base.arrays import Floats, Ints
from detbench.hooks.choices import Choice
from detbench.hooks.metric import Metric
from detbench.measure.match_table.mistakes import ERROR_NAMES, errors_of, nearest_objects
from detbench.measure.match_table.outcomes import Traced, traced_outcomes
from detbench.schema.dataset import Dataset
from detbench.schema.pair import ROW, Pair
from detbench.schema.slices import OBJECT_ID

OUTCOMES = ("tp", "fp", "fn", "ignored")
TP, FP, FN, IGNORED = range(len(OUTCOMES))
CORNERS = ("left", "top", "right", "bottom")


class _Rows(NamedTuple):
    """Rows of the table. Where one has no value, positions are -1 and numbers are NaN."""

    image: Ints
    label: Ints
    score: Floats
    outcome: Ints
    object: Ints  # its row in the ground truth
    iou: Floats
    nearest_label: Ints
    nearest_iou: Floats
    error: Ints
    corners: Floats  # (rows, 4)


def match_table(pair: Pair, metric: Choice[Metric], iou: float | None) -> pa.Table:
    """The detections in the order of their file, and then the missed objects in the order of theirs."""
    traced = traced_outcomes(pair, metric, iou)
    errors = errors_of(traced.outcomes)
    sides = (_detections(traced, errors.of_detections), _missed_objects(traced, errors.of_objects))
    rows = _Rows._make(map(np.concatenate, zip(*sides, strict=True)))
    truth = traced.pair.truth
    class_names = traced.pair.class_names
    image_ids = [None] * len(truth.images) if truth.images.ids is None else truth.images.ids
    columns = {
        "image": _pick(list(map(str, truth.images.keys)), rows.image, pa.string()),
        "image_id": _pick(image_ids, rows.image),
        "class": _pick(class_names, rows.label, pa.string()),
        "score": _numbers(rows.score),
        "outcome": _pick(OUTCOMES, rows.outcome),
        "object_id": _pick(truth.extras[OBJECT_ID], rows.object),
        "iou": _numbers(rows.iou),
        "nearest_class": _pick(class_names, rows.nearest_label, pa.string()),
        "nearest_iou": _numbers(rows.nearest_iou),
        "error": _pick(ERROR_NAMES, rows.error),
        **{name: _numbers(values) for name, values in zip(CORNERS, rows.corners.T, strict=True)},
    }
    for owner, name, column in _attributes(truth, rows):
        heading = _text(name)
        while heading in columns:
            heading = f"{owner}.{heading}"
        columns[heading] = column
    return pa.table(columns)


def _detections(traced: Traced, error: Ints) -> _Rows:
    """Those that the metric has left out of its task are ignored."""
    outcomes = traced.outcomes
    rows = _rows_of(traced.pair.detections, IGNORED)._replace(score=traced.pair.scores)
    in_task = traced.detection_row
    rows.outcome[in_task] = np.select([outcomes.tp, outcomes.fp], [TP, FP], IGNORED)
    rows.object[in_task] = np.append(traced.object_row, -1)[outcomes.object]
    rows.iou[in_task] = outcomes.overlap
    rows.error[in_task] = error
    nearest = nearest_objects(outcomes)
    rows.nearest_label[in_task[nearest.detection]] = traced.pair.truth.label[traced.object_row[nearest.object]]
    rows.nearest_iou[in_task[nearest.detection]] = nearest.overlap
    return rows


def _missed_objects(traced: Traced, error: Ints) -> _Rows:
    missed = np.flatnonzero(traced.outcomes.missed)
    missed = missed[np.argsort(traced.object_row[missed])]
    object_row = traced.object_row[missed]
    return _rows_of(traced.pair.truth.take(object_row), FN)._replace(object=object_row, error=error[missed])


def _rows_of(side: Dataset, outcome: int) -> _Rows:
    def full(value: float) -> NDArray[Any]:
        return np.full(len(side), value)

    return _Rows(
        image=side.image,
        label=side.label,
        score=full(np.nan),
        outcome=full(outcome),
        object=full(-1),
        iou=full(np.nan),
        nearest_label=full(-1),
        nearest_iou=full(np.nan),
        error=full(-1),
        corners=side.boxes.to("xyxy"),
    )


def _attributes(truth: Dataset, rows: _Rows) -> Iterator[tuple[str, str, pa.Array]]:
    """(whose it is, name, column): those of each row's image, and of the object that it matched or is."""
    for name, values in truth.images.attributes.items():
        yield "image", name, _pick(values, rows.image)
    of_objects = {"crowd": truth.crowd, "difficult": truth.difficult, **truth.extras}
    for name, column in of_objects.items():
        if column is not None and name not in (OBJECT_ID, ROW):
            yield "object", name, _pick(column, rows.object)


def _numbers(values: Floats) -> pa.Array:
    return pa.array(values, from_pandas=True)  # NaN becomes null.


def _pick(values: Sequence[Any] | NDArray[Any], positions: Ints, kind: pa.DataType | None = None) -> pa.Array:
    return _array(values, kind).take(pa.array(positions, mask=positions < 0))


def _array(values: Sequence[Any] | NDArray[Any], kind: pa.DataType | None) -> pa.Array:
    """Values that share no plain type become text."""
    with suppress(pa.ArrowException, OverflowError, UnicodeError):
        array = pa.array(values, kind, from_pandas=True)
        if not pa.types.is_nested(array.type) and not pa.types.is_binary(array.type):
            return array
    listed = values.tolist() if isinstance(values, np.ndarray) else values
    return pa.array([None if value is None else _text(value) for value in listed], pa.string())


def _text(value: object) -> str:
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=str)
    return text.encode(errors="backslashreplace").decode()
