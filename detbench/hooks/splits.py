"""Chooses one of a dataset's splits."""

import re
from collections.abc import Sequence

from detbench.base.wording import quoted
from detbench.schema.origin import Origin

SYNONYMS = {"valid": "val", "validation": "val", "training": "train", "testing": "test"}
USUAL_SPLITS = ("train", "val", "test")
UNSPLIT = "."
"""The split of the files that lie beside the folders of the other splits."""


def usual_name(split: str) -> str:
    """`Validation` and `valid` are `val`, and so is COCO's `val2017`."""
    folded = re.sub(r"[-_]?20\d\d$", "", split.casefold())
    return SYNONYMS.get(folded, folded)


def is_split_name(name: str) -> bool:
    """Whether a folder or file with this name is one of the usual splits, such as `Train` or `valid`."""
    return usual_name(name) in USUAL_SPLITS


def choose_split(available: Sequence[str], origin: Origin) -> str:
    """The split that the `split` option names. Without it: the only one, or else the validation split."""
    requested = origin.options.split
    if requested in available:
        return str(requested)
    if requested is None and len(available) == 1:
        return available[0]
    wanted = usual_name(requested or "val")
    fitting = [split for split in available if usual_name(split) == wanted]
    if len(fitting) == 1 and (requested or UNSPLIT not in available):
        return fitting[0]
    if not available:
        raise origin.error("names no split, such as `val`.", "Add one, or check {setting}.", "path", code="bad-setting")
    cause = "has several splits." if requested is None else f"has no split {quoted(requested)}."
    remedy = f"Set {{setting}} to one of: {', '.join(available)}."
    raise origin.error(cause, remedy, "split", code="bad-setting")
