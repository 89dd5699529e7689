"""Finds rotated boxes whose angles have another unit, or run the other way."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import product
from typing import NamedTuple, cast

import numpy as np

from detbench.base.arrays import Flags, Floats
from detbench.check.misread.sample import MATCH_IOU, Sample
from detbench.check.misread.verdict import Advice, advice, far_better, misread, only
from detbench.geometry.rotated import RotatedOverlap
from detbench.schema.dataset import Dataset
from detbench.schema.geometries import Angles
from detbench.schema.shapes.rotated import RotatedBoxes

MAX_DETECTIONS = 60
NEAR = 0.5  # Centres are compared only within this share of the object's diagonal.
MIN_GAIN = 0.1  # in IoU
TIGHT_IOU = 0.85
RADIAN_LIMITS = np.pi * np.array([0.5, 0.75, 1, 2])  # where the usual ranges end
_IOU = RotatedOverlap()


class Turn(NamedTuple):
    """A way to read one side's angles. The default is the stated one."""

    other_unit: bool = False
    mirrored: bool = False


def check_angles(sample: Sample) -> None:
    """No reading of an angle moves a centre, so only pairs that stand in one place are compared."""
    truth = sample.truth
    detections = sample.detections
    if "rotated" not in truth.shapes or "rotated" not in detections.shapes:
        return
    near = _near_pairs(sample)
    detected = _rotated(detections).take(near.detection_row)
    objects = _rotated(truth).take(near.object_row)
    _, detection_number = np.unique(near.detection_row, return_inverse=True)
    sizes = truth.images.known_sizes()[truth.image[near.object_row]]
    pairs = np.arange(len(detected))

    def best_iou(turns: tuple[Turn, Turn]) -> Floats:
        first = _IOU.prepare(_turned(detected, turns[0]).in_units(objects.normalized, sizes))
        second = _IOU.prepare(_turned(objects, turns[1]))
        best = np.zeros(detection_number.max(initial=-1) + 1)
        np.fmax.at(best, detection_number, _IOU.between(first, pairs, second, pairs, None))
        return best

    stated = best_iou((Turn(), Turn()))
    if not len(stated) or (stated >= MATCH_IOU).mean() > 0.9:
        return
    outcomes = {turns: best_iou(turns) for turns in _other_turns(detected, objects)}
    better = [turns for turns, outcome in outcomes.items() if _is_better(outcome, stated)]
    if not better:
        return
    # Two sides that are misread alike can fit each other too, so of near equals the least change is taken.
    turns = max(better, key=lambda turns: outcomes[turns].sum() * 0.99 ** np.count_nonzero(turns))
    evidence = (
        f"{only(stated >= MATCH_IOU)} of {len(stated):,} confident detections that stand on an object match it at "
        f"rotated IoU {MATCH_IOU}. {_manner(*turns)}, {(outcomes[turns] >= MATCH_IOU).mean():.0%} do"
    )
    at_fault, remedy = _remedy(detections, truth, *turns)
    raise misread(at_fault, "the angles look misread", evidence, remedy, "misread-angles")


def _rotated(dataset: Dataset) -> RotatedBoxes:
    return cast(RotatedBoxes, dataset.shapes["rotated"])


def _near_pairs(sample: Sample) -> Sample:
    """Those of a few detections. Tilted ones come first, since an upright box is its own mirror image."""
    detected = sample.boxes_in_truth_units().take(sample.detection_row).to("cxcywh")
    objects = sample.object_boxes.to("cxcywh")
    near = np.hypot(*(detected - objects)[:, :2].T) < NEAR * np.hypot(*objects[:, 2:].T)
    rotated = _rotated(sample.detections)
    near &= ~rotated.missing()[sample.detection_row] & ~_rotated(sample.truth).missing()[sample.object_row]
    rows = np.unique(sample.detection_row[near])
    is_upright = rotated.areas()[rows] >= 0.8 * rotated.enclosing().areas()[rows]
    chosen = rows[np.argsort(is_upright, kind="stable")[:MAX_DETECTIONS]]
    kept = np.flatnonzero(near & np.isin(sample.detection_row, chosen))
    return replace(
        sample,
        detection_row=sample.detection_row[kept],
        object_row=sample.object_row[kept],
        object_boxes=sample.object_boxes.take(kept),
    )


def _other_turns(detected: RotatedBoxes, objects: RotatedBoxes) -> Iterator[tuple[Turn, Turn]]:
    """Only five numbers have a unit. To mirror one side fits about as well as to mirror the other."""
    units = ([False] if side.numbers is None else [False, True] for side in (detected, objects))
    for detected_unit, object_unit, mirrored in product(*units, [False, True]):
        if detected_unit or object_unit or mirrored:
            yield Turn(detected_unit, mirrored), Turn(object_unit)


