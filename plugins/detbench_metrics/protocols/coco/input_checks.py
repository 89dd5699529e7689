"""What the COCO protocol in particular needs of its input."""

from collections.abc import Iterator

import numpy as np

from detbench.hooks.helpers import Floats, Ints, counted, examples
from detbench.plugin import Dataset, MisreadError, Note, Pair
from detbench_metrics.protocols.coco.options import CocoOptions

EDGE_PIXELS = 2  # Masks and inclusive corners reach this much beyond a box.
PLACEHOLDER_AREA = 1  # Converters write 0, 1 or a fraction of the image where they know no area.
LEAST_SHARE_MOVED = 0.05


def check_areas(pair: Pair, options: CocoOptions) -> None:
    """Stored areas decide the size ranges. A shape is smaller than its box, but neither larger nor empty."""
    truth = pair.truth
    if truth.area is None or pair.normalized or truth.origin.options.area == "stored":
        return
    _, _, width, height = truth.boxes.corner_and_size()
    too_large = truth.area > 1.1 * (width + EDGE_PIXELS) * (height + EDGE_PIXELS)
    impossible = np.flatnonzero(too_large | (truth.area <= PLACEHOLDER_AREA))
    box_area = width[impossible] * height[impossible]
    moved = impossible[_size_range(truth.area[impossible], options) != _size_range(box_area, options)]
    if len(moved) < max(1, LEAST_SHARE_MOVED * len(truth)):
        return
    origin, row = truth.origin, int(moved[0])
    remedy = "Leave `area` out to use the boxes' own areas, or pass `checks=False`"
    if origin.path:
        remedy = (
            f"Set {origin.setting('area', 'box')} to use the boxes' own areas, or `stored` to do as pycocotools does"
        )
    raise MisreadError(
        f"{truth.place(row)}: the stored area is {truth.area[row]:g}, which no shape in a box of {width[row]:g} x "
        f"{height[row]:g} has. Such areas put {len(moved):,} of {counted(len(truth), 'object')} in another size range. "
        f"{remedy}.",
        code="impossible-areas",
    )


def _size_range(area: Floats, options: CocoOptions) -> Ints:
    limits = sorted({limit for size_range in options.size_bands.values() for limit in size_range} - {0})
    return np.searchsorted(limits, area)


def max_detections_notes(pair: Pair, metric: str, limit: int, per_class: bool) -> Iterator[Note]:
    """Where more objects than `max_detections` share one limit, even a perfect detector misses some."""
    truth, detections = pair.truth, pair.detections
    crowded_images = np.bincount(truth.image, minlength=len(truth.images)) > limit
    if not crowded_images.any():
        return
    class_count = len(pair.class_names) if per_class else 1

    def groups_over_limit(side: Dataset) -> Ints:
        rows = np.flatnonzero(crowded_images[side.image] & ~side.flags("crowd"))
        groups, sizes = np.unique(side.image[rows] * class_count + side.label[rows] % class_count, return_counts=True)
        return groups[sizes > limit]

    images = np.unique(np.intersect1d(groups_over_limit(truth), groups_over_limit(detections)) // class_count).tolist()
    if images:
        message = (
            f"On {counted(len(images), 'image')} ({examples(truth.images.keys[image] for image in images)}), there are "
            f"more than {limit:,} objects{' of one class' if per_class else ''}, and {metric} keeps only that many "
            f"detections. To count them all, raise its `max_detections`."
        )
        yield Note("cut-by-max-detections", len(images), message)
