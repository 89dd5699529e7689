"""Finds where the image set's name ends in the names of VOC result files."""

from collections.abc import Sequence
from itertools import accumulate, takewhile


def set_name_prefix(detected: Sequence[str], truth_names: Sequence[str]) -> str:
    """The shared first words without which most names are the ground truth's: `night_` of `night_cat`.

    Only the ground truth can tell that det_val_night_cat.txt is for `cat`, and det_val_hot_dog.txt is not for `dog`.
    """
    known = {name.casefold() for name in truth_names}
    candidates = accumulate((f"{word}_" for word in detected[0].split("_")[:-1]), initial="")
    prefixes = takewhile(lambda prefix: all(name.startswith(prefix) for name in detected), candidates)
    return max(prefixes, key=lambda prefix: sum(name.removeprefix(prefix).casefold() in known for name in detected))
