"""Puts the bootstrap's intervals around a metric's figures."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from math import isnan
from typing import NamedTuple

import numpy as np

from detbench.api.compare.models import common_start
from detbench.base.arrays import Floats, Ints
from detbench.base.image_names import image_stem
from detbench.base.options import to_plain
from detbench.base.wording import counted, examples
from detbench.engine.resampling import Resampler
from detbench.hooks.choices import Choice
from detbench.hooks.metric import Metric
from detbench.measure.bootstrap import FEWEST_IMAGES, Margins, Model, compute_margins
from detbench.measure.interval_settings import Bootstrap
from detbench.schema.exhibits import Interval
from detbench.schema.notes import Note
from detbench.schema.pair import Pair
from detbench.schema.result import Figures, MetricResult, Result


class Noise(NamedTuple):
    """Half the width of the interval of each figure that has one."""

    summary: Mapping[str, float]
    per_class: Mapping[str, Mapping[str, float]]


class MetricNoise(NamedTuple):
    own: Sequence[Noise]  # for each model
    difference: Sequence[Noise]  # for the first model less each other one
    notes: Sequence[Note]


def with_intervals(result: Result, pair: Pair, metrics: Sequence[Choice[Metric]], bootstrap: Bootstrap) -> Result:
    """The result that `measure` gave for this pair and these metrics, with its intervals filled in."""
    for metric in metrics:
        noise = measure_noise([pair], result[metric.label], metric, bootstrap)
        result = with_noise(result, metric.label, noise.own[0], noise.notes, bootstrap)
        if (own := result[metric.label]).intervals:
            titled = replace(own, title=f"{own.title}, with {bootstrap.level} intervals")
            result = replace(result, metrics={**result.metrics, metric.label: titled})
    return result


def with_noise(result: Result, label: str, noise: Noise, notes: Sequence[Note], bootstrap: Bootstrap) -> Result:
    own = result[label]
    if noise.summary:
        own = replace(
            own,
            intervals=_intervals(own.summary, noise.summary),
            class_intervals={name: _intervals(own.per_class[name], half) for name, half in noise.per_class.items()},
            settings={**own.settings, "intervals": to_plain(bootstrap)},
        )
    return replace(result, metrics={**result.metrics, label: own}, notes=tuple(dict.fromkeys([*result.notes, *notes])))


def around(value: float, margin: float, least: float) -> Interval:
    """Cut off at `least` and at 1, which a fraction or a difference of two cannot pass."""
    return Interval(max(value - margin, min(least, value)), min(value + margin, max(1.0, value)))


def _intervals(figures: Figures, margins: Mapping[str, float]) -> dict[str, Interval]:
    return {name: around(value, half, 0.0) for name, half in margins.items() if (value := figures[name]) is not None}


def measure_noise(
    pairs: Sequence[Pair], result: MetricResult, metric: Choice[Metric], bootstrap: Bootstrap
) -> MetricNoise:
    """The pairs have one ground truth. `result` is the first one's, and says which figures there are."""
    stages = metric.registered.item.stages
    nothing = [Noise({}, {})] * len(pairs)
    if stages is None:
        message = f"{metric.label} cannot be resampled, so its figures have no intervals."
        return MetricNoise(nothing, nothing[1:], [Note("no-intervals", 1, message)])
    with metric.registered.attribute_errors("computing its intervals"):
        models = [
            Model(Resampler.of(stages.task(pair, metric.options)), drawn_as)
            for pair, drawn_as in zip(pairs, _shared_images(pairs), strict=True)
        ]
        if len(np.unique(models[0].resampler.object_image)) < FEWEST_IMAGES:
            message = f"{metric.label} has no intervals: they need objects on at least {FEWEST_IMAGES} images."
            return MetricNoise(nothing, nothing[1:], [Note("too-few-images", 1, message)])
        margins = compute_margins(models, lambda curves: stages.class_figures(curves, metric.options), bootstrap)
    names = [pairs[0].class_names[label] for label in margins.classes.tolist()]
    own = [_named(half, margins, names, result) for half in margins.own]
    difference = [_named(half, margins, names, result) for half in margins.difference]
    return MetricNoise(own, difference, list(_rare_classes(margins, names, result)))


def _shared_images(pairs: Sequence[Pair]) -> Iterator[Ints]:
    """Numbers the images of all pairs alike. They differ only at the end, in the background images that models add."""
    keys = [pair.truth.images.keys for pair in pairs]
    common = common_start(keys)
    added: dict[str, int] = {}
    for own in keys:
        rest = [added.setdefault(image_stem(str(key)), common + len(added)) for key in own[common:]]
        yield np.append(np.arange(common), np.array(rest, dtype=np.int64))


def _named(half: Floats, margins: Margins, names: Sequence[str], result: MetricResult) -> Noise:
    """`half` is (figures, 1 + classes)."""

    def known(column: Sequence[float], figures: Figures) -> dict[str, float]:
        # What the summary calls mAP is, for one class, its AP.
        own_names = (name if name in figures else name.removeprefix("m") for name in margins.figures)
        pairs = zip(own_names, column, strict=True)
        return {name: margin for name, margin in pairs if figures.get(name) is not None and not isnan(margin)}

    overall, *by_class = half.T.tolist()
    per_class = {name: known(own, result.per_class.get(name, {})) for name, own in zip(names, by_class, strict=True)}
    return Noise(known(overall, result.summary), {name: own for name, own in per_class.items() if own})


def _rare_classes(margins: Margins, names: Sequence[str], result: MetricResult) -> Iterator[Note]:
    without = np.isnan(margins.own[0, 0, 1:]).tolist()
    if rare := [name for name, bare in zip(names, without, strict=True) if bare and name in result.per_class]:
        message = (
            f"No intervals for {len(rare):,} of {counted(len(names), 'class')} ({examples(rare)}), with "
            f"objects on fewer than {FEWEST_IMAGES} images each. They count in the mean, and AP runs high on so few."
        )
        yield Note("rare-classes", len(rare), message)
