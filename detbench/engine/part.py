"""Runs the stages in turn on a span of classes: rank, apply `max_detections`, pair, match.

A *group* is one (image, class). The *contenders* are the detections whose group may have objects.
"""

import numpy as np

from detbench.base.arrays import Flags, Ints
from detbench.base.sorting import bits_for, index_key, repeat_indices, rows_by_part, sort_with_order
from detbench.base.threads import map_in_threads, thread_count
from detbench.engine.curves import MatchedDetections
from detbench.engine.matches import Matching
from detbench.engine.matching import Matches, join_matches, match, outcomes
from detbench.engine.ranges import counted_objects, detections_in_range
from detbench.engine.ranking import rank, ranks_in_group
from detbench.schema.task import Objects, Task

PART_DETECTIONS = 130_000  # So many fit the processor's cache.
FEWEST_TO_SHARE = 65_000


def part_count(detections: int) -> int:
    """Into how many parts to cut so many detections: as many for each thread."""
    threads = thread_count() if detections >= FEWEST_TO_SHARE else 1
    return threads * (detections // (threads * PART_DETECTIONS) + 1)


def match_part(task: Task) -> Matching:
    objects, detections, class_count, protocol = task
    group, object_group = (side.image * class_count + side.label for side in (detections, objects))
    limit = max(protocol.max_detections, default=None)
    contends = _may_matter(group, object_group, _binding_limit(detections.image, limit))
    order = rank(detections, protocol)
    class_start = np.searchsorted(detections.label, np.arange(class_count + 1), sorter=order)

    # The contenders take turns in rank order. These three are (contenders,), by turn.
    position = np.flatnonzero(contends[order])
    row = order[position]
    rank_in_image = ranks_in_group(group[row]) if limit else np.zeros_like(row)
    if limit and (beyond := rank_in_image >= limit).any():
        class_start -= np.searchsorted(position[beyond], class_start)
        order = np.delete(order, position[beyond])
        contends[row[beyond]] = False
        position -= np.cumsum(beyond)
        position, row, rank_in_image = (column[~beyond] for column in (position, row, rank_in_image))

    turn = np.empty_like(group)  # (detections,), set for the contenders only
    turn[row] = np.arange(len(row))
    counted = counted_objects(task)
    matches = _match_contenders(task, np.flatnonzero(contends), turn, group, object_group, counted)
    matched_turn, tp, matched_ignored = outcomes(matches, len(counted), len(protocol.thresholds))

    label = repeat_indices(np.diff(class_start))
    in_range = detections_in_range(task).take(order, axis=1)
    matched_position = position[matched_turn]
    matched = MatchedDetections(
        label[matched_position],
        rank_in_image[matched_turn],
        in_range.take(matched_position, axis=1),
        tp,
        matched_ignored,
    )
    matches = matches._replace(detection=position[matches.detection])
    return Matching(task, order, label, in_range, counted, matched_position, matched, matches)


def _binding_limit(image: Ints, limit: int | None) -> int | None:
    """The limit, unless rows come image by image and no image has more."""
    if limit is None or ((image[1:] >= image[:-1]).all() and (image[limit:] != image[:-limit]).all()):
        return None
    return limit


def _may_matter(group: Ints, object_group: Ints, limit: int | None) -> Flags:
    """Whether each detection's group may have objects, or outgrow the limit. Most have none, and need no more work.

    Groups share the slots of a table that fits the cache, which only lets a few more through.
    """
    slots = 2 ** bits_for(len(group) + len(object_group) + 1)
    slot = group & (slots - 1)
    wanted = np.bincount(slot, minlength=slots) > limit if limit else np.zeros(slots, dtype=np.bool_)
    wanted[object_group & (slots - 1)] = True
    return np.asarray(wanted[slot])


def _match_contenders(task: Task, rows: Ints, turn: Ints, group: Ints, object_group: Ints, counted: Flags) -> Matches:
    """The matches by turn. `rows` are the contenders, in row order for the sake of the cache."""
    protocol = task.protocol

    def among(rows: Ints, objects: Objects, object_group: Ints, counted: Flags, first_group: int = 0) -> Matches:
        shapes = task.detections.shapes.take(rows)
        pairs = protocol.overlap.pairs(
            shapes, group[rows] - first_group, objects, object_group - first_group, min(protocol.thresholds)
        )
        return match(pairs._replace(detection=turn[rows[pairs.detection]]), counted, objects.reusable, protocol)

    if len(rows) < 1.5 * PART_DETECTIONS:
        return among(rows, task.objects, object_group, counted)

    # One class can outgrow a part. Its groups are independent too, and are then worked in blocks.
    block_count = part_count(len(rows))
    groups_a_block = int(max(group.max(), object_group.max(initial=0))) // block_count + 1
    contenders_by_block = rows_by_part(group[rows] // groups_a_block, block_count)
    objects_by_block = rows_by_part(object_group // groups_a_block, block_count)

    def of_block(block: int) -> Matches:
        object_rows = objects_by_block[block]
        matches = among(
            rows[contenders_by_block[block]],
            task.objects.take(object_rows),
            object_group[object_rows],
            counted[:, object_rows],
            first_group=block * groups_a_block,
        )
        return matches._replace(object=object_rows[matches.object])

    matches = join_matches(map_in_threads(of_block, range(block_count)))
    _, by_turn = sort_with_order(index_key(matches.detection, len(rows)))
    return matches.take(by_turn)
