"""Decides which image of one dataset is which image of another."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import compress, takewhile

import numpy as np

from detbench.base.arrays import Ints
from detbench.base.errors import InputError
from detbench.base.image_names import image_stem, path_key
from detbench.base.wording import examples
from detbench.schema.catalogs import Images, Key, look_up, plain_keys


def join_images(base: Images, other: Images, base_name: str, other_name: str, by_name: bool = False) -> Ints:
    """For each of the other images, its position among the base images, or -1.

    Images join by name where both sides have names. Bare ids join by id or, where more of them fit so, by name.
    """
    if by_name or (base.names is not None and other.names is not None):
        return _by_name(base, other, base_name, other_name)
    by_id = np.full(len(other), -1)
    if base.ids is not None and other.ids is not None:
        by_id = look_up(plain_keys(base.ids), plain_keys(other.ids))
        # An id outside the image set fits too, or a subset could tip the whole file over to names.
        if base.left_out_ids.issuperset(compress(plain_keys(other.ids), by_id < 0)):
            return by_id
    try:
        as_names = _by_name(base, other, base_name, other_name)
    except InputError:
        if (by_id < 0).all():
            raise
        return by_id
    return as_names if (as_names >= 0).sum() > (by_id >= 0).sum() else by_id


def as_number(name: str) -> Key:
    """Ultralytics writes 0001.jpg as the id 1."""
    stem = image_stem(name)
    return int(stem) if stem.isdecimal() and len(stem) < 100 else stem


def _by_name(base: Images, other: Images, base_name: str, other_name: str) -> Ints:
    """Uses the first form of the names that tells the images apart and joins the most."""
    best = None
    clash = None
    for base_keys, other_keys in _name_forms(base, other):
        if new_clash := _clash(base, base_keys, base_name) or _clash(other, other_keys, other_name):
            clash = clash or new_clash
            continue
        position = look_up(base_keys, other_keys)
        joined = np.count_nonzero(position >= 0)
        if (best is None and not clash) or joined > (0 if best is None else np.count_nonzero(best >= 0)):
            best = position
        if best is not None and joined == min(len(base), len(other)):
            break
    if best is None:
        assert clash is not None
        raise clash
    return best


def _name_forms(base: Images, other: Images) -> Iterator[list[Sequence[Key]]]:
    """Both sides' names: without folders, with them, and flattened as `yolo val` saves a/1.png in a_1.txt."""
    sides = (base, other)
    numeric = any(side.names is None and int in set(map(type, side.keys)) for side in sides)
    stem = as_number if numeric else image_stem
    yield [[stem(str(key)) for key in side.keys] for side in sides]
    paths = [[path_key(str(key)) for key in side.keys] for side in sides]
    yield list(paths)
    if sum(any("/" in path for path in side) for side in paths) == 1:
        yield [[path.replace("/", "_") for path in _below_common_folder(side)] for side in paths]
        yield [[path.replace("/", "_") for path in side] for side in paths]  # A subset may share more folders.


def _below_common_folder(paths: list[str]) -> list[str]:
    folders = [path.split("/")[:-1] for path in paths]
    depth = len(list(takewhile(lambda names: len(set(names)) == 1, zip(*folders, strict=False))))
    return [path.split("/", depth)[-1] for path in paths]


def _clash(images: Images, keys: Sequence[Key], place: str) -> InputError | None:
    if len(set(keys)) == len(keys):
        return None
    shared = Counter(keys).most_common(1)[0][0]
    namesakes = [str(name) for name, key in zip(images.keys, keys, strict=True) if key == shared]
    remedy = "Rename or remove one."
    if len(set(map(path_key, namesakes))) == len(namesakes) and any("/" in name for name in namesakes):
        remedy = "Keep the folders in the other side's names, as the `labels` folder of a `yolo val` run does."
    cause = f"the images {examples(namesakes)} have one name, so they cannot be joined by name."
    return InputError(cause, code="name-clash", place=place, remedy=remedy)
