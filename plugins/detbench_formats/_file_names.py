"""Images and classes as the names of files to write."""

import re
from collections.abc import Iterable

from detbench.plugin import Dataset, InputError, image_stem, quoted

_UNSAFE = re.compile(r'^\.|^$|^\s|\s$|[\x00-\x1f/\\:*?"<>|]|^_*readme(\.|$)', re.IGNORECASE)


def safe_stems(names: Iterable[str], what: str, reserved: Iterable[str] = ()) -> list[str]:
    """Refuses a name that would leave the folder, or be skipped or overwritten in it."""
    stems, taken = list(names), set(reserved)
    for stem in stems:
        if _UNSAFE.search(stem) or stem.casefold() in taken:
            cause = "is the name of another file too" if stem.casefold() in taken else "cannot be a file name"
            raise InputError(f"the {what} {quoted(stem)} {cause}. Rename it, or choose another format.")
        taken.add(stem.casefold())
    return stems


def image_stems(dataset: Dataset, reserved: Iterable[str] = ()) -> list[str]:
    return safe_stems((image_stem(str(key)) for key in dataset.images.keys), "image", reserved)
