"""Chooses the few lines that tell most about a metric's curves, however many classes it has."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from detbench.hooks.helpers import Floats
from detbench.plugin import Curve, MetricResult
from detbench_reports.shared import object_count

CLASS, ALL_CLASSES, MODEL = "class", "all classes", "model"
MOST_CLASSES = 8
MOST_LINES = 10


@dataclass(frozen=True)
class Panel:
    title: str
    x_name: str
    x: Floats
    lines: list[tuple[str, Floats]]
    remarks: list[str]
    graded: bool = False
    """Whether the lines are steps of one quantity."""


def panels(metric: MetricResult) -> Iterator[Panel]:
    """Curves that share their axes, and vary by class alone, share a panel, and only the first is shown by class."""
    for group in _groups(metric):
        name, curve = group[0]
        overall = [_overall(*member) for member in group]
        title = f"{', '.join(member for member, _ in group)} against {curve.x_name}"
        yield replace(overall[0], title=title, lines=[line for panel in overall for line in panel.lines])
        if len(_classes(curve)) > 1 and MODEL not in curve.axes:
            yield _by_class(name, curve, metric)


def _groups(metric: MetricResult) -> list[list[tuple[str, Curve]]]:
    groups: dict[object, list[tuple[str, Curve]]] = {}
    for name, curve in metric.curves.items():
        if curve.y.size:
            shared = (curve.x_name, curve.x.tobytes(), tuple(curve.axes.get(CLASS, ())))
            groups.setdefault(shared if set(curve.axes) <= {CLASS} else name, []).append((name, curve))
    return [
        group[start : start + MOST_LINES] for group in groups.values() for start in range(0, len(group), MOST_LINES)
    ]


def _has_total(curve: Curve) -> bool:
    return CLASS in curve.axes and curve.axes[CLASS][0] == ALL_CLASSES


def _classes(curve: Curve) -> range:
    return range(int(_has_total(curve)), len(curve.axes.get(CLASS, ())))


def _text(label: str | float) -> str:
    return label if isinstance(label, str) else f"{label:g}"


def _along(curve: Curve, free: list[str]) -> tuple[Floats, list[str]]:
    """`y` as (*free, points) with every other axis at its first label, and a remark that says which those are."""
    y = curve.y[tuple(slice(None) if axis in free else 0 for axis in curve.axes)]
    left = [axis for axis in curve.axes if axis in free]
    fixed = ", ".join(f"{axis}: {_text(labels[0])}" for axis, labels in curve.axes.items() if axis not in free)
    return y.transpose(*map(left.index, free), len(free)), [f"({fixed})"] if fixed else []


def _overall(name: str, curve: Curve) -> Panel:
    """All classes together, with a line for each model or else for each label of the last other axis."""
    varied = [MODEL] if MODEL in curve.axes else [axis for axis in curve.axes if axis != CLASS][-1:]
    y, remarks = _along(curve, [*varied, CLASS] if CLASS in curve.axes else varied)
    if _has_total(curve):
        y = y[..., 0, :]
        remarks.insert(0, "All classes together.")
    elif CLASS in curve.axes:
        defined = ~np.isnan(y)
        with np.errstate(invalid="ignore"):
            y = y.sum(axis=-2, where=defined) / defined.sum(axis=-2)
        remarks.insert(0, "The mean over classes.")
    axis_labels = curve.axes[varied[0]] if varied else [name]
    graded = not isinstance(axis_labels[0], str)
    labels = [f"{varied[0]} {_text(label)}" if graded else _text(label) for label in axis_labels]
    if len(labels) > MOST_LINES:
        remarks.insert(0, f"The first {MOST_LINES} of {len(labels):,} lines.")
    lines = list(zip(labels[:MOST_LINES], y.reshape(len(labels), -1), strict=False))
    return Panel(name, curve.x_name, curve.x, lines, remarks, graded)


def _by_class(name: str, curve: Curve, metric: MetricResult) -> Panel:
    y, remarks = _along(curve, [CLASS])
    labels = curve.axes[CLASS]
    defined = np.isfinite(y).sum(axis=1) > 0
    classes = [row for row in _classes(curve) if defined[row]]
    largest = sorted(sorted(classes, key=lambda row: -object_count(metric, labels[row]))[:MOST_CLASSES])
    if len(largest) < len(classes):
        which = "with the most objects" if metric.counts else "that come first"
        remarks.insert(0, f"The {len(largest)} of {len(classes):,} classes {which}.")
    lines = [(_text(labels[row]), y[row]) for row in largest]
    return Panel(f"{name} by class", curve.x_name, curve.x, lines, remarks)
