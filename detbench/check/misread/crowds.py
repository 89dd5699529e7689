"""Finds ground truth whose objects are all marked as crowds, and so need not be found."""

import numpy as np

from detbench.base.wording import examples
from detbench.check.misread.verdict import advice, misread
from detbench.schema.dataset import Dataset
from detbench.schema.notes import Note


def _has_crowds(truth: Dataset) -> bool:
    """Open Images' group-of boxes are kept in the same column, and its protocol counts them."""
    return truth.crowd is not None and bool(truth.crowd.any()) and "present" not in truth.tags


def check_crowds(truth: Dataset) -> None:
    if _has_crowds(truth) and truth.flags("crowd").all():
        evidence = "Crowds are ignored, so there is nothing to find. CVAT exports masks drawn with the brush as crowds"
        remedy = advice(truth, {"crowds": "count"}, " to score them as ordinary objects")
        raise misread(truth, "every object is marked as a crowd", evidence, remedy, "all-crowds")


def crowd_notes(truth: Dataset) -> list[Note]:
    if not _has_crowds(truth):
        return []
    objects = np.bincount(truth.label)
    crowds = np.bincount(truth.label[truth.flags("crowd")], minlength=len(objects))
    names = [truth.classes.keys[label] for label in np.flatnonzero((objects > 0) & (crowds == objects)).tolist()]
    if not names:
        return []
    cause = f"Every object is a crowd in {{count}} ({examples(names)}). The mean leaves such a class out."
    remedy = advice(truth, {"crowds": "count"}, " if the crowds are ordinary objects.").words
    setting = truth.origin.config_key("crowds")
    return [Note.of("class-of-crowds", len(names), "class", cause, remedy=remedy, setting=setting)]
