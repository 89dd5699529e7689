"""Measures several models on one ground truth, and takes the differences."""

from collections.abc import Iterator, Mapping, Sequence

from detbench.api.compare.comparison import ROUNDING, Comparison, Difference, Differences, JudgedDifference, Verdict
from detbench.api.compare.models import Aligned, measure_models
from detbench.api.compare.stored import Stored, comparable_part
from detbench.hooks.choices import Choice
from detbench.hooks.metric import Metric
from detbench.measure.interval_settings import Bootstrap
from detbench.measure.intervals import Noise, around, measure_noise, slice_noises, with_noise, with_slice_noise
from detbench.report.publishing import about
from detbench.schema.notes import Note
from detbench.schema.result import Figures, MetricResult, Result

NO_NOISE = Noise({}, {})


def compare_models(
    models: Mapping[str, Aligned | Stored],
    metrics: Sequence[Choice[Metric]],
    bootstrap: Bootstrap | None,
    notes: Sequence[Note],
    tolerance: float,
) -> Comparison:
    """The first model is the candidate."""
    candidate, *baselines = models
    aligned = {name: model for name, model in models.items() if isinstance(model, Aligned)}
    metrics, results = measure_models(aligned, metrics)
    stored = {
        name: comparable_part(model, results[candidate], metrics)
        for name, model in models.items()
        if isinstance(model, Stored)
    }
    comparison = compare_results(results, aligned, metrics, bootstrap if len(aligned) > 1 else None)
    results = {**comparison.results, **stored}
    differences = dict(comparison.differences)
    notes = [*notes, *comparison.notes]
    for name, result in stored.items():
        differences[name] = {
            label: _from_stored(results[candidate][label], result[label], tolerance) for label in result
        }
        notes += [about(name, note) for note in result.notes]
    results = {name: results[name] for name in models}
    differences = {name: differences[name] for name in baselines}
    return Comparison(candidate, results, differences, comparison.bootstrap, tuple(notes), tolerance)


def compare_results(
    measured: Mapping[str, Result],
    models: Mapping[str, Aligned],
    metrics: Sequence[Choice[Metric]],
    bootstrap: Bootstrap | None,
) -> Comparison:
    """The first of the `measured` models is the candidate."""
    results = dict(measured)
    pairs = [models[name].pair for name in results]
    candidate, *baselines = results
    differences: dict[str, dict[str, Differences]] = {baseline: {} for baseline in baselines}
    for metric in metrics:
        label = metric.label
        figures = measured[candidate][label]
        margins: Sequence[Noise] = [NO_NOISE] * len(baselines)
        by_slice = {}
        if bootstrap is not None:
            noises, margins, notes = measure_noise(pairs, figures, metric, bootstrap)
            by_slice = slice_noises(pairs, figures, metric, bootstrap)
            for number, name in enumerate(measured):
                bounded = with_noise(results[name], label, noises[number], notes, bootstrap)
                of_slices = {part: noise.per_model[number] for part, noise in by_slice.items()}
                results[name] = with_slice_noise(bounded, label, of_slices)
        for number, name in enumerate(baselines):
            of_slices = {part: noise.difference[number] for part, noise in by_slice.items()}
            differences[name][label] = _differences(figures, measured[name][label], margins[number], of_slices)
    return Comparison(candidate, results, differences, bootstrap, tuple(_notes_of(results)))


def _differences(
    candidate: MetricResult, baseline: MetricResult, noise: Noise, of_slices: Mapping[str, Noise]
) -> Differences:
    def subtract(figures: Figures, baseline_figures: Figures, margins: Mapping[str, float]) -> dict[str, Difference]:
        return {
            name: _difference(value, baseline_figures.get(name), margins.get(name), name in candidate.lower_is_better)
            for name, value in figures.items()
        }

    per_class = {
        name: subtract(figures, baseline.per_class[name], noise.per_class.get(name, {}))
        for name, figures in candidate.per_class.items()
        if name in baseline.per_class
    }
    slices = {
        name: subtract(part.summary, baseline.slices[name].summary, of_slices.get(name, NO_NOISE).summary)
        for name, part in candidate.slices.items()
        if name in baseline.slices
    }
    return Differences(subtract(candidate.summary, baseline.summary, noise.summary), per_class, slices)


def _difference(value: float | None, baseline: float | None, margin: float | None, lower_is_better: bool) -> Difference:
    if value is None or baseline is None:
        return Difference(None, None)
    change = value - baseline
    difference = Difference(change, None if margin is None else around(change, margin, -1.0))
    return JudgedDifference.of(difference, difference.verdict, lower_is_better) if lower_is_better else difference


def _from_stored(candidate: MetricResult, baseline: MetricResult, tolerance: float) -> Differences:
    """Only the headline figures are judged: the others may be counts or thresholds, or rest on a few objects."""
    differences = _differences(candidate, baseline, NO_NOISE, {})
    summary = dict(differences.summary)
    for figure in candidate.headline or candidate:
        if (change := summary[figure].value) is not None:
            verdict: Verdict = "better" if change > 0 else "worse"
            if abs(change) <= tolerance + ROUNDING:
                verdict = "tolerated" if change else "same"
            summary[figure] = JudgedDifference.of(summary[figure], verdict, figure in candidate.lower_is_better)
    return differences._replace(summary=summary)


def _notes_of(results: Mapping[str, Result]) -> Iterator[Note]:
    """Each note once, with the names of its models unless all have it."""
    models_by_note: dict[Note, list[str]] = {}
    for name, result in results.items():
        for note in result.notes:
            models_by_note.setdefault(note, []).append(name)
    for note, names in models_by_note.items():
        yield note if len(names) == len(results) else about(", ".join(names), note)
