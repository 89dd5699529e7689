"""The attributes in an evaluator's targets. Only those that `slices` names are read."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from detbench.base.errors import InputError
from detbench.base.wording import counted, quoted
from detbench.schema.columns import as_array, as_written
from detbench.schema.slices import BUILT_IN_ATTRIBUTES

Columns = dict[str, NDArray[Any]]


class Attributes(NamedTuple):
    """Of one image, in plain values."""

    of_image: dict[str, object]
    of_objects: dict[str, list[object]]
    object_count: int


def read_attributes(target: Mapping[str, Any], names: Collection[str], object_count: int) -> Attributes:
    of_image = {}
    for name, values in _arrays(target, "image_attributes", names).items():
        of_image[name] = values.item() if values.size == 1 else values.tolist()
    of_objects = {}
    for name, values in _arrays(target, "attributes", names).items():
        if values.shape != (object_count,):
            cause = f"it has {counted(object_count, 'object')}, but `attributes.{name}` has the shape {values.shape}."
            raise InputError(cause, remedy="Give one value an object. Those of the image go in `image_attributes`.")
        of_objects[name] = values.tolist()
    return Attributes(of_image, of_objects, object_count)


def _arrays(target: Mapping[str, Any], key: str, names: Collection[str]) -> Columns:
    given = target.get(key)
    if given is None:
        return {}
    if not isinstance(given, Mapping):
        raise InputError(f"`{key}` must map names to values, not be {quoted(given)}.")
    return {name: _array(given[name], f"{key}.{name}") for name in names if name in given}


def _array(values: Any, name: str) -> NDArray[Any]:
    is_double = getattr(values, "itemsize", 8) == 8  # A tensor of float32 must stay one for `as_written`.
    return as_written(as_array(values, name, widen=is_double))


def attribute_columns(images: Sequence[Attributes], names: Collection[str]) -> tuple[Columns, Columns]:
    """Those of the images, and those of the objects. Where a target lacks one, its values are missing."""
    of_images = {}
    of_objects = {}
    for name in names:
        if any(name in image.of_image for image in images):
            of_images[name] = np.fromiter((image.of_image.get(name) for image in images), dtype=object)
        if any(name in image.of_objects for image in images):
            by_image = (image.of_objects.get(name, [None] * image.object_count) for image in images)
            of_objects[name] = np.fromiter((value for values in by_image for value in values), dtype=object)
        if name not in (*of_images, *of_objects, *BUILT_IN_ATTRIBUTES):
            remedy = "Give it in each target's `image_attributes` or, with a value for each object, `attributes`."
            cause = f"no target has the attribute {quoted(name)}."
            raise InputError(cause, "bad-setting", place="slices", remedy=remedy, setting="slices")
    return of_images, of_objects
