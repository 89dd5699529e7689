"""The paired bootstrap: how far figures, and their differences, move when the images are drawn again."""

from collections.abc import Iterator, Sequence
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from detbench.base.arrays import Floats, Ints
from detbench.base.errors import ArrayError
from detbench.base.threads import map_in_threads
from detbench.engine.resampling import Resampler, Resampling
from detbench.measure.interval_settings import Bootstrap

FEWEST_IMAGES = 10  # With objects on fewer, resamples are so alike that they understate the noise.
BATCH_SIZE = 250_000  # Numbers worked at once: enough to hide the cost of a NumPy call, few enough for the cache.
BATCHES_A_ROUND = 24


class Model(NamedTuple):
    resampling: Resampling
    drawn_as: Ints  # (the model's images,): their positions among the images that are drawn
    class_order: Ints  # (classes,): where the first model's classes stand among this one's


class Margins(NamedTuple):
    """Half the width of each interval, NaN where there is none. The last axis is the summary, then each class."""

    figures: Sequence[str]
    per_model: Floats  # (models, figures, 1 + classes)
    difference: Floats  # (models - 1, figures, 1 + classes): the first model less each other one


def draw_weights(image_count: int, seed: int, resamples: range) -> Ints:
    """(resamples, images). Each resample has its own generator, so it is the same however the work is divided."""
    draws = (np.random.default_rng([seed, number]).integers(image_count, size=image_count) for number in resamples)
    return np.array([np.bincount(drawn, minlength=image_count) for drawn in draws])


def compute_margins(models: Sequence[Model], bootstrap: Bootstrap) -> Margins:
    """Student's t intervals on the bootstrap's standard error. All models have the same objects.

    Percentiles of the resamples would not do: AP runs high on few objects, and a resample has fewer distinct ones
    than the data, so with rare classes the resamples can all lie on one side of the figure itself.
    """
    first = models[0].resampling.resampler
    image_count = 1 + max(int(model.drawn_as.max()) for model in models)
    figures = list(models[0].resampling.class_figures(np.ones((1, len(models[0].drawn_as)), dtype=np.int64)))

    def values(weights: Ints) -> Floats:
        """(models and then differences, figures, resamples, 1 + classes)"""
        per_model = np.array([_figures_of(model, weights, figures) for model in models])
        return np.concatenate([per_model, per_model[:1] - per_model[1:]])

    observed = values(np.ones((1, image_count), dtype=np.int64))

    def moments(batch: range) -> Floats:
        change = values(draw_weights(image_count, bootstrap.seed, batch)) - observed
        defined = ~np.isnan(change)
        change[~defined] = 0
        return np.array([defined.sum(axis=2), change.sum(axis=2), (change * change).sum(axis=2)])

    totals = np.zeros((3, *observed[:, :, 0].shape))
    size = image_count + max(model.resampling.resampler.size() for model in models)
    for batches in _rounds(bootstrap.resamples, max(BATCH_SIZE // size, 1)):
        totals += sum(map_in_threads(moments, batches))
    margins = _margins(totals, observed[:, :, 0], _images_with_objects(first, image_count), bootstrap.confidence)
    return Margins(figures, margins[: len(models)], margins[len(models) :])


def _rounds(resamples: int, batch: int) -> Iterator[list[range]]:
    """A round's sums are added up before the next begins, so memory does not grow with the resamples."""
    starts = range(0, resamples, batch)
    for first in range(0, len(starts), BATCHES_A_ROUND):
        yield [range(start, min(start + batch, resamples)) for start in starts[first : first + BATCHES_A_ROUND]]


def _figures_of(model: Model, weights: Ints, figures: Sequence[str]) -> Floats:
    """(figures, resamples, 1 + classes). As in any evaluation, the mean leaves out a class that has no objects."""
    shape = (len(figures), len(weights), len(model.class_order))
    given = model.resampling.class_figures(weights.take(model.drawn_as, axis=1))
    if any(np.shape(given[figure]) != (shape[1] * shape[2],) for figure in figures):
        raise ArrayError("`class_figures` must give a flat array: each class with objects, one resample after another")
    by_class = np.array([given[figure] for figure in figures], dtype=np.float64).reshape(shape)
    by_class = by_class.take(model.class_order, axis=-1)
    defined = ~np.isnan(by_class)
    classes = defined.sum(axis=-1, keepdims=True)
    mean = by_class.sum(axis=-1, where=defined, keepdims=True) / np.where(classes > 0, classes, np.nan)
    return np.concatenate([mean, by_class], axis=-1)


def _images_with_objects(resampler: Resampler, image_count: int) -> Ints:
    """(1 + classes,): of any class, then of each."""
    objects = np.diff(resampler.first_object, append=len(resampler.object_image))
    label = np.repeat(np.arange(len(objects)), objects)
    groups = np.unique(label * image_count + resampler.object_image)
    return np.append(len(np.unique(resampler.object_image)), np.bincount(groups // image_count))


def _margins(totals: Floats, observed: Floats, images: Ints, confidence: float) -> Floats:
    resamples, total, squares = totals
    resamples = np.where(resamples > 1, resamples, np.nan)
    sample = np.where(images >= FEWEST_IMAGES, images, np.nan)
    variance = np.maximum(squares - total * total / resamples, 0) / (resamples - 1)
    variance[..., 0] += _unseen_variance(observed, images[1:])
    # Resamples of n images vary by only (n - 1) / n as much as fresh samples do.
    error = np.sqrt(variance * sample / (sample - 1))
    margins: Floats = error * t_quantile((1 + confidence) / 2, np.minimum(sample, resamples) - 1)
    return margins


def _unseen_variance(observed: Floats, images: Ints) -> Floats:
    """The variance of the mean that resamples cannot show. `observed` is (..., 1 + classes), `images` (classes,).

    A class on one image has much the same figure in every resample that has it. Its distance from the mean stands in
    for its noise, and its vanishing from resamples brings out only 58% of that, or 82% with two images. The chance
    that it vanishes (37%, 14%) makes up nearly all the rest.
    """
    distance = observed[..., 1:] - observed[..., :1]
    classes = np.maximum((~np.isnan(distance)).sum(axis=-1), 1)
    unseen: Floats = np.nansum(np.exp(-images) * distance**2, axis=-1) / classes**2
    return unseen


def t_quantile(share: float, freedom: Floats) -> Floats:
    """Student's t, by the Cornish-Fisher series around the normal quantile."""
    z = NormalDist().inv_cdf(share)
    first = (z**3 + z) / 4
    second = (5 * z**5 + 16 * z**3 + 3 * z) / 96
    third = (3 * z**7 + 19 * z**5 + 17 * z**3 - 15 * z) / 384
    fourth = (79 * z**9 + 776 * z**7 + 1482 * z**5 - 1920 * z**3 - 945 * z) / 92160
    return z + first / freedom + second / freedom**2 + third / freedom**3 + fourth / freedom**4
