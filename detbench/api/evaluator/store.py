"""Keeps an evaluator's batches, and gives each image once, in an order that does not depend on theirs."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import accumulate
from typing import Any, NamedTuple

import numpy as np

from detbench.api.evaluator.attributes import Attributes
from detbench.api.evaluator.batches import Batch, Coordinates
from detbench.api.evaluator.sides import BatchSide, join_sides
from detbench.base.arrays import Floats, Ints
from detbench.base.errors import InputError
from detbench.base.sorting import expand_ranges
from detbench.base.wording import examples, quoted
from detbench.schema.catalogs import Images, Key, id_order
from detbench.schema.dataset import Dataset
from detbench.schema.indexing import index_classes
from detbench.schema.notes import Note
from detbench.schema.shapes.boxes import Boxes

SIDES = ("predictions", "targets")


class _Image(NamedTuple):
    batch: Batch
    position: int

    def content(self, name: str) -> list[str]:
        side: BatchSide | None = getattr(self.batch, name)
        return [] if side is None else side.content(self.position)

    def truth(self) -> list[str]:
        return [*self.content("targets"), repr(self.batch.attributes[self.position : self.position + 1])]


@dataclass(eq=False, repr=False)
class Store:
    batches: list[Batch] = field(default_factory=list)
    changed_ids: set[Key] = field(default_factory=set)
    """The ids that came again with other predictions."""
    _by_id: dict[Key, _Image] = field(default_factory=dict)
    _layouts: dict[str, str] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self._by_id) or sum(len(batch.ids) for batch in self.batches)

    def add(self, batches: list[Batch]) -> None:
        """Adds all of them or, if it raises, none."""
        has_id = {key is not None for batch in (*self.batches[:1], *batches) for key in batch.ids}
        if len(has_id) > 1:
            remedy = "Give it for all or for none."
            raise InputError("some images have an `image_id` and some have none.", remedy=remedy)
        layouts = self._agreed_layouts(batches)
        accepted: dict[Key, _Image] = {}
        changed_ids = set()
        for batch in batches if True in has_id else ():
            for index, key in enumerate(batch.ids):
                assert key is not None
                image = _Image(batch, index)
                if earlier := accepted.get(key) or self._by_id.get(key):
                    if earlier.truth() != image.truth():
                        cause = f"image_id {quoted(key)} came twice with different targets."
                        raise InputError(cause, remedy="Give each image its own id.")
                    if earlier.content("predictions") != image.content("predictions"):
                        changed_ids.add(key)
                    # Chosen by content, so that the order of batches and ranks cannot matter.
                    image = min(earlier, image, key=lambda candidate: candidate.content("predictions"))
                accepted[key] = image
        self._by_id.update(accepted)
        self._layouts = layouts
        self.batches += batches
        self.changed_ids |= changed_ids

    def _agreed_layouts(self, batches: list[Batch]) -> dict[str, str]:
        layouts = dict(self._layouts)
        for batch in batches:
            for name in SIDES:
                side: BatchSide | None = getattr(batch, name)
                if side and any(side.counts) and layouts.setdefault(name, side.layout()) != side.layout():
                    cause = f"these {name} have {side.layout()}, but earlier ones had {layouts[name]}."
                    raise InputError(cause, remedy="Give every image the same keys, and set `geometry`.")
        return layouts

    def repeat_notes(self) -> list[Note]:
        if not self.changed_ids:
            return []
        names = examples(sorted(self.changed_ids, key=str))
        cause = f"{{count}} came again with other predictions ({names}); one set is kept."
        remedy = "Was reset() called between epochs?"
        return [Note.of("repeated-images-differ", len(self.changed_ids), "image", cause, remedy=remedy)]

    def images_in_order(self) -> tuple[Sequence[Key], Ints]:
        """The ids, rising, and where each image stands among those of all the batches."""
        starts = [0, *accumulate(len(batch.ids) for batch in self.batches)]
        if not self._by_id:
            return range(starts[-1]), np.arange(starts[-1])
        start_of = dict(zip(map(id, self.batches), starts, strict=False))
        ids = list(self._by_id)
        order = id_order(ids)
        positions = np.array([start_of[id(image.batch)] + image.position for image in self._by_id.values()])
        return [ids[position] for position in order], positions[order]

    def sizes(self, name: str, positions: Ints) -> Floats | None:
        """The `sizes` or the `input_sizes` of the images at these positions."""
        stated = [(getattr(batch, name), len(batch.ids)) for batch in self.batches]
        if all(sizes is None for sizes, _ in stated):
            return None
        known: list[Floats] = [np.full((count, 2), np.nan) if sizes is None else sizes for sizes, count in stated]
        return np.concatenate(known)[positions]

    def attributes(self, positions: Ints) -> list[Attributes]:
        of_each = [attributes for batch in self.batches for attributes in batch.attributes]
        return [of_each[position] for position in positions.tolist()] if of_each else []

    def dataset(self, name: str, images: Images, positions: Ints, coordinates: Coordinates, classes: Any) -> Dataset:
        """The `predictions` or the `targets` of the images at these positions."""
        side = join_sides([getattr(batch, name) for batch in self.batches])
        counts = np.array(side.counts)
        if not np.array_equal(positions, np.arange(len(counts))):
            side = side.take(expand_ranges((np.cumsum(counts) - counts)[positions], counts[positions])[1])
        columns: dict[str, Any] = side.columns
        class_catalog, label = index_classes(columns.pop("label"), classes)
        boxes_derived = "boxes" not in columns
        if boxes_derived:
            from detbench.schema.shapes.from_objects import boxes_around  # Boxes need none of it.

            boxes = boxes_around(side.shapes, is_truth=name == "targets")
        else:
            boxes = Boxes(columns.pop("boxes"), *coordinates)
        image = np.repeat(np.arange(len(images)), counts[positions])
        columns |= {"shapes": side.shapes, "unread": side.unread, "boxes_derived": boxes_derived}
        dataset = Dataset(image, label, boxes, images, class_catalog, **columns)
        dataset.validate()
        return dataset
