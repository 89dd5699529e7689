"""A metric's curves as lines to draw: for all classes together, and for each class."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from detbench.hooks.helpers import Floats
from detbench.plugin import Curve
from detbench_reports.html.blocks import Allowance
from detbench_reports.html.words import in_words
from detbench_reports.shared import visible

CLASS = "class"
ALL_CLASSES = "all classes"
MODEL = "model"
MOST_LINES = 10
MOST_POINTS = 3_000_000  # of one curve's classes, which a browser has to unpack at once
DECIMALS = 4


def curve_data(name: str, curve: Curve, allowance: Allowance) -> dict[str, Any]:
    """It has a line for each model, or else for each label of the last axis that is not the class.

    The lines of the classes go into a separate block.
    """
    other_axes = [None, *(axis for axis in curve.axes if axis != CLASS)]
    varied = MODEL if MODEL in curve.axes else other_axes[-1]
    labels = curve.axes[varied] if varied else [in_words(name)]
    graded = not isinstance(labels[0], str)
    lines = [f"{varied} {_text(label)}" if graded else _text(label) for label in labels[:MOST_LINES]]
    y = _by_class_and_line(curve, varied)[:, :MOST_LINES]
    classes = list(map(_text, curve.axes.get(CLASS, ())))

    remarks = [f"{axis}: {_text(ticks[0])}." for axis, ticks in curve.axes.items() if axis not in (CLASS, varied)]
    if len(labels) > MOST_LINES:
        remarks.append(f"The first {MOST_LINES} of {len(labels):,} lines.")
    is_mean = bool(classes) and classes[0] != ALL_CLASSES
    defined = np.isfinite(y)
    with np.errstate(invalid="ignore"):
        overall = y.sum(axis=0, where=defined) / defined.sum(axis=0) if is_mean else y[0]
    return {
        "name": in_words(name),
        "xName": visible(curve.x_name),
        "x": _rounded(curve.x),
        "lines": lines,
        "varied": varied is not None,
        "graded": graded,
        "fractions": bool(((y >= 0) & (y <= 1)).all(where=defined)) and name not in ("TP", "FP", "FN"),
        "overall": _rounded(overall),
        "isMean": is_mean,
        "hasClasses": bool(classes),
        "byClass": allowance.add_first_that_fits(_class_lines(classes, y)) if classes else None,
        "remarks": remarks,
    }


def _by_class_and_line(curve: Curve, varied: str | None) -> Floats:
    """`y` as (classes, lines, points). Every other axis stays at its first label."""
    y = curve.y[tuple(slice(None) if axis in (CLASS, varied) else 0 for axis in curve.axes)]
    free = [axis for axis in curve.axes if axis in (CLASS, varied)]
    if free == [varied, CLASS]:
        y = y.swapaxes(0, 1)
    return y.reshape(len(curve.axes[CLASS]) if CLASS in curve.axes else 1, -1, len(curve.x))


def _class_lines(classes: list[str], y: Floats) -> Iterator[list[tuple[str, Any]]]:
    """Every line of every class, and then, in case that is too much, the first line alone."""
    defined = np.flatnonzero(np.isfinite(y).any(axis=(1, 2)))
    for line_count in dict.fromkeys((y.shape[1], 1)):
        kept = y[defined, :line_count]
        if kept.size <= MOST_POINTS:
            yield list(zip((classes[row] for row in defined), _rounded(kept), strict=True))


def _rounded(values: Floats) -> Any:
    """Lists with four decimals, or more where all values are small."""
    largest = np.abs(values).max(where=np.isfinite(values), initial=0)
    leading_zeros = int(-np.log10(largest)) if 0 < largest < 0.01 else 0
    return values.round(min(DECIMALS + leading_zeros, 300)).tolist()


def _text(label: str | float) -> str:
    return visible(label) if isinstance(label, str) else f"{label:g}"
