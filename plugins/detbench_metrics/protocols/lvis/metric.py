"""Which objects and detections LVIS scores, and its figures."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from detbench import engine
from detbench.hooks.helpers import Floats
from detbench.plugin import Dataset, MetricResult, Note, Pair, Tags
from detbench_metrics.protocols.lvis import LvisOptions
from detbench_metrics.shared import coco
from detbench_metrics.shared.coco_checks import check_areas, max_detections_notes, size_notes
from detbench_metrics.shared.federated import as_federated, image_tags, is_federated, is_tagged, no_labels_note

FREQUENCIES = {"APr": "rare", "APc": "common", "APf": "frequent"}


def is_lvis(truth: Dataset) -> bool:
    return is_federated(truth) and "present" not in truth.tags


def check(pair: Pair, options: LvisOptions) -> None:
    check_areas(pair, options.coco)


def survey(pair: Pair, options: LvisOptions) -> bool:
    return is_federated(pair.truth)


def expand(pair: Pair, options: LvisOptions, is_share_federated: Sequence[bool]) -> tuple[Pair, list[Note]]:
    return as_federated(pair) if any(is_share_federated) else pair, []


def task(pair: Pair, options: LvisOptions) -> engine.Task:
    truth = pair.truth
    every_row = pair.task(coco.protocol(options.coco, pair), ignored=truth.flags("ignore"))
    # The reference loads nothing that has no area, on either side.
    task = every_row.take(objects=np.flatnonzero(every_row.objects.area > 0))

    is_scored = engine.top_of_each(task.detections.image, task.detections.score, options.max_detections)
    if is_federated(truth):
        verified = [Tags(task.objects.label, task.objects.image), *image_tags(truth, "absent")]
        is_scored &= is_tagged(task.detections, verified)
    detections = task.detections.take(np.flatnonzero(is_scored))
    optional = is_tagged(detections, image_tags(truth, "incomplete"))
    if detections.optional is not None:
        optional |= detections.optional
    area = detections.areas()
    return task._replace(detections=replace(detections, optional=optional, area=area).take(np.flatnonzero(area > 0)))


def summarize(curves: engine.Curves, pair: Pair, options: LvisOptions) -> MetricResult:
    result = coco.summarize(curves, pair, options.coco)
    precision = result.curves["precision"].y[0]  # (thresholds, classes, recalls)
    summary = {name: value for name, value in result.summary.items() if name.startswith("AP")}
    legend = dict(result.legend)
    for name, frequency in FREQUENCIES.items():
        tags = pair.truth.tags.get(frequency)
        members = np.unique(tags.label) if tags else np.empty(0, dtype=np.int64)
        summary[name], _ = coco.means(precision[:, members], curves.objects[0, members] > 0)
        legend[name] = legend["AP"].replace("all sizes", f"{frequency} classes")
    labels = "federated" if is_federated(pair.truth) else "no verified labels"
    return replace(
        result,
        summary=summary | dict(result.summary),
        settings={"max_detections": options.max_detections},
        title=f"LVIS AP, {labels}, {pair.overlap_name()} 0.50:0.95, max detections {options.max_detections} an image",
        legend=legend,
    )


def class_figures(curves: engine.Curves, options: LvisOptions) -> dict[str, Floats]:
    return coco.class_figures(curves, options.coco)


def notes(pair: Pair, options: LvisOptions) -> Iterator[Note]:
    truth = pair.truth
    if not is_federated(truth):
        yield no_labels_note(truth, "lvis", "Use the LVIS file whose images have `neg_category_ids`.")
    if count := int((truth.flags("crowd") | truth.flags("difficult")).sum()):
        cause = "lvis has no rule for crowds or difficult objects, and counts {count} as usual."
        yield Note.of("flags-counted", count, "such object", cause)
    yield from max_detections_notes(pair, "lvis", options.max_detections, per_class=False)
    yield from size_notes(pair, "lvis")
