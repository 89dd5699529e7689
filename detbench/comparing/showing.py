"""A comparison as the data that any metric could return, so that reports need no special case."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np

from detbench.comparing.comparison import Comparison, Difference, Differences
from detbench.errors import counted
from detbench.schema.exhibits import Bars, Curve, Interval
from detbench.schema.result import Cell, MetricResult, Result, Table

STATEMENTS = {
    "better": "{candidate} is better",
    "worse": "{candidate} is WORSE",
    "noise": "could be noise",
    "same": "no difference",
    "untested": "not tested",
}
UNKNOWN = Difference(None, None)


def as_result(comparison: Comparison) -> Result:
    candidate = comparison.results[comparison.candidate]
    inputs = {"ground_truth": candidate.inputs["ground_truth"]} | {
        _with_role(name, comparison): result.inputs["detections"] for name, result in comparison.results.items()
    }
    return Result({label: _shown(comparison, label) for label in candidate}, comparison.notes, inputs)


def _with_role(name: str, comparison: Comparison) -> str:
    return f"{name} ({'candidate' if name == comparison.candidate else 'baseline'})"


def _shown(comparison: Comparison, label: str) -> MetricResult:
    """Its summary is the differences, and its per-class figures are the models side by side."""
    candidate, bootstrap = comparison.candidate, comparison.bootstrap
    models = {name: result[label] for name, result in comparison.results.items()}
    against = {baseline: metrics[label] for baseline, metrics in comparison.differences.items()}
    ours = models[candidate]

    summary = {
        f"{figure}: {candidate} - {baseline}": own.summary[figure]
        for baseline, own in against.items()
        for figure in ours.intervals or ours.summary
    }
    figure = _class_figure(ours)
    by_baseline = {
        baseline: {name: figures[figure] for name, figures in own.per_class.items() if figure in figures}
        for baseline, own in against.items()
    }
    columns = {f"{candidate} - {baseline}": own for baseline, own in by_baseline.items()}
    per_class = {
        name: {f"{model} {figure}": own.per_class.get(name, {}).get(figure) for model, own in models.items()}
        | {column: own.get(name, UNKNOWN).value for column, own in columns.items()}
        for name in ours.per_class
    }
    per_class = {name: own for name, own in per_class.items() if any(value is not None for value in own.values())}
    class_intervals = {
        name: _intervals({column: own.get(name, UNKNOWN) for column, own in columns.items()}) for name in per_class
    }
    tested = f", with {bootstrap.level} intervals" if bootstrap and ours.intervals else ""
    return MetricResult(
        summary={name: own.value for name, own in summary.items()},
        intervals=_intervals(summary),
        legend={name: STATEMENTS[own.verdict].format(candidate=candidate) for name, own in summary.items()},
        per_class=per_class,
        class_intervals={name: own for name, own in class_intervals.items() if own},
        counts={
            name: {"objects": ours.counts[name]["objects"]}
            for name in per_class
            if "objects" in ours.counts.get(name, {})
        },
        settings=ours.settings,
        title=f"{ours.title}. Candidate less baseline{tested}",
        tables=[
            *_class_findings(comparison, label, figure, by_baseline),
            _side_by_side(comparison, label, models, against),
        ],
        curves=dict(_curves_by_model(models)),
        bars={f"{figure} by class: {column}": _bars(column, own) for column, own in columns.items() if _intervals(own)},
    )


def _class_figure(result: MetricResult) -> str:
    """The one per-class figure that is shown: the metric's first."""
    figures = result.shown or (figure for own in result.per_class.values() for figure in own)
    return next(iter(figures), "")


def _intervals(differences: Mapping[str, Difference]) -> dict[str, Interval]:
    return {name: own.interval for name, own in differences.items() if own.interval is not None}


def _bars(value_name: str, by_class: Mapping[str, Difference]) -> Bars:
    values = {name: own.value for name, own in by_class.items() if own.interval is not None}
    return Bars(value_name, dict(sorted(values.items(), key=lambda item: item[1] or 0)), _intervals(by_class))


def _side_by_side(
    comparison: Comparison, label: str, models: Mapping[str, MetricResult], against: Mapping[str, Differences]
) -> Table:
    candidate = comparison.candidate
    rows: list[list[Cell]] = [
        [
            figure,
            *(own.get(figure) for own in models.values()),
            *(own.summary[figure].value for own in against.values()),
        ]
        for figure in models[candidate]
    ]
    columns = ["figure", *models, *(f"{candidate} - {baseline}" for baseline in against)]
    return Table(f"{label}: the candidate {candidate} against {', '.join(against)}", columns, rows)


def _class_findings(
    comparison: Comparison, label: str, figure: str, by_baseline: Mapping[str, Mapping[str, Difference]]
) -> Iterator[Table]:
    """For each baseline, the classes whose difference stands out, and how many would by chance alone."""
    candidate, bootstrap = comparison.candidate, comparison.bootstrap
    for baseline, by_class in by_baseline.items():
        tested = _intervals(by_class)
        standing = [(name, own) for name, own in by_class.items() if own.verdict in ("better", "worse")]
        if bootstrap is None or not standing:
            continue
        rows: list[list[Cell]] = [
            [name, own.value, *tested[name], STATEMENTS[own.verdict].format(candidate=candidate)]
            for name, own in sorted(standing, key=lambda item: item[1].value or 0)
        ]
        title = (
            f"{label}: {figure} against {baseline} differs beyond noise in {len(rows):,} of "
            f"{counted(len(tested), 'tested class')}. Between equally good models, chance alone would put about "
            f"{len(tested) * (1 - bootstrap.confidence):.1f} here"
        )
        yield Table(title, ["class", f"{candidate} - {baseline}", "low", "high", "verdict"], rows)


def _curves_by_model(models: Mapping[str, MetricResult]) -> Iterator[tuple[str, Curve]]:
    """The curves that all models have over one x axis, cut down to the labels that all share."""
    for name, first in next(iter(models.values())).curves.items():
        curves = [own.curves[name] for own in models.values() if name in own.curves]
        alike = all(list(own.axes) == list(first.axes) and np.array_equal(own.x, first.x) for own in curves)
        if len(curves) < len(models) or not alike or "model" in first.axes:
            continue
        axes = {}
        for axis, labels in first.axes.items():
            shared = set(labels).intersection(*(own.axes[axis] for own in curves))
            axes[axis] = [label for label in labels if label in shared]
        y = np.array([_cut(own, axes).y for own in curves])
        yield name, replace(first, y=y, axes={"model": list(models), **axes})


def _cut(curve: Curve, axes: Mapping[str, list[str | float]]) -> Curve:
    y = curve.y
    for at, (axis, labels) in enumerate(axes.items()):
        if list(curve.axes[axis]) != labels:
            position = {label: number for number, label in enumerate(curve.axes[axis])}
            y = y.take([position[label] for label in labels], axis=at)
    return replace(curve, y=y, axes=axes)
