"""How Ultralytics compares masks, poses and rotated boxes. It works in single precision throughout."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple, cast

import numpy as np
from numpy.typing import NDArray

from detbench import engine
from detbench.hooks.helpers import Flags, Floats, Ints
from detbench.hooks.shapes import (
    BODY_SHARE,
    COCO_POINTS,
    KeypointOverlap,
    Keypoints,
    MaskOverlap,
    Poses,
    Rectangles,
    RotatedBoxes,
    touching_pairs,
)
from detbench.plugin import Note, Pair

Singles = NDArray[np.float32]
EPSILON = np.float32(1e-7)
FARTHEST_DISTANCE = 100


def overlap_for(pair: Pair) -> engine.Overlap[Any]:
    if pair.geometry == "mask":
        return SingleMaskOverlap()
    if pair.geometry == "keypoints":
        return PoseOverlap(_sigmas(pair))
    if pair.normalized:
        cause = "ProbIoU compares rectangles in pixels, but the corners are fractions of images of unknown size."
        remedy = "Set {setting} to the folder of images." if pair.truth.origin.has_reader else "Pass `image_sizes`."
        raise pair.truth.origin.error(cause, remedy, "images", code="mismatch")
    return ProbIou()


def shape_notes(pair: Pair) -> list[Note]:
    if pair.geometry == "mask":
        cause = (
            "`yolo val` compares masks on rasters of reduced resolution, on which objects cannot overlap. "
            "These figures are of the full masks, so the ones that it prints differ."
        )
        return [Note.of("reduced-masks", 1, "", cause)]
    notes = []
    if isinstance(keypoints := pair.shapes(pair.truth), Keypoints):
        if count := _points_without_sigmas(pair):
            cause = f"As `yolo val` does, ultralytics gives each of {{count}} the sigma 1/{count}."
            remedy = "If the model was validated with others, give them as the metric's `sigmas`."
            notes.append(Note.of("equal-sigmas", count, "keypoint", cause, remedy=remedy, setting="sigmas"))
        if count := int((~keypoints.labelled.any(axis=1)).sum()):
            cause = "As `yolo val` does, ultralytics counts {count} without a labelled keypoint as missed."
            notes.append(Note.of("unlabelled-missed", count, "object", cause))
    return notes


def _points_without_sigmas(pair: Pair) -> int:
    """0 where the skeleton is COCO's, or the user or the dataset has stated them."""
    keypoints = cast(Keypoints, pair.shapes(pair.truth))
    count: int = keypoints.values.shape[1]
    is_coco = count == COCO_POINTS and keypoints.states_visibility  # Ultralytics asks for `kpt_shape: [17, 3]`.
    return 0 if pair.options.sigmas or keypoints.sigmas or is_coco else count


def _sigmas(pair: Pair) -> tuple[float, ...]:
    if count := _points_without_sigmas(pair):
        return (1 / count,) * count
    assert pair.default_overlap
    return cast(KeypointOverlap, pair.default_overlap()).sigmas


@dataclass(frozen=True)
class SingleMaskOverlap(MaskOverlap):
    """Rounded as the thresholds are, which decides the matches that lie on one."""

    def between(
        self, detections: Any, detection_rows: Ints, objects: Any, object_rows: Ints, region: Flags | None
    ) -> Floats:
        iou = super().between(detections, detection_rows, objects, object_rows, region)
        return iou.astype(np.float32).astype(np.float64)


