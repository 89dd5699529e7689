"""Computes the Open Images figures."""

from dataclasses import replace

import numpy as np

from detbench import engine
from detbench.hooks.helpers import Flags
from detbench.plugin import Curve, MetricResult, Note, Pair, Tags
from detbench_metrics.protocols.coco.metric import RECALLS
from detbench_metrics.protocols.open_images.hierarchy import Labelling, expand
from detbench_metrics.protocols.open_images.options import OpenImagesOptions
from detbench_metrics.shared.federated import image_tags, is_federated, is_tagged, no_labels_note

LOWEST_SCORE = -10  # The reference drops detections at or below it.
MOST_DETECTIONS = 10_000  # of one image and class


def compute(pair: Pair, options: OpenImagesOptions) -> MetricResult:
    truth, group = pair.truth, pair.truth.flags("crowd")
    objects = engine.Objects(truth.image, truth.label, truth.boxes, truth.areas(), group, reusable=group, region=group)
    labelling = Labelling(pair.class_names, objects, image_tags(truth, "present"), image_tags(truth, "absent"))
    notes: list[Note] = []
    if options.hierarchy:
        labelling, notes = expand(labelling, pair, options.hierarchy)
    if not is_federated(truth):
        remedy = f"read it as Open Images CSV, with {truth.origin.setting('labels')} set to the image-level labels"
        notes.append(no_labels_note(truth, "open-images", remedy))

    names, detections = labelling.class_names, _judged(pair, labelling)
    curves = _curves(labelling.objects, detections, len(names), options)
    average, to_find = curves.area()[0, 0], curves.objects[0]
    detected = np.bincount(detections.label, minlength=len(names))
    title = [
        "Open Images all-point AP",
        f"IoU >= {options.iou:g}",
        "verified labels" if is_federated(truth) else "no verified labels",
        "groups counted" if options.group_weight else "groups ignored",
        "with hierarchy" if options.hierarchy else "no hierarchy",
    ]
    return MetricResult(
        summary={"mAP": average[to_find > 0].mean() if to_find.any() else None},
        per_class={name: {"AP": value} for name, value in zip(names, average.tolist(), strict=True)},
        title=", ".join(title),
        counts={
            name: {"objects": own, "detections": theirs}
            for name, own, theirs in zip(names, to_find.tolist(), detected.tolist(), strict=True)
        },
        curves={"precision": Curve("recall", RECALLS, curves.precision_at(RECALLS)[0, 0], {"class": names})},
        notes=notes,
    )


def _judged(pair: Pair, labelling: Labelling) -> engine.Detections:
    found, objects = pair.detections, labelling.objects
    _, _, width, height = found.boxes.corner_and_size()
    judged = (width > 0) & (height > 0) & (pair.scores > LOWEST_SCORE)
    if is_federated(pair.truth):
        verified = [Tags(objects.label, objects.image), *labelling.present, *labelling.absent]
        judged &= is_tagged(found.image, found.label, verified)
    return engine.Detections(found.image, found.label, found.boxes, pair.scores).take(np.flatnonzero(judged))


def _curves(
    objects: engine.Objects, detections: engine.Detections, class_count: int, options: OpenImagesOptions
) -> engine.Curves:
    """Detections try the single objects first, and those that get none then try the groups."""
    protocol = engine.Protocol(
        thresholds=(options.iou,),
        overlap=engine.BoxOverlap("corners"),
        choice="best-overall",
        equal_overlaps="first",
        equal_scores="row",
    )
    may_pass_cap = np.bincount(detections.image).max(initial=0) > MOST_DETECTIONS  # A cap costs a sort.
    capped = replace(protocol, caps=(MOST_DETECTIONS,) if may_pass_cap else ())
    singles, groups = (objects.take(np.flatnonzero(own)) for own in (~objects.region, objects.region))
    matching = engine.compute_matching(singles, detections, class_count, capped)
    hit, beside_group = (
        matching.verdicts().hit,
        is_tagged(detections.image, detections.label, [Tags(groups.label, groups.image)]),
    )

    left = np.flatnonzero(~hit & beside_group[matching.row])
    unplaced, inside = detections.take(matching.row[left]), np.zeros_like(hit)
    inside[left], best = _in_groups(groups, unplaced, class_count, protocol)
    if options.group_weight:
        hit[left] = best & (unplaced.score > 0)  # The reference takes a score of 0 for a group that nothing hit.
    to_find = matching.objects[0] + options.group_weight * np.bincount(groups.label, minlength=class_count)
    counted = hit | ~inside
    return engine.curves_of(matching.label[counted], hit[counted], to_find)


def _in_groups(
    groups: engine.Objects, detections: engine.Detections, class_count: int, protocol: engine.Protocol
) -> tuple[Flags, Flags]:
    """Whether each detection lies in a group, and whether it is the most confident one there."""
    matching = engine.compute_matching(groups, detections, class_count, protocol)
    group = matching.verdicts().object
    rows, group = matching.row[group >= 0], group[group >= 0]
    inside, best = np.zeros((2, len(detections.label)), dtype=np.bool_)
    inside[rows] = True
    best[rows[np.unique(group, return_index=True)[1]]] = True
    return inside, best
