"""What one call of `evaluate` leaves behind.

Nothing is matched yet. The entries of `evalImgs` only point to their batch, so that `accumulate` can match the images
of any number of batches and ranks in one run of the engine. An entry gets its content when somebody reads it.
"""

from collections.abc import Iterator, MutableMapping
from functools import cached_property
from itertools import product, repeat
from operator import is_
from typing import Any

import numpy as np
from numpy.typing import NDArray

from detbench.base.arrays import Ints
from detbench.base.errors import InputError
from detbench.base.sorting import run_starts
from detbench.cocoapi.groups import Group
from detbench.cocoapi.records import Record
from detbench.cocoapi.rules import EveryPair, protocol_of, scored_rows, task_of
from detbench.cocoapi.settings import Settings
from detbench.cocoapi.sides import Sides, join_sides
from detbench.engine import rank_order
from detbench.schema.catalogs import Key

Entries = NDArray[np.object_]
"""(classes, size ranges, images). None where the image has neither objects nor detections of the class."""


class Batch:
    def __init__(self, sides: Sides, image_ids: list[Key], settings: Settings) -> None:
        self.sides = sides
        self.image_ids = image_ids
        self.settings = settings
        self.contents: dict[int, list[Record]] = {}
        """The entries that were read, by group. Whoever read them may have changed them."""

    def __reduce__(self) -> tuple[Any, ...]:
        return Batch, (self.sides, self.image_ids, self.settings), {"contents": self.contents}

    @cached_property
    def entries(self) -> Entries:
        self._require_coco_rules()
        settings = self.settings
        has_rows: Any = np.zeros((len(self.sides.truth.classes), 1, len(self.image_ids)), dtype=np.bool_)
        for side in (self.sides.truth, self.sides.detections):
            has_rows[side.label, 0, side.image] = True
        has_rows = has_rows[: len(settings.class_ids)]
        if not settings.by_class:
            has_rows = has_rows.any(axis=0, keepdims=True)
        has_entry = has_rows.repeat(len(settings.size_ranges), axis=1)
        positions = np.flatnonzero(has_entry).tolist()
        entries = np.empty(has_entry.shape, dtype=object)
        entries[has_entry] = np.fromiter(map(Entry, repeat(self), positions), object, len(positions))
        return entries

    def content(self, position: int) -> Record:
        class_and_range, image = divmod(position, len(self.image_ids))
        label, size_range = divmod(class_and_range, len(self.settings.size_ranges))
        group = label * len(self.image_ids) + image
        if group not in self.contents:
            protocol = protocol_of(self.settings.thresholds)
            self.contents[group] = self._groups[group].entries(self.settings.size_ranges, self.settings.limit, protocol)
        return self.contents[group][size_range]

    def overlaps(self) -> dict[tuple[Key, Key], Any]:
        """The `ious` of a `COCOeval`."""
        self._require_coco_rules()
        empty: dict[tuple[Key, Key], Any] = {key: [] for key in product(self.image_ids, self.settings.class_axis)}
        return empty | {(group.image_id, group.class_id): group.overlaps for group in self._groups.values()}

    def _require_coco_rules(self) -> None:
        if self.sides.truth.tags:
            remedy = "Read `stats` or `eval`, and call evaluate() again after each change to `params`."
            raise InputError("`lvis_style` gives no `evalImgs` or `ious`.", "bad-setting", remedy=remedy)

    @cached_property
    def _groups(self) -> dict[int, Group]:
        settings = self.settings
        objects, detections, _, protocol = task_of(self.sides, settings)
        object_ids = scored_rows(self.sides.truth, settings).extras["id"]
        detection_ids = scored_rows(self.sides.detections, settings).extras["id"]
        object_group = objects.label * len(self.image_ids) + objects.image
        detection_group = detections.label * len(self.image_ids) + detections.image
        ranked = rank_order(detection_group, detections.score)
        objects_of = _rows_by_key(object_group, np.argsort(object_group, kind="stable"))
        detections_of = _rows_by_key(detection_group, ranked)

        # The pairs come object by object, each with all the detections of its group in rank order.
        shapes = detections.shapes.take(ranked)
        pairs = EveryPair(protocol.overlap).pairs(shapes, detection_group[ranked], objects, object_group, -np.inf)
        first_pair = np.searchsorted(pairs.object, np.arange(len(objects)))
        detection_area = detections.areas()
        no_rows = np.empty(0, dtype=np.int64)

        def group_of(number: int) -> Group:
            label, image = divmod(number, len(self.image_ids))
            object_rows = objects_of.get(number, no_rows)
            rows = detections_of.get(number, no_rows)[: settings.limit]
            has_pairs = len(rows) and len(object_rows)
            return Group(
                self.image_ids[image],
                settings.class_axis[label],
                object_ids[object_rows].tolist(),
                objects.area[object_rows],
                objects.ignored[object_rows],
                objects.reusable[object_rows],
                detection_ids[rows].tolist(),
                detection_area[rows],
                detections.score[rows].tolist(),
                pairs.overlap[np.arange(len(rows))[:, None] + first_pair[object_rows]] if has_pairs else [],
            )

        return {number: group_of(number) for number in objects_of.keys() | detections_of.keys()}


