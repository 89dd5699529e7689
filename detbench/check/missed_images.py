"""Tells of the images that have objects but no detections."""

import numpy as np

from detbench.base.wording import counted, examples
from detbench.schema.notes import Note
from detbench.schema.origin import Origin
from detbench.schema.pair import Pair


def missed_image_notes(pair: Pair) -> list[Note]:
    if not len(pair.detections):
        return [Note("no-detections", 1, "There are no detections, so every object is missed.")]
    images = pair.truth.images
    missed = np.zeros(len(images), dtype=np.bool_)
    missed[pair.truth.image] = True
    missed[pair.detections.image] = False
    if not (count := int(missed.sum())):
        return []
    names = examples(images.keys[position] for position in np.flatnonzero(missed).tolist())
    message = (
        f"No detections on {count:,} of {counted(len(images), 'image')} ({names}); their objects are missed. "
        f"If the detector was not run on them, {image_set_advice(pair.truth.origin)}."
    )
    return [Note("images-without-detections", count, message)]


def image_set_advice(truth: Origin) -> str:
    """A list made from the detections would drop the detector's misses, and so raise its score."""
    action = f"set {truth.setting('image_set')} to a list of" if truth.path else "keep the ground truth of only"
    return f"{action} the images that it was run on (never a list of those with detections, which hides misses)"
