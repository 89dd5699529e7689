"""The rule for group-of boxes. Detections try the single objects first, and the unmatched then try the groups."""

from dataclasses import replace
from typing import Any

import numpy as np

from detbench import engine
from detbench.hooks.helpers import Ints
from detbench.plugin import Pair, Tags
from detbench_metrics.shared.federated import is_tagged


def match_with_groups(task: engine.Task) -> engine.Matching:
    """The groups are the task's regions. Each detection has at most one match, so `matched` and `matches` line up."""
    objects = task.objects
    group_rows = np.flatnonzero(objects.region)
    if not len(group_rows):
        return engine.compute_matching(*task)
    single_rows = np.flatnonzero(~objects.region)
    singles = engine.compute_matching(*task.take(objects=single_rows))

    tries_groups = is_tagged(task.detections, [Tags(objects.label[group_rows], objects.image[group_rows])])[singles.row]
    tries_groups[singles.matched_position] = False
    candidates = np.flatnonzero(tries_groups)  # positions among the ranked
    groups = _one_tp_each(engine.compute_matching(*task.take(group_rows, singles.row[candidates])))
    group_position = candidates[groups.row[groups.matched_position]]

    counted = np.empty((len(singles.counted), len(objects)), dtype=np.bool_)
    counted[:, single_rows] = singles.counted
    counted[:, group_rows] = groups.counted
    single_matches = singles.matches._replace(object=single_rows[singles.matches.object])
    group_matches = groups.matches._replace(detection=group_position, object=group_rows[groups.matches.object])
    position = np.concatenate([singles.matched_position, group_position])
    order = np.argsort(position, kind="stable")
    return replace(
        singles,
        task=task,
        counted=counted,
        matched_position=position[order],
        matched=_merged(singles.matched, groups.matched, order),
        matches=_merged(single_matches, group_matches, order),
    )


def _one_tp_each(groups: engine.Matching) -> engine.Matching:
    """Only the most confident detection in a group stays a TP. The others are ignored."""
    matched = groups.matched
    matches = groups.matches
    _, first_of_group = np.unique(matches.object, return_index=True)
    is_best = np.zeros(len(matches.object), dtype=np.bool_)
    is_best[first_of_group] = True
    # The reference takes a score of 0 for an undetected group.
    is_best &= groups.task.detections.score[groups.row[groups.matched_position]] > 0
    ignored = matched.matched_ignored | (matched.tp & ~is_best)
    ignored_lanes = matches.ignored_lanes | (matches.tp_lanes * ~is_best)
    return replace(
        groups,
        matched=matched._replace(tp=matched.tp & is_best, matched_ignored=ignored),
        matches=matches._replace(tp_lanes=matches.tp_lanes * is_best, ignored_lanes=ignored_lanes),
    )


def _merged(first: Any, second: Any, order: Ints) -> Any:
    """Two named tuples of columns as one, in this order."""
    return first._make(np.concatenate(columns, axis=-1) for columns in zip(first, second, strict=True)).take(order)


def outcomes(matching: engine.Matching, pair: Pair, options: object) -> engine.Outcomes:
    """A group that has only ignored detections is an FN all the same. No FP is blamed on a group."""
    judged = matching.outcomes()
    missed = matching.counted[0].copy()
    missed[judged.object[judged.tp]] = False
    objects = matching.task.objects
    task = matching.task._replace(objects=replace(objects, ignored=objects.ignored | objects.region))
    return judged._replace(task=task, missed=missed)
