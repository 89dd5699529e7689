"""A comparison as the data that any metric could return, so that reports need no special case."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import TypeVar

import numpy as np

from detbench.api.compare.comparison import Comparison, Difference, Differences
from detbench.api.compare.sentences import headings_of, verdict_of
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


def _shown(comparison: Comparison, label: str) -> MetricResult:
    """Its summary is the differences, and its per-class figures are the models side by side."""
    candidate = comparison.candidate
    bootstrap = comparison.bootstrap
    models = {name: result[label] for name, result in comparison.results.items()}
    against = {baseline: metrics[label] for baseline, metrics in comparison.differences.items()}
    candidate_result = models[candidate]
    figure = class_figure(models[candidate])

    summary = {
        f"{name}: {candidate} - {baseline}": changes.summary[name]
        for baseline, changes in against.items()
        for name in candidate_result.intervals or candidate_result.summary
    }
    by_baseline = {
        baseline: {name: figures[figure] for name, figures in changes.per_class.items() if figure in figures}
        for baseline, changes in against.items()
    }
    columns = {_heading(baseline, comparison): by_class for baseline, by_class in by_baseline.items()}
    bars = {
        f"{figure} by class: {candidate} - {baseline}": _bars(f"difference in {figure}", by_class)
        for baseline, by_class in by_baseline.items()
        if _intervals(by_class)
    }
    tested = f", with {bootstrap.level} intervals" if bootstrap and candidate_result.intervals else ""
    shown = _Compared(
        summary={name: change.value for name, change in summary.items()},
        intervals=_intervals(summary),
        legend={name: STATEMENTS[change.verdict].format(candidate=candidate) for name, change in summary.items()},
        headings=headings_of(models, list(against), figure),
        verdict=verdict_of(comparison, label, against),
        settings=candidate_result.settings,
        title=f"{candidate_result.title}; candidate minus baseline{tested}",
        tables=[
            *_class_findings(comparison, label, figure, by_baseline),
            *_slice_findings(comparison, label),
            _side_by_side(comparison, label, models, against),
        ],
        curves=dict(curves_by_model(models)),
        bars=bars,
        # Under their plain names too, so that a config for `run` also serves `compare`.
        columns=candidate_result.columns,
        slices={
            name: _slice_shown(name, models, against, figure)
            for name in candidate_result.slices
            if all(name in changes.slices for changes in against.values())
        },
    )
    return _with_own_exhibits(_with_classes(shown, models, figure, columns), models)


def _slice_shown(
    name: str, models: Mapping[str, MetricResult], against: Mapping[str, Differences], class_figure: str
) -> Slice:
    """As the whole: the differences, and the models' classes and curves side by side."""
    parts = {model: result.slices[name] for model, result in models.items()}
    candidate, measured = next(iter(parts.items()))
    summary = {
        f"{figure}: {candidate} - {baseline}": changes.slices[name].get(figure, UNKNOWN)
        for baseline, changes in against.items()
        for figure in measured.intervals or measured.summary
    }
    shown = replace(
        measured,
        summary={figure: change.value for figure, change in summary.items()},
        intervals=_intervals(summary),
        legend={figure: STATEMENTS[change.verdict].format(candidate=candidate) for figure, change in summary.items()},
        shown=None,
        curves=dict(curves_by_model(parts)),
    )
    return _with_classes(shown, parts, class_figure, {})


def _with_classes(
    shown: Shown,
    models: Mapping[str, MetricResult],
    figure: str,
    columns: Mapping[str, Mapping[str, Difference]],
) -> Shown:
    """Each model's value of one figure, then the differences. Classes that have it in no model are left out."""
    candidate_result = next(iter(models.values()))
    per_class, intervals = {}, {}
    for name in candidate_result.per_class:
        values = {f"{model} {figure}": result.per_class.get(name, {}).get(figure) for model, result in models.items()}
        if any(value is not None for value in values.values()):
            differences = {column: by_class.get(name, UNKNOWN) for column, by_class in columns.items()}
            per_class[name] = values | {column: change.value for column, change in differences.items()}
            intervals[name] = _intervals(differences)
    objects = {name: candidate_result.counts.get(name, {}).get("objects") for name in per_class}
    return replace(
        shown,
        per_class=per_class,
        class_intervals={name: by_column for name, by_column in intervals.items() if by_column},
        lower_is_better=list(next(iter(per_class.values()), ())) if figure in candidate_result.lower_is_better else (),
        counts={name: {"objects": count} for name, count in objects.items() if count is not None},
    )


def _with_own_exhibits(shown: MetricResult, models: Mapping[str, MetricResult]) -> MetricResult:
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


def _intervals(differences: Mapping[str, Difference]) -> dict[str, Interval]:
    return {name: change.interval for name, change in differences.items() if change.interval is not None}


def _bars(value_name: str, by_class: Mapping[str, Difference]) -> Bars:
    values = {name: change.value for name, change in by_class.items() if change.interval is not None}
    return Bars(value_name, dict(sorted(values.items(), key=lambda item: item[1] or 0)), _intervals(by_class))


def _side_by_side(
    comparison: Comparison, label: str, models: Mapping[str, MetricResult], against: Mapping[str, Differences]
) -> Table:
    candidate = comparison.candidate
    # A metric's change table may show a figure with more digits.
    values = [{row[0]: row[1] for row in model.summary_table().rows} for model in models.values()]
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
    candidate = comparison.candidate
    bootstrap = comparison.bootstrap
    for baseline, by_class in by_baseline.items():
        tested = _intervals(by_class)
        significant = [(name, change) for name, change in by_class.items() if change.verdict in ("better", "worse")]
        if bootstrap is None or not significant:
            continue
        rows: list[list[Cell]] = [
            [name, change.value, *tested[name], STATEMENTS[change.verdict].format(candidate=candidate)]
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
            verdict = STATEMENTS[change.verdict].format(candidate=candidate)
            rows.append([name, part.images, part.objects, *values, *(change.interval or (None, None)), verdict])
        worse = sum(change.verdict == "worse" for change in changes.values())
        title = (
            f"Under {label}, {figure} is below {baseline}'s beyond noise in {worse:,} of {counted(len(rows), 'slice')}"
        )
        if rows:
            yield Table(
                title, ["slice", "images", "objects", candidate, baseline, "diff", "low", "high", "verdict"], rows
            )


def curves_by_model(models: Mapping[str, MetricResult]) -> Iterator[tuple[str, Curve]]:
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
        y = np.array([_cut(curve, axes).y for curve in curves])
        yield name, replace(first, y=y, axes={"model": list(models), **axes})


def _cut(curve: Curve, axes: Mapping[str, list[str | float]]) -> Curve:
    y = curve.y
    for dimension, (axis, labels) in enumerate(axes.items()):
        if list(curve.axes[axis]) != labels:
            position = {label: number for number, label in enumerate(curve.axes[axis])}
            y = y.take([position[label] for label in labels], axis=dimension)
    return replace(curve, y=y, axes=axes)
