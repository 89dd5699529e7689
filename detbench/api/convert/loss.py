"""Counts what a dataset holds and a format does not."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from detbench.api.convert.shapes import differs_from_box
from detbench.api.convert.target import Target
from detbench.base.errors import InputError
from detbench.base.wording import counted
from detbench.schema.catalogs import Classes, Images
from detbench.schema.dataset import Dataset
from detbench.schema.geometries import ALL_SHAPES, IN_WORDS
from detbench.schema.notes import Note

FLAGS = ("crowd", "difficult")
SHAPE_WORDS = frozenset(IN_WORDS[kind] for kind in ALL_SHAPES)
BLANKS = (None, 0, "", "0", "Unspecified")  # No set, since a value may be a list.
"""What files put in a column to say nothing."""


class Content(NamedTuple):
    stored_by: tuple[str, ...]  # Any of these entries of `stores` keeps it.
    affected: int
    words: str


def row_content(dataset: Dataset, wanted_shapes: Collection[str]) -> Iterator[Content]:
    def in_rows(name: str, count: int, *stored_by: str, whose: str = "") -> Content:
        return Content(stored_by, int(count), f"`{name}`, which {counted(int(count), 'row')}{whose} had")

    yield in_rows("score", 0 if dataset.score is None else len(dataset), "score")
    yield in_rows("area", (~np.isclose(dataset.areas(), dataset.boxes.areas(), rtol=1e-9, atol=0)).sum(), "area")
    for name in FLAGS:
        yield in_rows(name, dataset.flags(name).sum(), name)
    for name, column in dataset.extras.items():
        yield in_rows(name, _filled(column), "extras", f"extras.{name}")
    for name, count in dataset.unread.items():
        if name not in SHAPE_WORDS:
            yield in_rows(name, count, whose=" of the source")
    for name, tags in dataset.tags.items():
        words = f"the tag `{name}`, which classes had {counted(len(tags), 'time')}"
        yield Content(("tags", f"tags.{name}"), len(tags), words)
    for kind in sorted(wanted_shapes):
        name = IN_WORDS[kind]
        count = differs_from_box(dataset, kind).sum() if kind in dataset.shapes else dataset.unread.get(name, 0)
        yield in_rows(name, count, kind, whose=" of the source")


def unread_shape_notes(dataset: Dataset, written: Collection[str]) -> Iterator[Note]:
    """For shapes that the format would have stored. Most often, `load` was not asked for them."""
    for kind in sorted(set(written) - set(dataset.shapes)):
        if count := dataset.unread.get(IN_WORDS[kind], 0):
            cause = f"The `{IN_WORDS[kind]}` of {{count}} were not read, and so are not written."
            remedy = "" if kind in dataset.origin.shapes else f"Load the dataset with `geometry={kind!r}`."
            yield Note.of("not-stored", count, "row", cause, remedy=remedy)


def added_box_notes(dataset: Dataset, draft: Path, target: Target, splits: Sequence[str]) -> Iterator[Note]:
    """Detections without boxes are scored and sized by their shapes. Only the reader can tell if they still are."""
    if dataset.score is None or not dataset.boxes_derived or not dataset.shapes:
        return
    with suppress(InputError):  # Some files can be read only with further options.
        if not target.read_back(draft, *splits[:1]).boxes_derived:
            cause = "{count} had no box, and now count as having one: it is scored by default, and sets the size range."
            flags = " or ".join(f"`-g {kind}`" for kind in dataset.shapes)
            remedy = f"To score them as before, pass {flags} and set the metric's `detection_area` to `shape`."
            yield Note.of("boxes-added", len(dataset), "detection", cause, remedy=remedy)


def _filled(column: NDArray[Any]) -> int:
    if column.dtype.kind in "biuf":
        return int(np.count_nonzero(np.nan_to_num(column)))
    return len(column) - sum(map(BLANKS.__contains__, column.tolist()))


def catalog_content(dataset: Dataset) -> Iterator[Content]:
    images = dataset.images
    classes = dataset.classes
    empty = int((np.bincount(dataset.image, minlength=len(images)) == 0).sum())
    yield Content(("empty-images",), empty, f"{counted(empty, 'image')} without boxes")
    sized = int((~np.isnan(images.known_sizes()[:, 0])).sum())
    yield Content(("image-sizes",), sized, f"the sizes of {counted(sized, 'image')}")
    yield Content(("ids",), _with_ids(images), f"the ids of {counted(len(images), 'image')}")
    bare = len(images) if images.names is None else 0
    advice = "They are written as if they were names; `source.ground_truth` gives the real ones"
    yield Content(("ids",), bare, f"the bare ids of {counted(bare, 'image')}. {advice}")
    yield Content(("ids", "class-ids"), _with_ids(classes), f"the ids and order of {counted(len(classes), 'class')}")


def _with_ids(catalog: Images | Classes) -> int:
    """Bare ids are written in place of names."""
    return len(catalog) if catalog.ids is not None and catalog.names is not None else 0


def loss_notes(contents: Collection[Content], format: str, stores: set[str]) -> Iterator[Note]:
    for stored_by, affected, words in contents:
        if affected and stores.isdisjoint(stored_by):
            unflagged = stored_by and stored_by[0] in FLAGS and stores.isdisjoint(FLAGS)
            effect = " They become ordinary objects, which changes scores." if unflagged else ""
            yield Note.of("not-stored", affected, "row", f"{format} does not store {words}.{effect}")
