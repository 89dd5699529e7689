"""Computes the Open Images figures. Detections try the single objects first, and the unmatched then try the groups."""

from dataclasses import replace

import numpy as np

from detbench import engine
from detbench.hooks.helpers import Flags
from detbench.hooks.resampling import Resampler, Resampling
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
    if pair.outside_slice is not None:
        result = replace(result, summary={**result.summary, "recall": curves.mean_recall()})
    return replace(result, counts=pair.counts(_counted(pair, options), matching.task.detections.label))


def resample(matching: engine.Matching, pair: Pair, options: OpenImagesOptions) -> Resampling:
    resampler = Resampler.of_outcomes(matching, outcomes(matching, pair, options))
    return Resampling(resampler, lambda weights: {"mAP": resampler.curves(weights).area()[0, 0]})


def _counted(pair: Pair, options: OpenImagesOptions) -> Flags:
    """(objects,): is an FN unless it is detected."""
    return ~pair.ignored_objects() & (~pair.truth.flags("crowd") | bool(options.group_weight))


def _curves_with_groups(matching: engine.Matching, pair: Pair, options: OpenImagesOptions) -> engine.Curves:
    judged = outcomes(matching, pair, options)
    objects = np.bincount(pair.truth.label[_counted(pair, options)], minlength=matching.task.class_count)
    counts = (judged.tp | judged.fp)[matching.row]
    return engine.curves_of(matching.label[counts], judged.tp[matching.row[counts]], objects)


def outcomes(matching: engine.Matching, pair: Pair, options: OpenImagesOptions) -> engine.Outcomes:
    """With the groups among the objects. An FP that lies in one is ignored, or the TP of a group that counts."""
    is_group = pair.truth.flags("crowd")
    groups = np.flatnonzero(is_group)
    detections = matching.task.detections
    with_groups = pair.task(matching_rules(options.iou), ignored=is_group, reusable=is_group, region=is_group)
    with_groups = with_groups._replace(detections=detections)
    singles = matching.outcomes()
    matched_object = np.append(np.flatnonzero(~is_group), -1)[singles.object]
    missed = _counted(pair, options)
    missed[~is_group] = singles.missed
    judged = singles._replace(task=with_groups, object=matched_object, missed=missed)

    beside_group = is_tagged(detections, [Tags(pair.truth.label[groups], pair.truth.image[groups])])
    ranked = matching.row[((singles.object < 0) & beside_group)[matching.row]]
    in_groups = engine.compute_matching(*with_groups.take(groups, ranked)).outcomes()
    is_inside = in_groups.object >= 0
    rows = ranked[is_inside]
    judged.fp[rows] = False
    judged.object[rows] = groups[in_groups.object[is_inside]]
    judged.overlap[rows] = in_groups.overlap[is_inside]
    _, first_of_group = np.unique(judged.object[rows], return_index=True)
    best = rows[first_of_group]
    best = best[missed[judged.object[best]]]  # So far, the groups that count are all missed.
    best = best[detections.score[best] > 0]  # The reference takes a score of 0 for an undetected group.
    judged.tp[best] = True
    judged.missed[judged.object[best]] = False
    return judged
