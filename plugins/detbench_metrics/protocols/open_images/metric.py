"""Computes the Open Images figures. Detections try the single objects first, and the unmatched then try the groups."""

from dataclasses import replace

import numpy as np

from detbench import engine
from detbench.hooks.helpers import Flags
from detbench.plugin import MetricResult, Note, Pair, Tags
from detbench_metrics.protocols.open_images import OpenImagesOptions
from detbench_metrics.protocols.open_images.hierarchy import expand
from detbench_metrics.shared.federated import image_tags, is_federated, is_tagged, no_labels_note
from detbench_metrics.shared.voc import ap_result, labelled_first, matching_rules

LOWEST_SCORE = -10  # The reference drops detections at or below it.
MAX_DETECTIONS = 10_000  # of one image and class


def prepare(pair: Pair, options: OpenImagesOptions) -> tuple[Pair, list[Note]]:
    notes: list[Note] = []
    if options.hierarchy:
        pair, notes = expand(pair, options.hierarchy)
    if not is_federated(pair.truth):
        origin = pair.truth.origin
        remedy = f"Read it as Open Images CSV, with {origin.setting('labels')} set to the image-level labels."
        notes.append(no_labels_note(pair.truth, "open-images", remedy, origin.config_key("labels")))
    return pair, notes


def task(pair: Pair, options: OpenImagesOptions) -> engine.Task:
    """Matches the single objects."""
    truth = pair.truth
    _, _, width, height = pair.detections.boxes.corner_and_size()
    is_scored = pair.scores > LOWEST_SCORE
    if pair.geometry != "keypoints":  # A pose may have one point, or all its points in a line.
        is_scored &= (width > 0) & (height > 0)
    if is_federated(truth):
        verified = [Tags(truth.label, truth.image), *image_tags(truth, "present", "absent")]
        is_scored &= is_tagged(pair.detections, verified)
    protocol = matching_rules(options.iou)
    if np.bincount(pair.detections.image).max(initial=0) > MAX_DETECTIONS:  # The limit costs a sort.
        protocol = replace(protocol, max_detections=(MAX_DETECTIONS,))
    return labelled_first(pair.task(protocol)).take(np.flatnonzero(~truth.flags("crowd")), np.flatnonzero(is_scored))


def summarize(matching: engine.Matching, pair: Pair, options: OpenImagesOptions) -> MetricResult:
    curves = _curves_with_groups(matching, pair, options)
    title = [
        "Open Images all-point AP",
        f"{pair.overlap_name()} >= {options.iou:g}",
        "verified labels" if is_federated(pair.truth) else "no verified labels",
        "groups counted" if options.group_weight else "groups ignored",
        "with hierarchy" if options.hierarchy else "no hierarchy",
    ]
    result = ap_result(curves, curves.area()[0, 0], pair.class_names, ", ".join(title))
    countable = np.where(pair.truth.flags("crowd"), bool(options.group_weight), ~pair.ignored_objects())
    return replace(result, counts=pair.counts(countable, matching.task.detections.label))


def _curves_with_groups(matching: engine.Matching, pair: Pair, options: OpenImagesOptions) -> engine.Curves:
    is_group = pair.truth.flags("crowd")
    with_groups = pair.task(matching_rules(options.iou), ignored=is_group, reusable=is_group, region=is_group)
    groups = with_groups.objects.take(np.flatnonzero(is_group))
    detections = matching.task.detections

    tp, fp, _ = matching.verdicts()
    beside_group = is_tagged(detections, [Tags(groups.label, groups.image)])
    positions = np.flatnonzero(fp & beside_group[matching.row])
    unmatched = detections.take(matching.row[positions])
    in_group = np.zeros_like(tp)
    in_group[positions], is_best = _in_groups(with_groups._replace(objects=groups, detections=unmatched))

    objects = matching.objects[0]
    if options.group_weight:
        tp[positions] = is_best & (unmatched.score > 0)  # The reference takes a score of 0 for an undetected group.
        objects = objects + np.bincount(groups.label, minlength=len(objects))
    counts = tp | (fp & ~in_group)
    return engine.curves_of(matching.label[counts], tp[counts], objects)


def _in_groups(task: engine.Task) -> tuple[Flags, Flags]:
    """Whether each detection lies in a group, and whether it is the most confident one there."""
    matching = engine.compute_matching(*task)
    _, _, group = matching.verdicts()
    rows = matching.row[group >= 0]
    _, first_of_group = np.unique(group[group >= 0], return_index=True)
    in_group, is_best = np.zeros((2, len(task.detections)), dtype=np.bool_)
    in_group[rows] = True
    is_best[rows[first_of_group]] = True
    return in_group, is_best
