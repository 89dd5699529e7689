"""What `yolo val` does at the level of images: it skips some, and clips the boxes that it saves."""

import numpy as np

from detbench.hooks.helpers import Flags, counted, examples
from detbench.plugin import Dataset, InputError, Note

SHORTEST_SIDE = 10  # pixels
EDGE_TOLERANCE = 1e-4  # of the image's side; saved numbers are rounded


def skipped_images(truth: Dataset) -> tuple[Flags, list[Note]]:
    """(images,): whether Ultralytics' loader would leave each one out."""
    images = truth.images
    skipped = np.array([key in images.rejected for key in images.keys], dtype=np.bool_)
    if truth.origin.format == "yolo":
        skipped |= (images.known_sizes() < SHORTEST_SIDE).any(axis=1)
    if not skipped.any():
        return skipped, []
    names = examples(images.keys[image] for image in np.flatnonzero(skipped).tolist())
    causes = (
        "a label has a number above 1.01 or below -0.01, box and polygon rows are mixed, or the image is missing, "
        f"under {SHORTEST_SIDE} pixels or of a type that it does not load"
    )
    if skipped.all():
        cause = f"`yolo val` would skip every image ({names}): {causes}."
        raise InputError(cause, "bad-file", place=truth.origin, remedy="Correct them, or use another metric.")
    objects = counted(int(skipped[truth.image].sum()), "object")
    cause = f"ultralytics skips {{count}} ({names}) with {objects}, as `yolo val` does: {causes}."
    return skipped, [Note.of("images-skipped", int(skipped.sum()), "image", cause)]


def clipping_notes(detections: Dataset) -> list[Note]:
    """Clipped boxes end exactly on their image's edge, and none crosses it."""
    corners = detections.boxes.to("xyxy").reshape(-1, 2, 2)
    if not detections.boxes.normalized:
        corners = corners / detections.images.known_sizes()[detections.image, None]
    beyond_edge = np.abs(corners - 0.5).max(axis=(1, 2)) - 0.5  # NaN where the size is unknown
    on_edge = int((np.abs(beyond_edge) <= EDGE_TOLERANCE).sum())
    if not on_edge or (beyond_edge > EDGE_TOLERANCE).any():
        return []
    cause = (
        f"The detections look clipped to their images (on an edge: {{count}} of {len(detections):,}). "
        "`yolo val` scores boxes before it clips and saves them, so it may print a different mAP, mostly a lower one."
    )
    return [Note.of("clipped-detections", on_edge, "detection", cause)]
