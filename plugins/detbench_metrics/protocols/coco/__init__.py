"""The COCO protocol."""

from collections.abc import Iterator

import numpy as np

from detbench import engine
from detbench.hooks.helpers import deferred
from detbench.plugin import Metric, Note, Pair, Reference, Stages, hookimpl
from detbench_metrics.shared import coco
from detbench_metrics.shared.coco_checks import check_areas, max_detections_notes, size_notes
from detbench_metrics.shared.coco_options import CocoOptions


@hookimpl
def provide_metrics() -> list[Metric]:
    stages = Stages(task=_task, summarize=coco.summarize, class_figures=coco.class_figures, notes=_notes)
    return [
        Metric(
            name="coco",
            summary="COCO AP and AR, equal to pycocotools' to the last bit.",
            options=CocoOptions,
            compute=stages.compute,
            stages=stages,
            can_ignore=True,
            check=check_areas,
            reference=Reference(
                name="pycocotools",
                compute=deferred(f"{__name__}.reference:compute_reference"),
                geometries=("box", "mask", "keypoints"),
            ),
        )
    ]


def _task(pair: Pair, options: CocoOptions) -> engine.Task:
    crowd = pair.truth.flags("crowd")
    ignored = crowd | pair.truth.flags("difficult") if options.difficult == "ignore" else crowd
    task = pair.task(coco.protocol(options, pair), ignored=ignored, reusable=crowd, region=crowd)
    if not options.class_agnostic:
        return task
    # pycocotools gathers an image's rows class by class, and that order breaks ties.
    by_class = task.take(*(np.argsort(side.label, kind="stable") for side in (task.objects, task.detections)))
    return by_class.class_agnostic()


def _notes(pair: Pair, options: CocoOptions) -> Iterator[Note]:
    options = options.for_geometry(pair.geometry)
    truth = pair.truth
    if options.difficult == "count" and (count := int((truth.flags("difficult") & ~truth.flags("crowd")).sum())):
        yield Note.of(
            "difficult-counted",
            count,
            "difficult object",
            "coco counts {count} like any other.",
            remedy="Its `difficult: ignore` leaves them out.",
            setting="metrics.coco.difficult",
        )
    yield from max_detections_notes(pair, "coco", options.limits[-1], per_class=not options.class_agnostic)
    if options.bands:
        yield from size_notes(pair, "coco")
    if {"absent", "present"} & set(truth.tags):
        dataset, metric = ("Open Images", "open-images") if "present" in truth.tags else ("LVIS", "lvis")
        cause = (
            f"This looks like {dataset} ground truth, in which each image is labelled for only some classes. "
            "coco counts detections of the others as false positives."
        )
        yield Note.of("federated-ground-truth", 1, "", cause, remedy=f"Its metric is `{metric}`.", setting="metrics")
