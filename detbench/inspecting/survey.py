"""Counts what a dataset holds."""

from collections import Counter
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from detbench.converting.joining import joined, require_standalone
from detbench.converting.sources import files_of, read_source, read_stated, split_source
from detbench.inspecting import BANDS, Inspection
from detbench.inspecting.findings import find_faults
from detbench.reading.image_files import with_header_sizes
from detbench.reading.source import Progress
from detbench.registry import Registry
from detbench.schema.arrays import Ints
from detbench.schema.catalog import id_order
from detbench.schema.dataset import Dataset

SMALL, LARGE = 32**2, 96**2


def read_and_survey(
    source: object, registry: Registry, checks: bool, progress: Progress | None = None
) -> tuple[Inspection, list[str | Path | None]]:
    """Also returns the files that were read."""
    stated, stated_truth = split_source(source)
    dataset = read_source(stated, stated_truth is not None, registry, progress)
    inputs = [*files_of(dataset), *registry.plugin_files]
    if stated_truth is not None:
        truth = read_stated(stated_truth, "source.ground_truth", "ground_truth", registry, progress)
        inputs += files_of(truth)
        dataset = joined(dataset, truth, checks, take_classes=False, drop=True)
    require_standalone(dataset)
    return survey(replace(dataset, notes=(*registry.failures, *dataset.notes))), inputs


def survey(dataset: Dataset) -> Inspection:
    dataset = replace(dataset, images=with_header_sizes(dataset.images))
    per_image = np.bincount(dataset.image, minlength=len(dataset.images))
    band = _size_bands(dataset)
    counts = {
        "images": len(dataset.images),
        "images_without_boxes": int((per_image == 0).sum()),
        "images_of_unknown_size": int(np.isnan(dataset.images.known_sizes()[:, 0]).sum()),
        "classes": len(dataset.classes),
        "classes_without_boxes": len(dataset.classes) - len(np.unique(dataset.label)),
        "boxes": len(dataset),
    }
    if dataset.score is None:
        counts |= {name: int(dataset.flags(name).sum()) for name in ("crowd", "difficult")}
    findings = list(find_faults(dataset))
    return Inspection(
        source=dataset.origin.stated() if dataset.origin.path else {},
        kind="ground_truth" if dataset.score is None else "detections",
        counts={**counts, **dataset.unread},
        size_bands=dict(zip(BANDS, np.bincount(band, minlength=len(BANDS)).tolist(), strict=True)),
        boxes_per_image=_spread(per_image),
        scores=None if dataset.score is None else _spread(dataset.score),
        per_class=_per_class(dataset, band),
        findings=findings,
        notes=[note for note in dataset.notes if note.code not in {finding.code for finding in findings}],
    )


def _size_bands(dataset: Dataset) -> Ints:
    """Each box's position in BANDS. As under the coco metric, an object's stored area goes before its box's."""
    area = dataset.boxes.areas()
    if dataset.boxes.normalized:
        area = dataset.boxes.in_units(False, dataset.images.known_sizes()[dataset.image]).areas()
    if dataset.area is not None and dataset.score is None:
        area = np.where(np.isnan(dataset.area), area, dataset.area)
    return np.select([area < SMALL, area <= LARGE, area > LARGE], [0, 1, 2], 3).astype(np.int64)


def _spread(values: NDArray[Any]) -> dict[str, float] | None:
    if not len(values):
        return None
    low, high = values.min().item(), values.max().item()
    return {"min": low, "median": float(np.median(values)), "mean": float(values.mean()), "max": high}


def _per_class(dataset: Dataset, band: Ints) -> dict[str, dict[str, int]]:
    """In id order, or else in name order."""
    classes = dataset.classes
    by_band = np.bincount(dataset.label * len(BANDS) + band, minlength=len(classes) * len(BANDS))
    by_band = by_band.reshape(len(classes), len(BANDS))
    label_of_pair = np.unique(dataset.image * len(classes) + dataset.label) % max(len(classes), 1)
    table = np.column_stack([by_band.sum(axis=1), np.bincount(label_of_pair, minlength=len(classes)), by_band]).tolist()

    names, ids = list(map(str, classes.keys)), classes.ids or range(len(classes))
    uses = Counter(names)
    return {
        names[at] if uses[names[at]] == 1 else f"{names[at]} ({ids[at]})": dict(
            zip(("boxes", "images", *BANDS), table[at], strict=True)
        )
        for at in id_order(classes.ids or names)
    }
