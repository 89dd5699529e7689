"""What COCO matches, and its notes. LVIS has the same figures, so they are in `shared/coco.py`."""

from collections.abc import Iterator

import numpy as np

from detbench import engine
from detbench.plugin import Note, Pair
from detbench_metrics.shared import coco
from detbench_metrics.shared.coco_checks import max_detections_notes, size_notes
from detbench_metrics.shared.coco_options import CocoOptions


def task(pair: Pair, options: CocoOptions) -> engine.Task:
    crowd = pair.truth.flags("crowd")
    ignored = crowd | pair.truth.flags("difficult") if options.difficult == "ignore" else crowd
    per_class = pair.task(coco.protocol(options, pair), ignored=ignored, reusable=crowd, region=crowd)
    if not options.class_agnostic:
        return per_class
    # pycocotools gathers an image's rows class by class, and that order breaks ties.
    object_order = np.argsort(per_class.objects.label, kind="stable")
    detection_order = np.argsort(per_class.detections.label, kind="stable")
    return per_class.take(object_order, detection_order).class_agnostic()


def notes(pair: Pair, options: CocoOptions) -> Iterator[Note]:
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
