"""What the COCO protocol in particular needs of its input."""

from collections.abc import Iterator

import numpy as np

from detbench.hooks.helpers import Flags, Floats, Ints, counted, examples
from detbench.plugin import Dataset, MisreadError, Note, Pair
from detbench_metrics.shared.coco_options import CocoOptions

EDGE_PIXELS = 2  # Masks and inclusive corners reach this much beyond a box.
PLACEHOLDER_AREA = 1  # Converters write 0, 1 or a fraction of the image where they know no area.
LEAST_SHARE_MOVED = 0.05


def check_areas(pair: Pair, options: CocoOptions) -> None:
    """Stored areas decide the size ranges, and OKS. A shape is smaller than its box, but neither larger nor empty."""
    truth = pair.truth
    if truth.area is None or pair.normalized or truth.origin.options.area == "stored":
        return
    _, _, width, height = truth.boxes.corner_and_size()
    too_large = truth.area > 1.1 * (width + EDGE_PIXELS) * (height + EDGE_PIXELS)
    if pair.geometry == "keypoints":
        _check_oks_areas(pair, truth.area, too_large)
        return
    impossible = np.flatnonzero(too_large | (truth.area <= PLACEHOLDER_AREA))
    shape_area = pair.shapes(truth).take(impossible).areas()
    moved = impossible[_size_range(truth.area[impossible], options) != _size_range(shape_area, options)]
    if len(moved) < max(1, LEAST_SHARE_MOVED * len(truth)):
        return
    row = int(moved[0])
    cause = (
        f"the stored area is {truth.area[row]:g}, which no shape in a box of {width[row]:g} x {height[row]:g} has. "
        f"Such areas put {len(moved):,} of {counted(len(truth), 'object')} in another size range."
    )
    measured, noun = ("box", "boxes") if pair.geometry == "box" else ("shape", "shapes")
    remedy = f"Leave `area` out to use the areas of the {noun}, or pass `checks=False`."
    setting = ""
    if truth.origin.has_reader:
        use_measured = truth.origin.setting("area", measured)
        remedy = f"Set {use_measured} to use the areas of the {noun}, or `stored` to do as pycocotools does."
        setting = truth.origin.config_key("area")
    raise MisreadError(cause, "impossible-areas", place=truth.place(row), remedy=remedy, setting=setting)


def _check_oks_areas(pair: Pair, area: Floats, too_large: Flags) -> None:
    truth = pair.truth
    if pair.options.oks_area == "box":
        return
    counts = ~truth.flags("crowd") & ~pair.ignored_objects()
    is_placeholder = (area <= PLACEHOLDER_AREA) & (truth.boxes.areas() > EDGE_PIXELS**2)
    # A body is larger than the box around its keypoints.
    impossible = np.flatnonzero(counts & (is_placeholder | (too_large & (not truth.boxes_derived))))
    if len(impossible) < max(1, LEAST_SHARE_MOVED * counts.sum()):
        return
    row = int(impossible[0])
    cause = (
        f"the stored area is {area[row]:g}, which does not fit the object's box. OKS measures distances against "
        f"that area, and {len(impossible):,} of {counted(int(counts.sum()), 'object')} have such a one."
    )
    as_stored = f"set {truth.origin.setting('area', 'stored')}" if truth.origin.has_reader else "pass `checks=False`"
    remedy = f"Give the metric `oks_area: box` to take the scale from the boxes, or {as_stored} to use these areas."
    raise MisreadError(cause, "impossible-areas", place=truth.place(row), remedy=remedy, setting="oks_area")


def _size_range(area: Floats, options: CocoOptions) -> Ints:
    limits = sorted({limit for size_range in options.bands.values() for limit in size_range} - {0})
    return np.searchsorted(limits, area)


def max_detections_notes(pair: Pair, metric: str, limit: int, per_class: bool) -> Iterator[Note]:
    """Where more objects than `max_detections` share one limit, even a perfect detector misses some."""
    crowded_images = np.bincount(pair.truth.image, minlength=len(pair.truth.images)) > limit
    if not crowded_images.any():
        return
    class_count = len(pair.class_names) if per_class else 1

    def groups_over_limit(side: Dataset) -> Ints:
        rows = np.flatnonzero(crowded_images[side.image] & ~side.flags("crowd"))
        groups, sizes = np.unique(side.image[rows] * class_count + side.label[rows] % class_count, return_counts=True)
        return groups[sizes > limit]

    groups = np.intersect1d(groups_over_limit(pair.truth), groups_over_limit(pair.detections))
    if images := np.unique(groups // class_count).tolist():
        yield Note.of(
            "cut-by-max-detections",
            len(images),
            "image",
            f"On {{count}} ({examples(pair.truth.images.keys[image] for image in images)}), there are more than "
            f"{limit:,} objects{' of one class' if per_class else ''}, and {metric} keeps only that many detections.",
            remedy="To count them all, raise its `max_detections`.",
            setting=f"metrics.{metric}.max_detections",
        )


def size_notes(pair: Pair, metric: str) -> Iterator[Note]:
    if pair.normalized:
        origin = pair.truth.origin
        cause = f"Boxes are fractions of images of unknown size, so {metric}'s size ranges are undefined."
        remedy = f"Set {origin.setting('images')} to the folder of images." if origin.has_reader else ""
        yield Note.of("no-image-sizes", 1, "", cause, remedy=remedy, setting=remedy and origin.config_key("images"))