def _rows_by_key(key: Ints, order: Ints) -> dict[int, Ints]:
    starts = run_starts(key[order])
    return dict(zip(key[order[starts]].tolist(), np.split(order, starts)[1:], strict=True))


class Entry(MutableMapping[str, Any], dict[str, Any]):  # type: ignore[metaclass, misc]
    """One of `evalImgs`. It inherits from dict only so that NumPy, like callers, takes it for one."""

    __slots__ = ("batch", "position")

    def __init__(self, batch: Batch, position: int) -> None:
        self.batch = batch
        self.position = position

    def __reduce__(self) -> tuple[Any, ...]:
        return _entry_of, (self.batch, self.position)

    def __getitem__(self, key: str) -> Any:
        return self.batch.content(self.position)[key]

    def __setitem__(self, key: str, value: Any) -> None:
        self.batch.content(self.position)[key] = value

    def __delitem__(self, key: str) -> None:
        del self.batch.content(self.position)[key]

    def __iter__(self) -> Iterator[str]:
        return iter(self.batch.content(self.position))

    def __len__(self) -> int:
        return len(self.batch.content(self.position))

    def __bool__(self) -> bool:
        return True

    def __ne__(self, other: object) -> bool:
        return not self == other

    def __or__(self, other: Any) -> Any:
        return self.copy() | other

    def __repr__(self) -> str:
        return repr(self.copy())

    def copy(self) -> Record:
        return self.batch.content(self.position).copy()


def _entry_of(batch: Batch, position: int) -> Any:
    return batch.entries.flat[position]


def sides_behind(entries: Entries, image_ids: list[Key], settings: Settings) -> tuple[Sides | None, bool]:
    """The rows that the entries point to, and whether each image's entries are still just as its batch made them."""
    positions: dict[Batch, Ints] = {}
    is_intact = True
    for image, column in enumerate(entries.reshape(-1, len(image_ids)).T):
        of_image = column.tolist()
        first = next(filter(None, of_image), None)
        if first is None:
            continue
        if not isinstance(first, Entry) or first.batch.settings != settings:
            return None, False
        batch = first.batch
        image_in_batch = first.position % len(batch.image_ids)
        if batch not in positions:
            positions[batch] = np.full(len(batch.image_ids), -1, dtype=np.int64)
        is_intact &= not batch.contents and positions[batch][image_in_batch] < 0
        is_intact &= all(map(is_, of_image, batch.entries[:, :, image_in_batch].ravel().tolist()))
        positions[batch][image_in_batch] = image
    if not positions:
        return None, False
    sides = join_sides([batch.sides for batch in positions], list(positions.values()), image_ids)
    was_whole = all(batch.sides.may_be_partial and batch.image_ids == image_ids for batch in positions)
    return sides._replace(may_be_partial=was_whole), bool(is_intact)
