"""Measures several models on one ground truth, and takes the differences."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from detbench.api.compare.comparison import Comparison, Difference, Differences
from detbench.api.compare.models import Aligned
from detbench.hooks.choices import Choice
from detbench.hooks.metric import Metric
from detbench.measure.interval_settings import Bootstrap
from detbench.measure.intervals import Noise, around, measure_noise, with_noise
from detbench.measure.metrics import measure
from detbench.schema.notes import Note
from detbench.schema.result import Figures, MetricResult, Result


def compare_models(
    models: Mapping[str, Aligned],
    metrics: Sequence[Choice[Metric]],
    bootstrap: Bootstrap | None,
    notes: Sequence[Note] = (),
) -> Comparison:
    """The first model is the candidate."""
    candidate, *baselines = models
    pairs = [pair for pair, _ in models.values()]
    results = {name: measure(own.pair, metrics, own.notes) for name, own in models.items()}
    differences: dict[str, dict[str, Differences]] = {baseline: {} for baseline in baselines}
    for metric in metrics:
        ours = results[candidate][metric.label]
        margins: Sequence[Noise] = [Noise({}, {})] * len(baselines)
        if bootstrap is not None:
            own, margins, remarks = measure_noise(pairs, ours, metric, bootstrap)
            for name, noise in zip(models, own, strict=True):
                results[name] = with_noise(results[name], metric.label, noise, remarks, bootstrap)
        for baseline, noise in zip(baselines, margins, strict=True):
            differences[baseline][metric.label] = _differences(ours, results[baseline][metric.label], noise)
    return Comparison(candidate, results, differences, bootstrap, (*notes, *_notes_of(results)))


def _differences(ours: MetricResult, theirs: MetricResult, noise: Noise) -> Differences:
    per_class = {
        name: _less(figures, theirs.per_class[name], noise.per_class.get(name, {}))
        for name, figures in ours.per_class.items()
        if name in theirs.per_class
    }
    return Differences(_less(ours.summary, theirs.summary, noise.summary), per_class)


def _less(ours: Figures, theirs: Figures, margins: Mapping[str, float]) -> dict[str, Difference]:
    def difference(figure: str) -> Difference:
        own, other = ours[figure], theirs.get(figure)
        if own is None or other is None:
            return Difference(None, None)
        return Difference(own - other, around(own - other, margins[figure], -1.0) if figure in margins else None)

    return {figure: difference(figure) for figure in ours}


def _notes_of(results: Mapping[str, Result]) -> Iterator[Note]:
    """Each note once, with the names of its models unless all have it."""
    holders: dict[Note, list[str]] = {}
    for name, result in results.items():
        for note in result.notes:
            holders.setdefault(note, []).append(name)
    for note, names in holders.items():
        yield note if len(names) == len(results) else replace(note, message=f"{', '.join(names)}: {note.message}")
