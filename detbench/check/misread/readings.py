"""The other ways in which a sample's boxes could be read."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import product

import numpy as np

from detbench.base.arrays import Floats
from detbench.check.misread.boxes import beyond_fractions
from detbench.check.misread.sample import Sample
from detbench.schema.dataset import Dataset
from detbench.schema.shapes.boxes import BOX_FORMATS, Boxes, BoxFormat

INPUT_SHAPES = [
    *((side, side) for side in (*range(96, 673, 32), 300, 768, 800, 896, 960, 1024, 1280, 1536)),
    *((512, 288), (640, 352), (640, 384), (640, 480), (640, 512), (960, 544), (1024, 576), (1280, 720), (1280, 736)),
    (1333, 800),
]
RESIZINGS = ("stretched", "letterboxed", "scaled", "letterboxed with the least padding")
STRIDE = 32
SCALE_SLACK = 0.15  # in the logarithm of a factor
MOST_VOTES = 300
FORMAT_IN_WORDS = {
    "xyxy": "corners (xyxy)",
    "xywh": "a corner and a size (xywh)",
    "cxcywh": "a centre and a size (cxcywh)",
    "yxyx": "corners with y first (yxyx)",
}
Settings = dict[str, object]


@dataclass(frozen=True, eq=False, repr=False)
class Reading:
    sample: Sample
    apply: Callable[[Sample], Sample]
    manner: str  # opens a sentence
    remedy: str | Settings
    code: str
    of_truth: bool = False

    @cached_property
    def outcome(self) -> Sample:
        return self.apply(self.sample)


def _layouts(boxes: Boxes) -> Iterator[tuple[BoxFormat, bool, Settings, str]]:
    """Each format and unit that the numbers could have, with the settings that say so and the same in words."""
    units = [False] if beyond_fractions(boxes.values) else [boxes.normalized, not boxes.normalized]
    for normalized, box_format in product(units, dict.fromkeys((boxes.format, *BOX_FORMATS))):
        settings: Settings = {}
        words = []
        if box_format != boxes.format:
            settings["box_format"] = box_format
            words.append(f"as {FORMAT_IN_WORDS[box_format]}")
        if normalized != boxes.normalized:
            settings["normalized"] = normalized
            words.append("in fractions of the image" if normalized else "in pixels")
        yield box_format, normalized, settings, " ".join(words)


def _code(settings: Settings) -> str:
    return "misread-box-format" if "box_format" in settings else "misread-units"


def of_detections(sample: Sample) -> Iterator[Reading]:
    def apply(box_format: BoxFormat, normalized: bool, own: Sample) -> Sample:
        return own.with_boxes(Boxes(own.found.boxes.values, box_format, normalized))

    for box_format, normalized, settings, words in _layouts(sample.found.boxes):
        if settings:
            yield Reading(sample, partial(apply, box_format, normalized), f"Read {words}", settings, _code(settings))


def of_truth(sample: Sample) -> Iterator[Reading]:
    def apply(box_format: BoxFormat, normalized: bool, own: Sample) -> Sample:
        return replace(own, objects=Boxes(own.objects.values, box_format, normalized))

    for box_format, normalized, settings, words in _layouts(sample.objects):
        if settings:
            manner = f"With the ground truth read {words}"
            yield Reading(sample, partial(apply, box_format, normalized), manner, settings, _code(settings), True)


def with_score_moved(truth: Dataset, detections: Dataset) -> Iterator[Reading]:
    """For formats with a `score_column` option. The other column ranks other detections first."""
    stated = getattr(detections.origin.format_options, "score_column", None)
    if stated not in ("second", "last"):
        return
    column = "second" if stated == "last" else "last"
    ranked = Sample.most_confident(truth, detections, detections.boxes.values[:, 0 if column == "second" else 3])

    def moved(own: Sample) -> Floats:
        values, score = own.found.boxes.values, np.asarray(own.found.score)
        return np.column_stack((values[:, 1:], score) if column == "second" else (score, values[:, :3]))

    def apply(box_format: BoxFormat, normalized: bool, own: Sample) -> Sample:
        return own.with_boxes(Boxes(moved(own), box_format, normalized))

    for box_format, normalized, settings, words in _layouts(replace(ranked.found.boxes, values=moved(ranked))):
        manner = f"Read {words} with the score in the {column} column".replace("  ", " ")
        remedy = {"score_column": column, **settings}
        yield Reading(ranked, partial(apply, box_format, normalized), manner, remedy, "misread-score-column")


def at_input_size(sample: Sample, slightly: bool) -> Iterator[Reading]:
    """Boxes that were never mapped back from the input that the network saw, perhaps in its own format too.

    With `slightly`, only inputs of about the images' own size are tried.
    """
    stated = sample.found.boxes
    sides = sample.found.images.known_sizes()[sample.found.image].max(axis=1)
    if np.isnan(sides).all():
        return
    known = np.sort(sides[~np.isnan(sides)])
    low, high = 0.85 * known[len(known) // 10], 1.15 * known[len(known) * 9 // 10]
    shapes = [shape for shape in INPUT_SHAPES if not slightly or low <= max(shape) <= high]
    remedy = "They seem to be left at the network's input size: map them back to the original images"
    for box_format in dict.fromkeys([stated.format] if slightly else [stated.format, "xyxy", "cxcywh"]):
        corners = Boxes(stated.values, box_format).to("xyxy").reshape(-1, 2, 2)
        if (corners[:, 1] < corners[:, 0]).mean() > 0.2:
            continue
        extent = np.sort(corners.max(axis=(1, 2)))[len(corners) * 9 // 10]
        plausible = [shape for shape in shapes if 0.5 <= extent / max(shape) <= 1.1]
        for shape, resizing in product([(1, 1)] if stated.normalized else plausible, RESIZINGS):
            manner = f"Mapped back from images {resizing}"
            manner += "" if stated.normalized else f" to {shape[0]} x {shape[1]}"
            manner += "" if box_format == stated.format else f" and read as {FORMAT_IN_WORDS[box_format]}"
            apply = partial(_mapped_back, box_format, np.array(shape), resizing)
            yield Reading(sample, apply, manner, remedy, "misread-input-size")


def _mapped_back(box_format: BoxFormat, shape: Floats, resizing: str, sample: Sample) -> Sample:
    sizes = sample.found.images.known_sizes()[sample.found.image]  # (detections, 2)
    scale = shape / sizes
    if resizing != "stretched":
        scale = scale.min(axis=1, keepdims=True)
    spare = np.round(shape - sizes * scale, 6)
    padding = 0 * spare if resizing == "scaled" else spare / 2 if resizing == "letterboxed" else spare % STRIDE / 2
    corners = Boxes(sample.found.boxes.values, box_format).to("xyxy").reshape(-1, 2, 2)
    return sample.with_boxes(Boxes(((corners - padding[:, None]) / scale[:, None]).reshape(-1, 4), "xyxy"))


def at_one_scale(sample: Sample) -> Iterator[Reading]:
    """Boxes on copies of the images that all have one other size, such as the originals of resized images.

    A detection and its object then differ by the same factors in their centres as in their sizes.
    """
    found = sample.found_in_truth_units().take(sample.detection).to("cxcywh")
    with np.errstate(divide="ignore", invalid="ignore"):
        log_ratio = np.log(found / sample.objects.to("cxcywh"))  # (pairs, 4)
        consistent = (np.abs(log_ratio[:, :2] - log_ratio[:, 2:]) < SCALE_SLACK).all(axis=1)
    factors = log_ratio[consistent, :2][:MOST_VOTES]  # (votes, 2)
    if not len(factors):
        return
    agree = (np.abs(factors[:, None] - factors) < SCALE_SLACK / 2).all(axis=2)  # (votes, votes)
    scale = np.exp(np.median(factors[agree[agree.sum(axis=1).argmax()]], axis=0))
    if np.abs(np.log(scale)).max() < SCALE_SLACK:  # So small a scale can stand in for any steady offset.
        return

    def apply(sample: Sample) -> Sample:
        boxes = sample.found.boxes
        return sample.with_boxes(Boxes(boxes.to("xyxy") / np.tile(scale, 2), "xyxy", boxes.normalized))

    manner = f"With x divided by {scale[0]:.3g} and y by {scale[1]:.3g}"
    remedy = "They seem to be on images of another size than those that were labelled: scale them to that size"
    yield Reading(sample, apply, manner, remedy, "misread-input-size")


def of_frames(sample: Sample) -> Iterator[Reading]:
    """The two sides may not see an image alike: its size is stated the wrong way round, or one side has it turned."""
    if sample.truth.images.sizes is None:
        return
    if sample.found.boxes.normalized != sample.objects.normalized:
        remedy = (
            f"Correct the stated sizes, or set {sample.truth.origin.setting('images')} to the folder of images. If the "
            "sizes are the files' own, check their EXIF orientation"
        )
        manner = "With each image's width and height exchanged"
        yield Reading(sample, _with_sizes_swapped, manner, remedy, "misread-image-sizes")
    remedy = (
        "One side follows the photos' EXIF orientation and the other does not. Apply the orientation to the images, "
        "or remove it, so that they look as they did when they were labelled; then run the detector again"
    )
    for degrees, swapped in ((90, False), (90, True), (180, False), (270, False), (270, True)):
        apply = partial(_turned, degrees, swapped)
        yield Reading(sample, apply, f"With the images turned by {degrees} degrees", remedy, "misread-orientation")


def _with_sizes_swapped(sample: Sample) -> Sample:
    return replace(sample, truth=with_sizes_swapped(sample.truth))


def with_sizes_swapped(dataset: Dataset) -> Dataset:
    return replace(dataset, images=replace(dataset.images, sizes=dataset.images.known_sizes()[:, ::-1]))


def _turned(degrees: int, swapped: bool, sample: Sample) -> Sample:
    """The known size is that of either side's view. With `swapped` it is the labeller's, and not the detector's."""
    sizes = sample.truth.images.known_sizes()[sample.found.image]  # (detections, 2)
    detector_saw = sizes[:, ::-1] if swapped else sizes
    labeller_saw = detector_saw if degrees == 180 else detector_saw[:, ::-1]
    left, top, right, bottom = sample.found.boxes.in_units(True, detector_saw).corners()
    for _ in range(degrees // 90):
        left, top, right, bottom = 1 - bottom, left, 1 - top, right
    turned = Boxes(np.column_stack((left, top, right, bottom)), "xyxy", normalized=True)
    return sample.with_boxes(turned.in_units(sample.objects.normalized, labeller_saw))
