"""Finds boxes that were read in the wrong format, units or scale."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import product

import numpy as np

from detbench.align.checks.sample import CLOSE, Sample, far_better, misread
from detbench.schema.arrays import Flags, Floats
from detbench.schema.boxes import BOX_FORMATS, Boxes
from detbench.schema.dataset import Dataset

INPUT_SHAPES = [
    *((side, side) for side in (*range(96, 673, 32), 300, 768, 800, 896, 960, 1024, 1280, 1536)),
    *((512, 288), (640, 352), (640, 384), (640, 480), (640, 512), (960, 544), (1024, 576), (1280, 720), (1280, 736)),
    (1333, 800),
]
GAINS = ((12, 0.1), (6, 0.25), (3, 0.5))
"""Among so many readings, one gains a few by luck. It takes at least this many, and this share of the sample."""


@dataclass(frozen=True, eq=False)
class Reading:
    """Another way to read one side of a sample."""

    sample: Sample
    remedy: str | dict[str, object]
    manner: str
    found: Boxes | None = None
    objects: Boxes | None = None


def check_fit(sample: Sample) -> None:
    stated = sample.fits()
    if stated.mean() > 0.8:
        return
    readings = [*_of_detections(sample), *_with_score_moved(sample), *_of_truth(sample)]
    if stated.mean() < 0.5:
        readings += _at_input_size(sample)

    stated_fits = {own: own.fits() for own in {reading.sample for reading in readings}}
    # Misreading both sides alike fits as well as reading both rightly. Objects that lie within their images
    # as stated are then the side to trust.
    truth_weight = 1.4 if _spread(sample.truth).astray().mean() > 0.1 else 0.7
    best, best_quality, evidence = None, 0.0, ""
    for reading in readings:
        overlaps = reading.sample.overlaps(reading.found, reading.objects)
        fits, stated = reading.sample.landed(overlaps >= CLOSE), stated_fits[reading.sample]
        quality = overlaps[overlaps >= CLOSE].sum() / len(fits) * (1 if reading.objects is None else truth_weight)
        better = any(far_better(fits, stated, fewest, share) for fewest, share in GAINS)
        if better and quality > best_quality + 1e-6 and (_nearly_exact(overlaps, fits) or _beats_chance(reading, fits)):
            best, best_quality = reading, quality
            evidence = (
                f"Of {len(fits)} confident detections, {stated.sum()} lie on an object as read, "
                f"but {fits.sum()} do with {reading.manner}"
            )
    if best:
        raise misread(sample.truth if best.objects else sample.found, "the boxes look misread", evidence, best.remedy)


def _nearly_exact(overlaps: Floats, fits: Flags) -> bool:
    """Too tight for chance, even where objects stand in the same place in every image."""
    return bool((overlaps >= 0.85).sum() >= 0.5 * len(fits))


def _beats_chance(reading: Reading, fits: Flags) -> bool:
    """Large boxes lie on something in any image, so a reading must do far worse on the wrong images."""
    sample = reading.sample
    images = np.unique(sample.truth.image)
    if len(images) == 1:
        return True
    elsewhere = images[(np.searchsorted(images, sample.found.image) + len(images) // 2) % len(images)]
    boxes = sample.found.boxes if reading.found is None else reading.found
    moved = replace(sample, found=replace(sample.found, boxes=boxes)).on_images(elsewhere)
    objects = moved.objects.boxes
    if reading.objects is not None:
        objects = replace(reading.objects, values=objects.values)
    return bool(fits.mean() >= 3 * moved.fits(objects=objects).mean())


def _other_ways(boxes: Boxes, settings: dict[str, object]) -> Iterator[tuple[Boxes, dict[str, object]]]:
    units = [False] if _beyond_fractions(boxes.values) else [boxes.normalized, not boxes.normalized]
    for normalized, box_format in product(units, BOX_FORMATS):
        changed = dict(settings)
        if box_format != boxes.format:
            changed["box_format"] = box_format
        if normalized != boxes.normalized:
            changed["normalized"] = normalized
        if changed:
            yield Boxes(boxes.values, box_format, normalized), changed


def _in_words(settings: dict[str, object]) -> str:
    return " and ".join(f"{key} {str(value).lower()}" for key, value in settings.items())


def _of_detections(sample: Sample) -> Iterator[Reading]:
    for boxes, changed in _other_ways(sample.found.boxes, {}):
        yield Reading(sample, changed, _in_words(changed), found=boxes)


def _of_truth(sample: Sample) -> Iterator[Reading]:
    for boxes, changed in _other_ways(sample.objects.boxes, {}):
        yield Reading(sample, changed, f"the ground truth's {_in_words(changed)}", objects=boxes)


def _with_score_moved(sample: Sample) -> Iterator[Reading]:
    """For formats with a `score_column` option. The other column ranks other detections first."""
    detections = sample.all_detections
    stated = getattr(detections.origin.format_options, "score_column", None)
    if stated not in ("second", "last"):
        return
    ranked = Sample.most_confident(sample.truth, detections, detections.boxes.values[:, 0 if stated == "last" else 3])
    values, score = ranked.found.boxes.values, np.asarray(ranked.found.score)
    moved = np.column_stack((values[:, 1:], score) if stated == "last" else (score, values[:, :3]))
    settings: dict[str, object] = {"score_column": "second" if stated == "last" else "last"}
    for boxes, changed in _other_ways(replace(ranked.found.boxes, values=moved), settings):
        yield Reading(ranked, changed, _in_words(changed), found=boxes)


def _at_input_size(sample: Sample) -> Iterator[Reading]:
    """Boxes that were never mapped back from the input that the network saw, perhaps in its own format too."""
    stated = sample.found.boxes
    sizes = sample.found.images.known_sizes()[sample.found.image]  # (detections, 2)
    if np.isnan(sizes).all():
        return
    for box_format in dict.fromkeys((stated.format, "xyxy", "cxcywh")):
        corners = Boxes(stated.values, box_format).to("xyxy").reshape(-1, 2, 2)
        if (corners[:, 1] < corners[:, 0]).mean() > 0.2:
            continue
        extent = np.sort(corners.max(axis=(1, 2)))[len(corners) * 9 // 10]
        plausible = [shape for shape in INPUT_SHAPES if 0.5 <= extent / max(shape) <= 1.1]
        for shape in [(1, 1)] if stated.normalized else plausible:
            for manner, scale, padding in _resizings(sizes, np.array(shape)):
                values = (corners - padding[:, None]) / scale[:, None]
                manner += "" if stated.normalized else f" to {shape[0]} x {shape[1]}"
                manner += "" if box_format == stated.format else f" and box_format {box_format}"
                remedy = "They seem to be left at the network's input size: map them back to the original images"
                yield Reading(sample, remedy, f"the images {manner}", found=Boxes(values.reshape(-1, 4), "xyxy"))


def _resizings(sizes: Floats, shape: Floats) -> Iterator[tuple[str, Floats, Floats]]:
    """The ways to fit (images, 2) sizes into an input shape, as (name, scale, padding)."""
    gain = (shape / sizes).min(axis=1, keepdims=True)
    spare = shape - sizes * gain
    yield "stretched", shape / sizes, 0 * spare
    yield "letterboxed", gain, spare / 2
    yield "scaled", gain, 0 * spare
    yield "letterboxed", gain, spare % 32 / 2  # Padded only to a multiple of the stride.


def _beyond_fractions(values: Floats) -> bool:
    return bool(np.count_nonzero(np.abs(values) > 2) > 0.4 * values.size)


def _spread(dataset: Dataset) -> Dataset:
    return dataset.take(np.arange(0, len(dataset), len(dataset) // 1_000 + 1))


def check_units(dataset: Dataset) -> None:
    """Catches what fit cannot: both sides misread alike, or image sizes unknown."""
    boxes = _spread(dataset).boxes
    largest = np.abs(boxes.values).max()
    if boxes.normalized and _beyond_fractions(boxes.values):
        evidence = f"They should be fractions of the image, but reach {largest:g}"
        raise misread(dataset, "the boxes look like pixels", evidence, {"normalized": False})
    # An untrained model's boxes can all be tiny, so detections are judged by fit alone where they can be.
    judged = dataset.score is None or np.isnan(dataset.images.known_sizes()).all()
    fractional = (boxes.values % 1 != 0).mean() > 0.5
    if judged and not boxes.normalized and len(boxes) >= 3 and largest < 1.5 and fractional:
        evidence = f"They should be pixels, but none exceeds {largest:g}"
        raise misread(dataset, "the boxes look like fractions of the image", evidence, {"normalized": True})


def check_bounds(truth: Dataset, detections: Dataset) -> None:
    """Catches both sides being in one wrong format, and wrong image sizes: objects then leave their images."""
    some = _spread(truth)
    if (stated := int(some.astray().sum())) < max(10, 0.2 * len(some)):
        return
    evidence = f"Of {len(some)} objects, {stated} leave their image or are inside out as {some.boxes.format}"
    for box_format in ("xyxy", "xywh", "cxcywh"):  # With yxyx on both sides, the score is right all the same.
        if (other := replace(some, boxes=replace(some.boxes, format=box_format)).astray().sum()) <= stated / 50:
            evidence += f", and {other} as {box_format}; check the detections for the same mistake"
            raise misread(truth, "the boxes look misread", evidence, {"box_format": box_format})
    if detections.boxes.normalized and not truth.boxes.normalized:
        remedy = f"The sizes scale the detections: correct them, or set {truth.origin.setting('images')}"
        raise misread(truth, "the image sizes look wrong", evidence, remedy)
