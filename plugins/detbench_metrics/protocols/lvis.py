"""The LVIS protocol: COCO's, on the classes for which each image is labelled."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Annotated

import numpy as np

from detbench import engine
from detbench.hooks.helpers import Flags, Floats, Ints, counted
from detbench.plugin import Dataset, Metric, MetricResult, Note, Options, Pair, Stages, Tags, about, hookimpl
from detbench_metrics.protocols.coco import metric as coco
from detbench_metrics.protocols.coco.input_checks import check_areas, max_detections_notes
from detbench_metrics.protocols.coco.options import Cap, CocoOptions
from detbench_metrics.shared.federated import image_tags, is_federated, is_tagged, no_labels_note

FREQUENCIES = {"APr": "rare", "APc": "common", "APf": "frequent"}


class LvisOptions(Options):
    max_detections: Annotated[Cap, about("The cap on the detections of one image, over all classes.")] = 300

    @property
    def coco(self) -> CocoOptions:
        return CocoOptions(max_detections=self.max_detections)


@hookimpl
def provide_metrics() -> list[Metric]:
    stages = Stages(task=_task, summarize=_summarize, class_figures=_class_figures, notes=_notes)
    summary = "LVIS federated AP, with APr, APc and APf, equal to the lvis package's to the last bit."
    return [
        Metric(
            name="lvis",
            summary=summary,
            options=LvisOptions,
            compute=stages.compute,
            stages=stages,
            check=lambda pair, options: check_areas(pair, options.coco),
            is_made_for=_is_lvis,
        )
    ]


def _is_lvis(truth: Dataset) -> bool:
    return is_federated(truth) and "present" not in truth.tags


def _task(pair: Pair, options: LvisOptions) -> engine.Task:
    truth, found = pair.truth, pair.detections
    never = np.zeros(len(truth), dtype=np.bool_)
    ignored = truth.extras.get("ignore", never).astype(np.bool_)
    objects = engine.Objects(truth.image, truth.label, truth.boxes, truth.areas(), ignored, never, never)
    # The reference loads nothing that has no area, on either side.
    objects = objects.take(np.flatnonzero(objects.area > 0))

    judged = _within_cap(found.image, pair.scores, options.max_detections)
    if is_federated(truth):
        judged &= is_tagged(
            found.image, found.label, [Tags(objects.label, objects.image), *image_tags(truth, "absent")]
        )
    detections = engine.Detections(found.image, found.label, found.boxes, pair.scores).take(np.flatnonzero(judged))
    optional = is_tagged(detections.image, detections.label, image_tags(truth, "incomplete"))
    detections = replace(detections, optional=optional).take(np.flatnonzero(detections.boxes.areas() > 0))
    return engine.Task(objects, detections, len(pair.class_names), coco.protocol(options.coco, pair.normalized))


def _within_cap(image: Ints, score: Floats, cap: int) -> Flags:
    """Whether each detection is among the best of its image."""
    within: Flags = (np.bincount(image) <= cap)[image]
    crowded = np.flatnonzero(~within)
    ranked = crowded[engine.rank_order(image[crowded], score[crowded])]
    within[ranked] = engine.places_in_runs(image[ranked]) < cap
    return within


def _summarize(curves: engine.Curves, pair: Pair, options: LvisOptions) -> MetricResult:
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
        title=f"LVIS AP, {labels}, IoU 0.50:0.95, max detections {options.max_detections} an image",
        legend=legend,
    )


def _class_figures(curves: engine.Curves, options: LvisOptions) -> dict[str, Floats]:
    return coco.class_figures(curves, options.coco)


def _notes(pair: Pair, options: LvisOptions) -> Iterator[Note]:
    truth = pair.truth
    if not is_federated(truth):
        yield no_labels_note(truth, "lvis", "use the LVIS file whose images have `neg_category_ids`")
    if count := int((truth.flags("crowd") | truth.flags("difficult")).sum()):
        message = (
            f"lvis has no rule for crowds or difficult objects, and counts {counted(count, 'such object')} as usual."
        )
        yield Note("flags-counted", count, message)
    yield from max_detections_notes(pair, "lvis", options.max_detections, per_class=False)
    yield from coco.size_notes(pair, "lvis")
