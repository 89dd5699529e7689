"""Finds boxes that land on far more objects in another format, unit or scale."""

import numpy as np

from detbench.base.arrays import Flags
from detbench.check.misread.readings import (
    Reading,
    at_input_size,
    at_one_scale,
    of_detections,
    of_frames,
    of_truth,
    with_score_moved,
)
from detbench.check.misread.sample import CLOSE, Sample
from detbench.check.misread.verdict import far_better, misread, only
from detbench.schema.dataset import Dataset

NEAR, TIGHT = 0.3, 0.85  # IoU
CLOSER = 0.1  # A change of IoU that counts.
GAINS = ((12, 0.1), (6, 0.25), (4, 0.4), (3, 0.5))
"""Among so many readings, one gains a few by luck. It takes at least this many, and this share of the sample."""
SCREENED = 100  # Detections on which every reading is tried first.


def check_fit(sample: Sample, detections: Dataset, truth_is_doubtful: bool) -> None:
    surest = sample.best[np.argsort(-np.asarray(sample.found.score))[: max(len(sample.found) // 4, 40)]]
    # Most sound input leaves here: no other reading can be far better.
    if (surest >= 0.8).mean() >= 0.85:
        return
    shifted = (surest >= NEAR).mean() < 0.6 or _lean(sample) > 0.08
    mostly_fits = bool((surest >= CLOSE).mean() >= 0.6)
    if mostly_fits and not shifted:
        return
    readings = [
        *of_detections(sample),
        *with_score_moved(sample.truth, detections),
        *of_truth(sample),
        *of_frames(sample),
    ]
    if shifted:
        readings += at_input_size(sample, slightly=mostly_fits)
    better = _better(readings)
    # A scale that is fitted to the data explains the least, so it comes last. Between fractions and pixels, it
    # would only stand in for wrong image sizes.
    if not better and not mostly_fits and sample.found.boxes.normalized == sample.objects.normalized:
        better = [reading for reading in _better(list(at_one_scale(sample))) if reading.outcome.landed.sum() >= 5]
    if not better:
        return
    best = max(better, key=lambda own: _quality(own, truth_is_doubtful))
    stated, other = best.sample.landed, best.outcome.landed
    closely = ""
    if other.mean() < stated.mean() + 0.1:
        stated, other, closely = best.sample.best >= TIGHT, best.outcome.best >= TIGHT, " tightly"
    evidence = (
        f"{only(stated)} of the {len(stated):,} most confident detections land{closely} on an object. "
        f"{best.manner}, {other.mean():.0%} do"
    )
    raise misread(
        sample.truth if best.of_truth else sample.found, "the boxes look misread", evidence, best.remedy, best.code
    )


def _better(readings: list[Reading]) -> list[Reading]:
    screens = {sample: _screen(sample) for sample in {reading.sample for reading in readings}}
    return [reading for reading in readings if _is_promising(reading, screens[reading.sample]) and _is_better(reading)]


def _lean(sample: Sample) -> float:
    """By what share of detections those that miss an object to one side outnumber those that miss it to the other."""
    pairs = np.flatnonzero((sample.overlaps >= NEAR) & (sample.overlaps == sample.best[sample.detection]))
    found = sample.found_in_truth_units().take(sample.detection[pairs]).to("cxcywh")
    objects = sample.objects.take(pairs).to("cxcywh")
    offset, slack = found[:, :2] - objects[:, :2], 0.05 * objects[:, 2:]  # each (pairs, 2)
    return float(np.abs((offset > slack).sum(axis=0) - (offset < -slack).sum(axis=0)).max() / len(pairs))


def _screen(sample: Sample) -> Sample:
    """Some of the detections that could lie closer."""
    rows = np.flatnonzero(sample.best < TIGHT)
    return Sample.of(sample.truth, sample.found, rows[:: len(rows) // SCREENED + 1])


def _closer(one: Sample, other: Sample) -> Flags:
    return one.landed & (one.best > other.best + CLOSER)


def _is_promising(reading: Reading, screen: Sample) -> bool:
    return bool(_closer(reading.apply(screen), screen).sum() > 0.04 * len(screen.found))


def _is_better(reading: Reading) -> bool:
    stated, other = reading.sample, reading.outcome
    gained, lost = _closer(other, stated), _closer(stated, other)
    gains = GAINS if stated.landed.mean() <= 0.4 else GAINS[:2]  # A few boxes that land can come closer by luck.
    if not any(far_better(gained, lost, fewest, share) for fewest, share in gains):
        return False
    # Too tight for chance, even where objects stand in the same place in every image.
    return bool((other.best >= TIGHT).mean() >= 0.5) or _beats_chance(other)


def _beats_chance(sample: Sample) -> bool:
    """Large boxes lie on something in any image, so a reading must do far worse on the wrong images."""
    images = np.flatnonzero(np.bincount(sample.truth.image))
    if len(images) == 1:
        return True
    elsewhere = images[(np.searchsorted(images, sample.found.image) + len(images) // 2) % len(images)]
    moved = sample.on_images(elsewhere)
    # Where one large object fills each image, most boxes land anywhere, but still closest on their own.
    closest_at_home = sample.landed.sum() >= max(6, len(sample.found) / 2) and (sample.best > moved.best).mean() >= 0.8
    return bool(sample.landed.sum() >= 3 * moved.landed.sum() or closest_at_home)


def _quality(reading: Reading, truth_is_doubtful: bool) -> float:
    best = reading.outcome.best
    # Misreading both sides alike fits as well as reading both rightly. Objects that lie within their images
    # as stated are then the side to trust.
    weight = (1.4 if truth_is_doubtful else 0.7) if reading.of_truth else 1
    # Of the many input sizes, some change next to nothing, and may beat a plain reading by luck.
    weight *= 0.85 if isinstance(reading.remedy, str) else 1
    return round(weight * float(best[best >= CLOSE].sum()) / len(best), 6)
