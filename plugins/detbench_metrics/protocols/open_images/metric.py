"""The stages of the Open Images metric."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from detbench import engine
from detbench.hooks.helpers import Floats
from detbench.plugin import Dataset, MetricResult, Note, Pair, Tags
from detbench_metrics.protocols.open_images import OpenImagesOptions
from detbench_metrics.protocols.open_images.groups import match_with_groups
from detbench_metrics.protocols.open_images.hierarchy import Expansion, expanded, plan_expansion
from detbench_metrics.shared.federated import as_federated, image_tags, is_federated, is_tagged, no_labels_note
from detbench_metrics.shared.voc import ap_result, labelled_first, matching_rules

LOWEST_SCORE = -10  # The reference drops detections at or below it.
MAX_DETECTIONS = 10_000  # of one image and class


class Survey(NamedTuple):
    has_labels: bool
    expansion: Expansion | None


def is_open_images(truth: Dataset) -> bool:
    """Other datasets get converted to its CSV too, but have neither verified labels nor its class ids."""
    has_its_ids = any(str(key).startswith("/m/") for key in truth.classes.ids or ())
    return "present" in truth.tags and (is_federated(truth) or has_its_ids)


def survey(pair: Pair, options: OpenImagesOptions) -> Survey:
    return Survey(is_federated(pair.truth), plan_expansion(pair, options.hierarchy) if options.hierarchy else None)


def expand(pair: Pair, options: OpenImagesOptions, shares: Sequence[Survey]) -> tuple[Pair, list[Note]]:
    notes: list[Note] = []
    if options.hierarchy:
        pair, notes = expanded(pair, options.hierarchy, [share.expansion for share in shares if share.expansion])
    truth = pair.truth
    if not any(share.has_labels for share in shares):
        remedy = f"Read it as Open Images CSV, with {truth.origin.setting('labels')} set to the image-level labels."
        notes.append(no_labels_note(truth, "open-images", remedy, truth.origin.config_key("labels")))
    else:
        pair = as_federated(pair)
    return pair, notes


def task(pair: Pair, options: OpenImagesOptions) -> engine.Task:
    truth = pair.truth
    _, _, width, height = pair.detections.boxes.corner_and_size()
    is_scored = pair.scores > LOWEST_SCORE
    if pair.geometry != "keypoints":  # A pose may have one point, or all its points in a line.
        is_scored &= (width > 0) & (height > 0)
    if is_federated(truth):
        verified = [Tags(truth.label, truth.image), *image_tags(truth, "present", "absent")]
        is_scored &= is_tagged(pair.detections, verified)
    protocol = replace(matching_rules(options.iou), match=match_with_groups)
    if np.bincount(pair.detections.image).max(initial=0) > MAX_DETECTIONS:  # The limit costs a sort.
        protocol = replace(protocol, max_detections=(MAX_DETECTIONS,))
    is_group = truth.flags("crowd")
    ignored = None if options.group_weight else is_group
    every_row = pair.task(protocol, ignored=ignored, reusable=is_group, region=is_group)
    return labelled_first(every_row).take(detections=None if is_scored.all() else np.flatnonzero(is_scored))


def summarize(curves: engine.Curves, pair: Pair, options: OpenImagesOptions) -> MetricResult:
    title = [
        "Open Images all-point AP",
        f"{pair.overlap_name()} >= {options.iou:g}",
        "verified labels" if is_federated(pair.truth) else "no verified labels",
        "groups counted" if options.group_weight else "groups ignored",
        "with hierarchy" if options.hierarchy else "no hierarchy",
    ]
    return ap_result(curves, curves.area()[0, 0], pair.class_names, ", ".join(title))


def class_figures(curves: engine.Curves, options: OpenImagesOptions) -> dict[str, Floats]:
    return {"mAP": curves.area()[0, 0]}
