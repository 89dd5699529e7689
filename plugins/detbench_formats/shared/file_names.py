"""Images and classes as the names of files to write."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence

from detbench.hooks.helpers import IMAGE_SUFFIXES, Key, examples, image_stem, path_key, quoted
from detbench.plugin import Dataset, InputError, Note

_UNSAFE = re.compile(r'^\.|^$|^\s|\s$|[\x00-\x1f\x85\u2028\u2029/\\:*?"<>|]|^_*readme(\.|$)', re.IGNORECASE)


def safe_stems(names: Iterable[str], what: str, reserved: Iterable[str] = ()) -> list[str]:
    """Refuses a name that would leave the folder, or be skipped or overwritten in it."""
    stems = list(names)
    taken = set(reserved)
    for stem in stems:
        if _UNSAFE.search(stem) or stem.casefold() in taken:
            cause = "is the name of another file too" if stem.casefold() in taken else "cannot be a file name"
            raise InputError(f"the {what} {quoted(stem)} {cause}.", remedy="Rename it, or choose another format.")
        taken.add(stem.casefold())
    return stems


def image_stems(dataset: Dataset, reserved: Iterable[str] = ()) -> list[str]:
    return safe_stems((image_stem(str(key)) for key in dataset.images.keys), "image", reserved)


def image_paths(dataset: Dataset, reserved: Iterable[str] = ()) -> list[str]:
    """As `image_stems` or, where two images have one stem, with the images' folders."""
    try:
        return image_stems(dataset, reserved)
    except InputError:
        paths = [path_key(str(key)) for key in dataset.images.keys]
        if len(set(map(str.casefold, paths))) < len(paths):
            raise
    for path in paths:
        for part in path.split("/"):
            safe_stems([part], f"image {quoted(path)} keeps its folders, but" if "/" in path else "image", reserved)
    return paths


def require_distinct(keys: Sequence[Key], kind: str, dataset: Dataset) -> None:
    """For tables, whose rows point to an image or a class by a key that must be its alone."""
    if len(set(keys)) < len(keys):
        shared = quoted(Counter(keys).most_common(1)[0][0])
        cause = f"two {kind} are both {shared}, so rows could not tell them apart."
        raise InputError(cause, "name-clash", place=dataset.origin, remedy="Change one.")


def extension_notes(dataset: Dataset) -> list[Note]:
    """For a format in which tools look up the file name of each image of a ground truth."""
    bare = [name for name in dataset.images.names or () if not name.lower().endswith(IMAGE_SUFFIXES)]
    if not bare or dataset.score is not None:
        return []
    cause = f"The file name has no extension for {{count}} ({examples(bare)})."
    remedy = "Set `source.images` to their folder, or `target.image_extension`."
    return [Note.of("no-image-extension", len(bare), "image", cause, remedy=remedy, setting="source.images")]
