"""Counts what a dataset holds."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from detbench.api.inspect import SIZE_RANGES, Inspection
from detbench.base.arrays import Ints
from detbench.check.findings import find_faults
from detbench.read.image_sizes import with_header_sizes
from detbench.schema.catalogs import id_order
from detbench.schema.dataset import Dataset
from detbench.schema.geometries import IN_WORDS

SMALL = 32**2
LARGE = 96**2


def survey(splits: Sequence[Dataset]) -> Inspection:
    """Totals over the splits of one dataset. A dataset without splits is a list of one."""
    splits = [replace(dataset, images=with_header_sizes(dataset.images)) for dataset in splits]
    sizes = list(map(_size_ranges, splits))
    per_class: dict[str, Counter[str]] = defaultdict(Counter)
    for dataset, size in zip(splits, sizes, strict=True):
        for name, class_counts in _per_class(dataset, size).items():
            per_class[name].update(class_counts)

    split_counts = list(map(_counts, splits))
    totals = Counter[str]()
    for counts in split_counts:
        totals.update(counts)
    totals["classes"] = len(per_class)  # The splits share their classes.
    totals["classes_without_boxes"] = sum(not counts["boxes"] for counts in per_class.values())

    size_counts = np.bincount(np.concatenate(sizes), minlength=len(SIZE_RANGES)).tolist()
    origin = splits[0].origin
    source = origin.stated() if origin.has_reader else {}
    if len(splits) > 1:
        del source["split"]
    scores = [dataset.score for dataset in splits if dataset.score is not None]
    # A split without boxes cannot show which kind it is.
    is_detections = bool(scores) and not any(len(dataset) and dataset.score is None for dataset in splits)
    findings = list(find_faults(splits))
    notes = dict.fromkeys(note for dataset in splits for note in dataset.notes)
    return Inspection(
        source=source,
        kind="detections" if is_detections else "ground_truth",
        counts=dict(totals),
        size_bands=dict(zip(SIZE_RANGES, size_counts, strict=True)),
        boxes_per_image=_spread(np.concatenate(list(map(_boxes_per_image, splits)))),
        scores=_spread(np.concatenate(scores)) if scores else None,
        per_class={name: dict(counts) for name, counts in per_class.items()},
        findings=findings,
        notes=[note for note in notes if note.code not in {finding.code for finding in findings}],
        splits={
            dataset.origin.split: counts
            for dataset, counts in zip(splits, split_counts, strict=True)
            if dataset.origin.split is not None
        },
    )


def _boxes_per_image(dataset: Dataset) -> Ints:
    return np.bincount(dataset.image, minlength=len(dataset.images))


def _counts(dataset: Dataset) -> dict[str, int]:
    counts = {
        "images": len(dataset.images),
        "images_without_boxes": int((_boxes_per_image(dataset) == 0).sum()),
        "images_of_unknown_size": int(np.isnan(dataset.images.known_sizes()[:, 0]).sum()),
        "classes": len(dataset.classes),
        "classes_without_boxes": len(dataset.classes) - len(np.unique(dataset.label)),
        "boxes": len(dataset),
    }
    if dataset.score is None:
        counts |= {name: int(dataset.flags(name).sum()) for name in ("crowd", "difficult")}
    for shape in sorted(dataset.held_shapes() & set(dataset.shapes)):
        counts[IN_WORDS[shape]] = int((~dataset.shapes[shape].missing()).sum())
    return {**counts, **dataset.unread}


def _size_ranges(dataset: Dataset) -> Ints:
    """Each box's position in SIZE_RANGES. As under the coco metric, an object's stored area goes before its box's."""
    area = dataset.boxes.areas()
    if dataset.boxes.normalized:
        area = dataset.boxes.in_units(False, dataset.images.known_sizes()[dataset.image]).areas()
    if dataset.area is not None and dataset.score is None:
        area = np.where(np.isnan(dataset.area), area, dataset.area)
    return np.select([area < SMALL, area <= LARGE, area > LARGE], [0, 1, 2], 3).astype(np.int64)


def _spread(values: NDArray[Any]) -> dict[str, float] | None:
    if not len(values):
        return None
    middle = {"median": float(np.median(values)), "mean": float(values.mean())}
    return {"min": values.min().item(), **middle, "max": values.max().item()}


def _per_class(dataset: Dataset, size: Ints) -> dict[str, dict[str, int]]:
    """In id order, or else in name order."""
    classes = dataset.classes
    by_size = np.bincount(dataset.label * len(SIZE_RANGES) + size, minlength=len(classes) * len(SIZE_RANGES))
    by_size = by_size.reshape(len(classes), len(SIZE_RANGES))
    label_of_pair = np.unique(dataset.image * len(classes) + dataset.label) % max(len(classes), 1)
    table = np.column_stack([by_size.sum(axis=1), np.bincount(label_of_pair, minlength=len(classes)), by_size]).tolist()

    names = classes.distinct_names()
    columns = ("boxes", "images", *SIZE_RANGES)
    return {names[label]: dict(zip(columns, table[label], strict=True)) for label in id_order(classes.ids or names)}
