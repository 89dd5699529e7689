"""Gets COCO's rules from the `coco` metric, and fits them to the `params`."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

import msgspec
import numpy as np

from detbench.base.arrays import Flags, Floats, Ints
from detbench.base.errors import InputError
from detbench.cocoapi.records import dataset_of
from detbench.cocoapi.settings import Settings
from detbench.cocoapi.sides import Sides
from detbench.engine import Overlap, Protocol, Task
from detbench.geometry.boxes import BLOCK_PAIRS
from detbench.geometry.overlap import pairs_in_groups
from detbench.hooks.choices import Choice
from detbench.hooks.metric import Metric
from detbench.hooks.registry import registry_with
from detbench.measure.choosing import choose_metrics
from detbench.measure.geometry import pair_for
from detbench.schema.catalogs import Classes
from detbench.schema.dataset import Dataset
from detbench.schema.geometries import Geometry
from detbench.schema.pair import Pair


def coco_metric(settings: Settings) -> Choice[Metric]:
    (metric,) = choose_metrics("coco", registry_with(()))
    options = msgspec.structs.replace(metric.options, iou=settings.thresholds, class_agnostic=not settings.by_class)
    return replace(metric, options=options, geometry=Geometry(geometry=settings.geometry, sigmas=settings.sigmas))


def scored_rows(dataset: Dataset, settings: Settings) -> Dataset:
    """Those of `params.catIds`, in the order that they have in the task."""
    class_count = len(settings.class_ids)
    if dataset.label.max(initial=-1) >= class_count:
        dataset = dataset.take(np.flatnonzero(dataset.label < class_count))
    if not settings.by_class:
        dataset = dataset.take(np.argsort(dataset.label, kind="stable"))
    return replace(dataset, classes=Classes(settings.class_ids))


def task_of(sides: Sides, settings: Settings) -> Task:
    for side in (sides.truth, sides.detections):
        if side.places is None:  # Rows with places come from a file, whose reader has validated them.
            side.validate()
    truth = scored_rows(sides.truth, settings)
    detections = scored_rows(sides.detections, settings)
    if not len(truth) and not len(detections):  # Then nothing shows how many keypoints there are.
        settings = settings._replace(geometry="box", sigmas=None)
    if settings.sigmas is not None:
        _require_sigmas(truth if len(truth) else detections, settings.sigmas)
    if settings.geometry == "mask":
        truth = _with_sizes_for_polygons(truth, detections)
    metric = coco_metric(settings)
    pair = pair_for(Pair(truth, detections, truth.classes.distinct_names()), metric)
    if detections.area is not None or detections.shapes:
        pair = replace(pair, detection_area=detections.areas())
    task = _task_by(metric, pair)

    # The metric sorts its thresholds, and drops repeats.
    thresholds = np.array(task.protocol.thresholds)[np.unique(settings.thresholds, return_inverse=True)[1]]
    protocol = replace(
        task.protocol,
        thresholds=tuple(thresholds.tolist()),
        overlap=task.protocol.overlap if thresholds.min() > 0 else EveryPair(task.protocol.overlap),
        max_detections=(settings.limit,),
        size_ranges={str(number): size_range for number, size_range in enumerate(settings.size_ranges)},
    )
    if truth.tags:  # From `lvis_style`, which leaves all limits to maxDets.
        (lvis,) = choose_metrics({"lvis": {"max_detections": len(detections) + 1}}, registry_with(()))
        task = _task_by(lvis, pair)
    return task._replace(protocol=protocol)


def _task_by(metric: Choice[Metric], pair: Pair) -> Task:
    stages = metric.registered.item.stages
    assert stages is not None
    return stages.task(pair, metric.options)


def _require_sigmas(side: Dataset, sigmas: tuple[float, ...]) -> None:
    keypoints: Any = side.shapes["keypoints"]
    if (count := keypoints.values.shape[1]) != len(sigmas):
        cause = f"each annotation has {count} keypoints, but there are {len(sigmas)} sigmas."
        remedy = "Set `params.kpt_oks_sigmas` to one for each point."
        raise InputError(cause, "sigmas-needed", remedy=remedy, setting="params.kpt_oks_sigmas")


def _with_sizes_for_polygons(truth: Dataset, detections: Dataset) -> Dataset:
    """RLE has a size of its own, which pycocotools never compares with the one that is stated for the image."""
    has_polygons = np.zeros((len(truth.images), 1), dtype=np.bool_)
    for side in (truth, detections):
        masks: Any = side.shapes["mask"]
        has_polygons[side.image[~masks.is_rle]] = True
    return replace(
        truth, images=replace(truth.images, sizes=np.where(has_polygons, truth.images.known_sizes(), np.nan))
    )


@lru_cache(maxsize=8)
def protocol_of(thresholds: tuple[float, ...]) -> Protocol:
    """For matching by overlaps that are known already."""
    no_rows = Sides(dataset_of([], "box", "ground_truth"), dataset_of([], "box", "detections"))
    return task_of(no_rows, Settings("box", (), True, thresholds, ((0, 0),), 1, None)).protocol


@dataclass(frozen=True)
class EveryPair(Overlap[Any]):
    """Skips no pair for being far apart. At a threshold of 0, even those match."""

    overlap: Overlap[Any]

    def prepare(self, shapes: Any, area: Floats | None = None) -> Any:
        return self.overlap.prepare(shapes, area)

    def between(
        self, detections: Any, detection_rows: Ints, objects: Any, object_rows: Ints, region: Flags | None
    ) -> Floats:
        return self.overlap.between(detections, detection_rows, objects, object_rows, region)

    def candidates(
        self,
        detections: Any,
        detection_group: Ints,
        objects: Any,
        object_group: Ints,
        region: Flags,
        min_overlap: float,
    ) -> Iterator[tuple[Ints, Ints]]:
        return pairs_in_groups(detection_group, object_group, BLOCK_PAIRS)
