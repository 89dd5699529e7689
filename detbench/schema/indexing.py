"""Turns columns of ids or names into catalogs, and each row's position in them."""

from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import compress
from typing import Any

from detbench.base.arrays import Ints
from detbench.base.errors import ArrayError, InputError
from detbench.base.wording import examples, quoted
from detbench.schema.catalogs import Classes, Images, Key, look_up, plain_keys, valid_sizes
from detbench.schema.columns import Column, attribute_columns, factorize, float_column, key_column


def _as_catalog(keys: list[Key]) -> dict[str, Any]:
    """Text is taken for names, anything else for ids."""
    return {"names": keys} if keys and set(map(type, keys)) == {str} else {"ids": keys}


def _positions_in(listed: Sequence[Key], keys: list[Key], column: str, listing: str) -> Ints:
    listed = plain_keys(listed)
    if len(set(listed)) < len(listed):
        twice = [key for key, count in Counter(listed).items() if count > 1]
        raise InputError(f"`{listing}` holds {examples(twice)} more than once.", remedy="List each once.")
    positions = look_up(listed, plain_keys(keys))
    if positions.min(initial=0) < 0:
        missing = examples(compress(keys, positions < 0))
        raise InputError(f"`{column}` holds {missing}, which `{listing}` lacks.", remedy="Add them to it.")
    return positions


def index_images(
    image: Column, all_images: Column | None, image_sizes: Column | None, attributes: Mapping[str, Column] | None
) -> tuple[Images, Ints]:
    keys, positions = factorize(key_column(image, "image"))
    if all_images is None:
        if image_sizes is not None or attributes:
            name = "image_attributes" if attributes else "image_sizes"
            raise ArrayError(f"`{name}` has one row for each of `all_images`, which is missing.")
        return Images(**_as_catalog(keys)), positions
    listed = key_column(all_images, "all_images").tolist()
    sizes = None if image_sizes is None else valid_sizes(float_column(image_sizes, "image_sizes", width=2))
    columns = attribute_columns(attributes, "image_attributes")
    images = Images(**_as_catalog(listed), sizes=sizes, complete=True, attributes=columns)
    return images, _positions_in(listed, keys, "image", "all_images")[positions]


def index_classes(label: Column, classes: Column | Mapping[int, str] | None) -> tuple[Classes, Ints]:
    keys, positions = factorize(key_column(label, "label"))
    if classes is None:
        return Classes(**_as_catalog(keys)), positions
    named = class_mapping(classes)
    ids = list(named)
    names = list(named.values())
    listed = names if "names" in _as_catalog(keys) else ids
    return Classes(ids, names), _positions_in(listed, keys, "label", "classes")[positions]


def class_mapping(classes: Column | Mapping[int, str]) -> dict[Key, str]:
    """Names by id, from a list or a mapping."""
    if isinstance(classes, str):
        raise ArrayError(f"`classes` must be a list of names or a mapping from ids to names, not {quoted(classes)}.")
    named = classes if isinstance(classes, Mapping) else dict(enumerate(key_column(classes, "classes").tolist()))
    return dict(zip(key_column(list(named), "classes").tolist(), map(str, named.values()), strict=True))