def _read_as(angles: Angles, turn: Turn) -> Angles:
    unit = "degrees" if angles.startswith("degrees") != turn.other_unit else "radians"
    direction = "ccw" if angles.endswith("ccw") != turn.mirrored else "cw"
    return cast(Angles, f"{unit}-{direction}")


def _turned(boxes: RotatedBoxes, turn: Turn) -> RotatedBoxes:
    if turn.other_unit and boxes.numbers is not None:
        return RotatedBoxes.of_numbers(boxes.numbers, _read_as(boxes.angles, turn))
    if not turn.mirrored:
        return boxes
    centre = boxes.corners.mean(axis=1, keepdims=True)
    return RotatedBoxes(centre + (boxes.corners - centre) * [-1, 1], boxes.normalized)


def _is_better(outcome: Floats, stated: Floats) -> bool:
    """With its centre right, a box that is turned at random often matches. So a few gains must all be tight."""
    gained = (outcome >= MATCH_IOU) & (outcome > stated + MIN_GAIN)
    lost = (stated >= MATCH_IOU) & (stated > outcome + MIN_GAIN)
    tight: Flags = gained & (outcome >= TIGHT_IOU)
    if (outcome >= MATCH_IOU).mean() < 0.5:
        return False
    many_gain = far_better(gained, lost, min_count=10, min_share=0.15)
    return many_gain or far_better(tight, lost, min_count=3, min_share=0.75)


def _manner(detected: Turn, objects: Turn) -> str:
    changes = {
        "the detections' angles in the other unit": detected.other_unit,
        "the ground truth's angles in the other unit": objects.other_unit,
        "one side's angles mirrored": detected.mirrored,
    }
    return "With " + " and ".join(words for words, applies in changes.items() if applies)


def _remedy(detections: Dataset, truth: Dataset, detected: Turn, objects: Turn) -> tuple[Dataset, Advice]:
    """Mirroring the wrong side gives nearly the right score, but not quite. So the user must say which it is."""
    for_detections = _changes([(detections, detected), (truth, objects)])
    if not detected.mirrored:
        return detections if detected.other_unit else truth, for_detections
    for_truth = _changes([(detections, Turn(detected.other_unit)), (truth, Turn(objects.other_unit, mirrored=True))])
    words = (
        "Look up which way each side's angles run. "
        f"If the detections' are misread: {for_detections.words}. If the ground truth's are: {for_truth.words}"
    )
    at_fault = truth if truth.origin.options.angles and not detections.origin.options.angles else detections
    return at_fault, Advice(words, "angles" if at_fault.origin.options.angles else "")


def _changes(changes: list[tuple[Dataset, Turn]]) -> Advice:
    """`angles` corrects only a side that was read by it."""
    changes = [(side, turn) for side, turn in changes if turn != Turn()]
    sentences = []
    for side, turn in changes:
        whose = "the ground truth's" if side.score is None else "the detections'"
        if side.origin.options.angles:
            sentences.append(advice(side, {"angles": _read_as(side.origin.options.angles, turn)}).words)
        elif turn.other_unit:
            stated = _rotated(side).angles
            sentences.append(f"Convert {whose} angles from {_read_as(stated, turn)} to {stated}")
        else:
            sentences.append(f"Negate {whose} angles in the program that made the boxes")
    return Advice(". ".join(sentences), "angles" if changes[0][0].origin.options.angles else "")


def check_angle_range(dataset: Dataset) -> None:
    """Two sides in one wrong unit can fit each other, but the range of the numbers shows it."""
    if "rotated" not in dataset.shapes or (numbers := _rotated(dataset).numbers) is None:
        return
    if not dataset.origin.options.angles:  # The format fixes the unit.
        return
    angles = np.abs(numbers[np.nan_to_num(numbers[:, 4]) != 0, 4])
    if _rotated(dataset).angles.startswith("radians"):
        unit = "degrees"
        is_other_unit = (angles > 2 * np.pi + 0.01).sum() >= max(3, 0.4 * len(angles))
    else:
        unit = "radians"
        is_other_unit = len(angles) >= 20 and bool((np.abs(angles.max() / RADIAN_LIMITS - 0.99) < 0.011).any())
    # An untrained model's angles can be anything.
    if is_other_unit and (dataset.score is None or dataset.origin.role != "detections"):
        evidence = f"They should be {_rotated(dataset).angles}, but the largest is {angles.max():g}"
        words = f"Set {dataset.origin.setting('angles')} to `{unit}-cw` or `{unit}-ccw`, as the program that wrote them"
        remedy = Advice(f"{words} counts", "angles")
        raise misread(dataset, f"the angles look like {unit}", evidence, remedy, "misread-angles")
