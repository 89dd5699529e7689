"""Measures several models on one ground truth, and takes the differences."""

from collections.abc import Iterator, Mapping, Sequence

from detbench.api.compare.comparison import Comparison, Difference, Differences, StoredDifference
from detbench.api.compare.models import Aligned
from detbench.api.compare.stored import Stored, comparable_part
from detbench.hooks.choices import Choice
from detbench.hooks.metric import Metric
from detbench.measure.geometry import with_geometry_of
from detbench.measure.interval_settings import Bootstrap
from detbench.measure.intervals import (
    MetricNoise,
    Noise,
    around,
    measure_noise,
    slice_noises,
    with_noise,
    with_slice_noise,
)
from detbench.measure.metrics import measure
from detbench.report.publishing import about
from detbench.schema.notes import Note
from detbench.schema.pair import Pair
from detbench.schema.result import Figures, MetricResult, Result


def compare_models(
    models: Mapping[str, Aligned | Stored],
    metrics: Sequence[Choice[Metric]],
    bootstrap: Bootstrap | None,
    notes: Sequence[Note] = (),
    tolerance: float = 0.0,
) -> Comparison:
    """The first model is the candidate."""
    aligned = {name: model for name, model in models.items() if isinstance(model, Aligned)}
    candidate, *baselines = models
    pairs = [pair for pair, _ in aligned.values()]
    metrics = [with_geometry_of(pairs[0], metric) for metric in metrics]
    results = {name: measure(model.pair, metrics, model.notes) for name, model in aligned.items()}
    stored = {
        name: comparable_part(model, results[candidate], metrics)
        for name, model in models.items()
        if isinstance(model, Stored)
    }
    comparison = compare_results(results, pairs, metrics, bootstrap if len(pairs) > 1 else None)
    results = {**comparison.results, **stored}
    differences = dict(comparison.differences)
    for name, result in stored.items():
        differences[name] = {
            label: _stored_differences(measured, result[label], tolerance)
            for label, measured in results[candidate].items()
        }
    notes = [*notes, *comparison.notes, *(about(name, note) for name in stored for note in stored[name].notes)]
    results = {name: results[name] for name in models}
    differences = {name: differences[name] for name in baselines}
    return Comparison(candidate, results, differences, comparison.bootstrap, tuple(notes), tolerance)


def compare_results(
    measured: Mapping[str, Result],
    pairs: Sequence[Pair],
    metrics: Sequence[Choice[Metric]],
    bootstrap: Bootstrap | None,
) -> Comparison:
    """`measured` has what `measure` gave for each pair. The first is the candidate."""
    results = dict(measured)
    candidate, *baselines = results
    differences: dict[str, dict[str, Differences]] = {baseline: {} for baseline in baselines}
    for metric in metrics:
        candidate_result = results[candidate][metric.label]
        margins: Sequence[Noise] = [Noise({}, {})] * len(baselines)
        by_slice: Mapping[str, MetricNoise] = {}
        if bootstrap is not None:
            noises, margins, remarks = measure_noise(pairs, candidate_result, metric, bootstrap)
            by_slice = slice_noises(pairs, candidate_result, metric, bootstrap)
            for number, name in enumerate(measured):
                bounded = with_noise(results[name], metric.label, noises[number], remarks, bootstrap)
                of_slices = {part: noise.per_model[number] for part, noise in by_slice.items()}
                results[name] = with_slice_noise(bounded, metric.label, of_slices)
        for number, baseline in enumerate(baselines):
            of_slices = {part: noise.difference[number] for part, noise in by_slice.items()}
            baseline_result = results[baseline][metric.label]
            differences[baseline][metric.label] = _differences(
                candidate_result, baseline_result, margins[number], of_slices
            )
    return Comparison(candidate, results, differences, bootstrap, tuple(_notes_of(results)))


def _differences(
    candidate: MetricResult, baseline: MetricResult, noise: Noise, of_slices: Mapping[str, Noise]
) -> Differences:
    per_class = {
        name: _subtract(figures, baseline.per_class[name], noise.per_class.get(name, {}))
        for name, figures in candidate.per_class.items()
        if name in baseline.per_class
    }
    slices = {
        name: _subtract(part.summary, baseline.slices[name].summary, of_slices.get(name, Noise({}, {})).summary)
        for name, part in candidate.slices.items()
        if name in baseline.slices
    }
    return Differences(_subtract(candidate.summary, baseline.summary, noise.summary), per_class, slices)


def _stored_differences(candidate: MetricResult, baseline: MetricResult, tolerance: float) -> Differences:
    """Only the headline figures are judged: the others may be counts or thresholds, or rest on a few objects."""
    differences = _differences(candidate, baseline, Noise({}, {}), {})
    summary = dict(differences.summary)
    for figure in candidate.headline or candidate:
        if (change := summary[figure].value) is not None:
            summary[figure] = StoredDifference.of(change, tolerance, figure in candidate.lower_is_better)
    return differences._replace(summary=summary)


def _subtract(candidate: Figures, baseline: Figures, margins: Mapping[str, float]) -> dict[str, Difference]:
    def difference(figure: str) -> Difference:
        value = candidate[figure]
        baseline_value = baseline.get(figure)
        if value is None or baseline_value is None:
            return Difference(None, None)
        change = value - baseline_value
        return Difference(change, around(change, margins[figure], -1.0) if figure in margins else None)

    return {figure: difference(figure) for figure in candidate}


def _notes_of(results: Mapping[str, Result]) -> Iterator[Note]:
    """Each note once, with the names of its models unless all have it."""
    models_by_note: dict[Note, list[str]] = {}
    for name, result in results.items():
        for note in result.notes:
            models_by_note.setdefault(note, []).append(name)
    for note, names in models_by_note.items():
        yield note if len(names) == len(results) else about(", ".join(names), note)
