"""A comparison as the data that any metric could return, so that reports need no special case."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any, TypeVar

import numpy as np

from detbench.api.compare.comparison import Comparison, Difference, Differences
from detbench.api.compare.sentences import headings_of, verdict_of
from detbench.base.arrays import Floats
from detbench.base.wording import counted
from detbench.schema.exhibits import Bars, Curve, Interval
from detbench.schema.result import Cell, MetricResult, Result, Slice, Table

STATEMENTS = {
    "better": "{candidate} is better",
    "worse": "{candidate} is WORSE",
    "noise": "could be noise",
    "same": "no difference",
    "untested": "not tested",
    "tolerated": "within the tolerance",
}
UNKNOWN = Difference(None, None)
Shown = TypeVar("Shown", bound=MetricResult)


class _Compared(MetricResult):
    def slice_tables(self) -> list[Table]:
        """Its `tables` already set the models side by side in every slice."""
        return []


def as_result(comparison: Comparison) -> Result:
    candidate = comparison.results[comparison.candidate]
    inputs = {"ground_truth": candidate.inputs["ground_truth"]} | {
        _with_role(name, comparison): result.inputs["detections"] for name, result in comparison.results.items()
    }
    inputs |= {key: stated for key, stated in candidate.inputs.items() if key == "filter"}
    return Result({label: _shown(comparison, label) for label in candidate}, comparison.notes, inputs)


def _with_role(name: str, comparison: Comparison) -> str:
    return f"{name} ({'candidate' if name == comparison.candidate else 'baseline'})"


def _heading(baseline: str, comparison: Comparison) -> str:
    return "diff" if len(comparison.baselines) == 1 else f"vs {baseline}"


def _statement(change: Difference, comparison: Comparison) -> str:
    return STATEMENTS[change.verdict].format(candidate=comparison.candidate)


def _shown(comparison: Comparison, label: str) -> MetricResult:
    """Its summary is the differences, and its per-class figures are the models side by side."""
    candidate = comparison.candidate
    models = {name: result[label] for name, result in comparison.results.items()}
    against = {baseline: metrics[label] for baseline, metrics in comparison.differences.items()}
    measured = models[candidate]
    figure = class_figure(measured)
    by_baseline = {
        baseline: {name: figures[figure] for name, figures in changes.per_class.items() if figure in figures}
        for baseline, changes in against.items()
    }
    tested = f", with {comparison.bootstrap.level} intervals" if comparison.bootstrap and measured.intervals else ""
    shown = _Compared(
        **_summary_fields(comparison, measured, {baseline: changes.summary for baseline, changes in against.items()}),
        headings=headings_of(models, list(against), figure),
        verdict=verdict_of(comparison, label, against),
        settings=measured.settings,
        title=f"{measured.title}; candidate minus baseline{tested}",
        tables=[
            *_class_findings(comparison, label, figure, by_baseline),
            *_slice_findings(comparison, label),
            _side_by_side(comparison, label, models, against),
        ],
        bars={
            f"{figure} by class: {candidate} - {baseline}": _bars(f"difference in {figure}", by_class)
            for baseline, by_class in by_baseline.items()
            if _intervals(by_class)
        },
        columns=measured.columns,  # Under their plain names too, so that a config for `run` also serves `compare`.
        slices={
            name: _slice_shown(comparison, label, name, figure)
            for name in measured.slices
            if all(name in changes.slices for changes in against.values())
        },
    )
    columns = {_heading(baseline, comparison): by_class for baseline, by_class in by_baseline.items()}
    return _with_exhibits_of_each(with_classes_and_curves(shown, models, figure, columns), models)


def _slice_shown(comparison: Comparison, label: str, name: str, figure: str) -> Slice:
    """As the whole: the differences, and the models' classes and curves side by side."""
    models = {model: result[label].slices[name] for model, result in comparison.results.items()}
    against = {baseline: metrics[label].slices[name] for baseline, metrics in comparison.differences.items()}
    measured = models[comparison.candidate]
    shown = replace(measured, **_summary_fields(comparison, measured, against), shown=None)
    return with_classes_and_curves(shown, models, figure, {})


