"""Tells of the images that have objects but no detections."""

import numpy as np

from detbench.base.arrays import Flags
from detbench.base.wording import counted, examples
from detbench.check.rows import images_with
from detbench.schema.dataset import Dataset
from detbench.schema.notes import Note
from detbench.schema.origin import Origin
from detbench.schema.pair import Pair


def missed_images(pair: Pair) -> Flags:
    return images_with(pair.truth) & ~images_with(pair.detections)


def missed_image_notes(truth: Dataset, missed: Flags, detection_count: int) -> list[Note]:
    if not detection_count:
        return [Note.of("no-detections", 1, "run", "There are no detections, so every object is missed.")]
    if not (count := int(missed.sum())):
        return []
    names = examples(truth.images.keys[image] for image in np.flatnonzero(missed).tolist())
    cause = f"No detections on {count:,} of {counted(len(truth.images), 'image')} ({names}); their objects are missed."
    remedy = f"If the detector was not run on them, {image_set_advice(truth.origin)}."
    setting = truth.origin.config_key("image_set") if truth.origin.has_reader else ""
    return [Note.of("images-without-detections", count, "image", cause, remedy=remedy, setting=setting)]


def image_set_advice(truth: Origin) -> str:
    """A list made from the detections would drop the detector's misses, and so raise its score."""
    action = f"set {truth.setting('image_set')} to a list of" if truth.has_reader else "keep the ground truth of only"
    return f"{action} the images that it was run on (never a list of those with detections, which hides misses)"
