"""Puts the bootstrap's intervals around a metric's figures."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import compress, takewhile
from math import isnan
from typing import NamedTuple, TypeVar

import numpy as np

from detbench.base.arrays import Floats, Ints
from detbench.base.image_names import image_stem
from detbench.base.options import to_plain
from detbench.base.wording import examples
from detbench.engine import compute_matching
from detbench.engine.resampling import Resampler, Resampling
from detbench.hooks.choices import Choice
from detbench.hooks.metric import FromMatches, Metric
from detbench.measure.bootstrap import FEWEST_IMAGES, Margins, Model, compute_margins
from detbench.measure.geometry import pair_for
from detbench.measure.interval_settings import Bootstrap
from detbench.measure.selections import in_selection, selections
from detbench.schema.exhibits import Interval
from detbench.schema.notes import Note
from detbench.schema.pair import Pair
from detbench.schema.result import Figures, MetricResult, Result

ResultT = TypeVar("ResultT", bound=MetricResult)


class Noise(NamedTuple):
    """Half the width of the interval of each figure that has one."""

    summary: Mapping[str, float]
    per_class: Mapping[str, Mapping[str, float]]


class MetricNoise(NamedTuple):
    per_model: Sequence[Noise]
    difference: Sequence[Noise]  # for the first model less each other one
    notes: Sequence[Note]


def with_intervals(result: Result, pair: Pair, metrics: Sequence[Choice[Metric]], bootstrap: Bootstrap) -> Result:
    """The result that `measure` gave for this pair and these metrics, with its intervals filled in."""
    for metric in metrics:
        noise = measure_noise([pair], result[metric.label], metric, bootstrap)
        result = with_noise(result, metric.label, noise.per_model[0], noise.notes, bootstrap)
        by_slice = slice_noises([pair], result[metric.label], metric, bootstrap)
        result = with_slice_noise(result, metric.label, {name: noise.per_model[0] for name, noise in by_slice.items()})
        if (measured := result[metric.label]).intervals:
            titled = replace(measured, title=f"{measured.title}, with {bootstrap.level} intervals")
            result = replace(result, metrics={**result.metrics, metric.label: titled})
    return result


def with_noise(result: Result, label: str, noise: Noise, notes: Sequence[Note], bootstrap: Bootstrap) -> Result:
    measured = result[label]
    if noise.summary:
        measured = replace(_bounded(measured, noise), settings={**measured.settings, "intervals": to_plain(bootstrap)})
    distinct_notes = tuple(dict.fromkeys([*result.notes, *notes]))
    return replace(result, metrics={**result.metrics, label: measured}, notes=distinct_notes)


def with_slice_noise(result: Result, label: str, noises: Mapping[str, Noise]) -> Result:
    measured = result[label]
    slices = {name: _bounded(part, noises[name]) if name in noises else part for name, part in measured.slices.items()}
    return replace(result, metrics={**result.metrics, label: replace(measured, slices=slices)})


def _bounded(measured: ResultT, noise: Noise) -> ResultT:
    by_class = {name: _intervals(measured.per_class[name], margins) for name, margins in noise.per_class.items()}
    return replace(measured, intervals=_intervals(measured.summary, noise.summary), class_intervals=by_class)


def around(value: float, margin: float, least: float) -> Interval:
    """Cut off at `least` and at 1, which a fraction or a difference of two cannot pass."""
    return Interval(max(value - margin, min(least, value)), min(value + margin, max(1.0, value)))


def _intervals(figures: Figures, margins: Mapping[str, float]) -> dict[str, Interval]:
    return {name: around(value, half, 0.0) for name, half in margins.items() if (value := figures[name]) is not None}


def measure_noise(
    pairs: Sequence[Pair], result: MetricResult, metric: Choice[Metric], bootstrap: Bootstrap
) -> MetricNoise:
    """The pairs have one ground truth. `result` is the first one's, and says which figures there are."""
    return _noise([pair_for(pair, metric) for pair in pairs], result, metric, bootstrap)


def slice_noises(
    pairs: Sequence[Pair], result: MetricResult, metric: Choice[Metric], bootstrap: Bootstrap
) -> dict[str, MetricNoise]:
    """As `measure_noise`, for each slice that all the pairs have. Each is resampled on its own."""
    prepared = [pair_for(pair, metric) for pair in pairs]
    by_name = [{selection.name: selection for selection in selections(pair, metric.slices)} for pair in prepared]
    noises = {}
    for name, part in result.slices.items():
        if all(name in chosen for chosen in by_name):
            within = [in_selection(pair, chosen[name]) for pair, chosen in zip(prepared, by_name, strict=True)]
            noises[name] = _noise(within, part, metric, bootstrap)
    return noises