def _summary_fields(
    comparison: Comparison, measured: MetricResult, against: Mapping[str, Mapping[str, Difference]]
) -> dict[str, Any]:
    """The differences from each baseline: those that were tested, or else all."""
    differences = {
        f"{figure}: {comparison.candidate} - {baseline}": changes[figure]
        for baseline, changes in against.items()
        for figure in measured.intervals or measured.summary
    }
    return {
        "summary": {name: change.value for name, change in differences.items()},
        "intervals": _intervals(differences),
        "legend": {name: _statement(change, comparison) for name, change in differences.items()},
    }


def with_classes_and_curves(
    shown: Shown, models: Mapping[str, MetricResult], figure: str, columns: Mapping[str, Mapping[str, Difference]]
) -> Shown:
    """Per class, each model's value of one figure, then the differences. Classes without any are left out."""
    first, *_ = models.values()
    per_class = {}
    intervals = {}
    for name in first.per_class:
        values = {f"{model} {figure}": result.per_class.get(name, {}).get(figure) for model, result in models.items()}
        if any(value is not None for value in values.values()):
            differences = {column: by_class.get(name, UNKNOWN) for column, by_class in columns.items()}
            per_class[name] = values | {column: change.value for column, change in differences.items()}
            intervals[name] = _intervals(differences)
    objects = {name: first.counts.get(name, {}).get("objects") for name in per_class}
    return replace(
        shown,
        curves=dict(_curves_by_model(models)),
        per_class=per_class,
        class_intervals={name: by_column for name, by_column in intervals.items() if by_column},
        lower_is_better=list(next(iter(per_class.values()), ())) if figure in first.lower_is_better else (),
        counts={name: {"objects": count} for name, count in objects.items() if count is not None},
    )


def _with_exhibits_of_each(shown: MetricResult, models: Mapping[str, MetricResult]) -> MetricResult:
    """What cannot be set side by side, such as a confusion matrix, is shown for each model in turn."""
    for model, result in models.items():
        suffix = f" ({model})"
        shown = replace(
            shown,
            tables=[*shown.tables, *(replace(table, title=table.title + suffix) for table in result.tables)],
            matrices={**shown.matrices, **{name + suffix: matrix for name, matrix in result.matrices.items()}},
            bars={**shown.bars, **{name + suffix: bars for name, bars in result.bars.items()}},
            columns={**shown.columns, **{name + suffix: columns for name, columns in result.columns.items()}},
            pictures=[
                *shown.pictures,
                *(replace(picture, caption=picture.caption + suffix) for picture in result.pictures),
            ],
        )
    return shown


def class_figure(result: MetricResult) -> str:
    """The one per-class figure that is shown: the metric's first."""
    figures = result.shown or (figure for values in result.per_class.values() for figure in values)
    return next(iter(figures), "")


def shown_figures(result: MetricResult) -> dict[Cell, Cell]:
    """The summary as the metric's table shows it, which may be with more digits."""
    return {row[0]: row[1] for row in result.summary_table().rows}


def _intervals(differences: Mapping[str, Difference]) -> dict[str, Interval]:
    return {name: change.interval for name, change in differences.items() if change.interval is not None}


def _bars(value_name: str, by_class: Mapping[str, Difference]) -> Bars:
    values = {name: change.value for name, change in by_class.items() if change.interval is not None}
    return Bars(value_name, dict(sorted(values.items(), key=lambda item: item[1] or 0)), _intervals(by_class))