@dataclass(frozen=True)
class PoseOverlap(KeypointOverlap):
    """The scale always comes from the box, and an object without a labelled point matches nothing."""

    def prepare(self, shapes: Keypoints, area: Floats | None = None) -> Poses:
        if area is None:
            return super().prepare(shapes)
        assert shapes.boxes is not None
        left, top, right, bottom = (edge.astype(np.float32) for edge in shapes.boxes.corners())
        scale = (right - left) * (bottom - top) * np.float32(BODY_SHARE) + EPSILON
        return super().prepare(shapes, scale.astype(np.float64))

    def between(
        self, detections: Poses, detection_rows: Ints, objects: Poses, object_rows: Ints, region: Flags | None
    ) -> Floats:
        truth = objects.keypoints.take(object_rows)
        scale = objects.area[object_rows, None].astype(np.float32)
        with np.errstate(all="ignore"):  # What overflows is NaN or 0, and so no match.
            detected = detections.keypoints.values[detection_rows, :, :2].astype(np.float32)  # (pairs, points, 2)
            squared_distance = ((truth.values[:, :, :2].astype(np.float32) - detected) ** 2).sum(axis=2)
            similarity = np.exp(-squared_distance / ((2 * np.array(self.sigmas, dtype=np.float32)) ** 2 * scale * 2))
        count = truth.labelled.sum(axis=1, dtype=np.float32)
        oks: Floats = (similarity.sum(axis=1, where=truth.labelled) / (count + EPSILON)).astype(np.float64)
        return oks


class Gaussians(NamedTuple):
    x: Singles
    y: Singles
    x_variance: Singles
    y_variance: Singles
    covariance: Singles

    def take(self, rows: Ints) -> "Gaussians":
        return Gaussians._make(column[rows] for column in self)

    def determinant(self) -> Singles:
        return self.x_variance * self.y_variance - self.covariance**2

    def within(self, deviations: float) -> Rectangles:
        """The upright boxes that reach so many standard deviations from each centre."""
        x, y, x_variance, y_variance, _ = (np.nan_to_num(column).astype(np.float64) for column in self)
        across = deviations * np.sqrt(x_variance)
        down = deviations * np.sqrt(y_variance)
        return Rectangles(x - across, y - down, x + across, y + down, 4 * across * down)


@dataclass(frozen=True)
class ProbIou(engine.Overlap[Gaussians]):
    """One less the Hellinger distance of two Gaussians, each with the variances of a box (Llerena et al., 2021)."""

    name = "ProbIoU"
    shape = "rotated"

    def prepare(self, shapes: RotatedBoxes, area: Floats | None = None) -> Gaussians:
        with np.errstate(all="ignore"):
            x, y, width, height, angle = shapes.to_numbers("radians-cw").T.astype(np.float32)
            along = width**2 / 12
            across = height**2 / 12
            cos = np.cos(angle)
            sin = np.sin(angle)
            x_variance = along * cos**2 + across * sin**2
            y_variance = along * sin**2 + across * cos**2
            return Gaussians(x, y, x_variance, y_variance, (along - across) * cos * sin)

    def candidates(
        self,
        detections: Gaussians,
        detection_group: Ints,
        objects: Gaussians,
        object_group: Ints,
        region: Flags,
        min_overlap: float,
    ) -> Iterator[tuple[Ints, Ints]]:
        """Centres that are d apart along an axis give a Bhattacharyya distance of d² / 4(variances' sum) or more."""
        deviations = 2.1 * np.sqrt(-np.log1p(-((1 - min_overlap) ** 2)))  # 2, and room for rounding
        return touching_pairs(detections.within(deviations), detection_group, objects.within(deviations), object_group)

    def between(
        self, detections: Gaussians, detection_rows: Ints, objects: Gaussians, object_rows: Ints, region: Flags | None
    ) -> Floats:
        detected = detections.take(detection_rows)
        truth = objects.take(object_rows)
        with np.errstate(all="ignore"):  # What overflows is NaN, and so no match.
            dx = truth.x - detected.x
            dy = truth.y - detected.y
            both = Gaussians._make(first + second for first, second in zip(truth, detected, strict=True))
            determinant = both.determinant()
            of_centres = (both.x_variance * dy**2 + both.y_variance * dx**2) / (determinant + EPSILON) / 4
            of_centres -= both.covariance * dx * dy / (determinant + EPSILON) / 2
            mean_determinant = np.sqrt(truth.determinant().clip(min=0) * detected.determinant().clip(min=0))
            of_outlines = np.log(determinant / (4 * mean_determinant + EPSILON) + EPSILON) / 2
            distance = (of_centres + of_outlines).clip(EPSILON, FARTHEST_DISTANCE)
            overlap: Floats = (1 - np.sqrt(1 - np.exp(-distance) + EPSILON)).astype(np.float64)
        return overlap