def _noise(pairs: Sequence[Pair], result: MetricResult, metric: Choice[Metric], bootstrap: Bootstrap) -> MetricNoise:
    def without_intervals(code: str, cause: str) -> MetricNoise:
        nothing = [Noise({}, {})] * len(pairs)
        return MetricNoise(nothing, nothing[1:], [Note.of(code, 1, "", cause)])

    with metric.registered.attribute_errors("computing its intervals"):
        resampled = list(filter(None, (resampling_of(pair, metric) for pair in pairs)))
        if not resampled:
            cause = f"{metric.label} cannot be resampled, so its figures have no intervals."
            return without_intervals("no-intervals", cause)
        first, names = resampled[0]
        if len(np.unique(first.resampler.object_image)) < FEWEST_IMAGES:
            cause = f"{metric.label} has no intervals: they need objects on at least {FEWEST_IMAGES} images."
            return without_intervals("too-few-images", cause)
        if any(position_of.keys() != names.keys() for _, position_of in resampled):
            cause = f"{metric.label} has no intervals: the models name the classes that it adds differently."
            return without_intervals("no-intervals", cause)
        models = [
            Model(resampling, drawn_as, np.array([position_of[name] for name in names]))
            for (resampling, position_of), drawn_as in zip(resampled, _shared_images(pairs), strict=True)
        ]
        margins = compute_margins(models, bootstrap)
    per_model = [_named(widths, margins, names, result) for widths in margins.per_model]
    difference = [_named(widths, margins, names, result) for widths in margins.difference]
    return MetricNoise(per_model, difference, list(_rare_classes(margins, names, result)))


def resampling_of(pair: Pair, metric: Choice[Metric]) -> tuple[Resampling, dict[str, int]] | None:
    """With the position of each class that has objects. Classes that a metric adds may stand in any order."""
    options = metric.options
    stages = metric.registered.item.stages
    steps = metric.registered.item.compute
    if stages is not None:
        pair, _ = stages.prepare(pair, options)
        resampler = Resampler.of(stages.task(pair, options))
        resampling = Resampling(resampler, lambda weights: stages.class_figures(resampler.curves(weights), options))
    elif isinstance(steps, FromMatches) and steps.resample is not None:
        pair, _ = steps.prepare(pair, options)
        resampling = steps.resample(compute_matching(*steps.task(pair, options)), pair, options)
    else:
        return None
    labels = resampling.resampler.classes.tolist()
    return resampling, {pair.class_names[label]: position for position, label in enumerate(labels)}


def _shared_images(pairs: Sequence[Pair]) -> Iterator[Ints]:
    """Numbers the images of all pairs alike. They differ only at the end, in the background images that models add."""
    keys = [pair.truth.images.keys for pair in pairs]
    common = sum(1 for _ in takewhile(lambda alike: len(set(alike)) == 1, zip(*keys, strict=False)))
    added: dict[str, int] = {}
    for model_keys in keys:
        rest = [added.setdefault(image_stem(str(key)), common + len(added)) for key in model_keys[common:]]
        yield np.append(np.arange(common), np.array(rest, dtype=np.int64))


def _named(half_widths: Floats, margins: Margins, names: Collection[str], result: MetricResult) -> Noise:
    """`half_widths` is (figures, 1 + classes)."""

    def known(column: Sequence[float], figures: Figures) -> dict[str, float]:
        # What the summary calls mAP is, for one class, its AP.
        figure_names = (name if name in figures else name.removeprefix("m") for name in margins.figures)
        named = zip(figure_names, column, strict=True)
        return {name: margin for name, margin in named if figures.get(name) is not None and not isnan(margin)}

    overall, *by_class = half_widths.T.tolist()
    per_class = {
        name: class_margins
        for name, column in zip(names, by_class, strict=True)
        if (class_margins := known(column, result.per_class.get(name, {})))
    }
    return Noise(known(overall, result.summary), per_class)


def _rare_classes(margins: Margins, names: Collection[str], result: MetricResult) -> Iterator[Note]:
    without_interval = compress(names, np.isnan(margins.per_model[0, 0, 1:]))
    if rare := [name for name in without_interval if name in result.per_class]:
        cause = (
            f"No intervals for {{count}} of {len(names):,} ({examples(rare)}), with objects on fewer than "
            f"{FEWEST_IMAGES} images each. They count in the mean, and AP runs high on so few."
        )
        yield Note.of("rare-classes", len(rare), "class", cause)