def _side_by_side(
    comparison: Comparison, label: str, models: Mapping[str, MetricResult], against: Mapping[str, Differences]
) -> Table:
    candidate = comparison.candidate
    values = list(map(shown_figures, models.values()))
    rows: list[list[Cell]] = [
        [
            figure,
            *(by_figure.get(figure) for by_figure in values),
            *(changes.summary[figure].value for changes in against.values()),
        ]
        for figure in models[candidate]
    ]
    columns = ["figure", *models, *(_heading(baseline, comparison) for baseline in against)]
    return Table(f"Side by side under {label}: the candidate {candidate} against {', '.join(against)}", columns, rows)


def _class_findings(
    comparison: Comparison, label: str, figure: str, by_baseline: Mapping[str, Mapping[str, Difference]]
) -> Iterator[Table]:
    """For each baseline, the classes whose difference stands out, and how many would by chance alone."""
    bootstrap = comparison.bootstrap
    for baseline, by_class in by_baseline.items():
        tested = _intervals(by_class)
        significant = [(name, change) for name, change in by_class.items() if change.verdict in ("better", "worse")]
        if bootstrap is None or not significant:
            continue
        rows: list[list[Cell]] = [
            [name, change.value, *tested[name], _statement(change, comparison)]
            for name, change in sorted(significant, key=lambda item: item[1].value or 0)
        ]
        title = (
            f"Under {label}, {figure} differs from {baseline}'s beyond noise in {len(rows):,} of "
            f"{counted(len(tested), 'tested class')}. Between equally good models, about "
            f"{len(tested) * (1 - bootstrap.confidence):.1f} would by chance"
        )
        yield Table(title, ["class", "diff", "low", "high", "verdict"], rows)


def _slice_findings(comparison: Comparison, label: str) -> Iterator[Table]:
    """For each baseline, the metric's first figure in every slice, with the largest drop first."""
    candidate = comparison.candidate
    measured = comparison.results[candidate][label]
    figure = next(iter(measured.summary), "")
    for baseline, metrics in comparison.differences.items():
        changes = {name: figures[figure] for name, figures in metrics[label].slices.items() if figure in figures}
        rows: list[list[Cell]] = []
        for name, change in sorted(changes.items(), key=lambda item: item[1].value or 0):
            part = measured.slices[name]
            values = [part[figure], comparison.results[baseline][label].slices[name][figure], change.value]
            verdict = _statement(change, comparison)
            rows.append([name, part.images, part.objects, *values, *(change.interval or (None, None)), verdict])
        worse = sum(change.verdict == "worse" for change in changes.values())
        share = f"{worse:,} of {counted(len(rows), 'slice')}"
        columns = ["slice", "images", "objects", candidate, baseline, "diff", "low", "high", "verdict"]
        side = "above" if figure in measured.lower_is_better else "below"
        if rows:
            yield Table(f"Under {label}, {figure} is {side} {baseline}'s beyond noise in {share}", columns, rows)


def _curves_by_model(models: Mapping[str, MetricResult]) -> Iterator[tuple[str, Curve]]:
    """The curves that all models have over one x axis, cut down to the labels that all share."""
    for name, first in next(iter(models.values())).curves.items():
        curves = [model.curves[name] for model in models.values() if name in model.curves]
        alike = all(list(curve.axes) == list(first.axes) and np.array_equal(curve.x, first.x) for curve in curves)
        if len(curves) < len(models) or not alike or "model" in first.axes:
            continue
        axes = {}
        for axis, labels in first.axes.items():
            shared = set(labels).intersection(*(curve.axes[axis] for curve in curves))
            axes[axis] = [label for label in labels if label in shared]
        y = np.array([_cut(curve, axes) for curve in curves])
        yield name, replace(first, y=y, axes={"model": list(models), **axes})


def _cut(curve: Curve, axes: Mapping[str, list[str | float]]) -> Floats:
    """The curve's y at these labels."""
    y = curve.y
    for dimension, (axis, labels) in enumerate(axes.items()):
        if list(curve.axes[axis]) != labels:
            position = {label: number for number, label in enumerate(curve.axes[axis])}
            y = y.take([position[label] for label in labels], axis=dimension)
    return y
