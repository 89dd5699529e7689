"""Masks, kept as they were read: as polygons or as compressed RLE. No bitmap is ever built."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from detbench.base.arrays import Flags, Floats, Ints, as_positions
from detbench.base.errors import InputError, RowError
from detbench.base.ragged import Ragged, reduce_rows
from detbench.base.sorting import split_by_weight
from detbench.base.threads import map_in_threads
from detbench.schema.places import Places
from detbench.schema.shapes import Shapes
from detbench.schema.shapes.boxes import Boxes
from detbench.schema.shapes.masks import rle
from detbench.schema.shapes.masks.rasterise import rasterise
from detbench.schema.shapes.masks.runs import MOST_PIXELS, Runs, contours, join_runs

BLOCK_RUNS = 400_000  # So many are worked at once. Fewer cost more calls, and more cost memory.
_RAGGED = ("text", "points", "part_length")
_FIXED = ("size", "pixels", "tight_box")


@dataclass(frozen=True, eq=False, repr=False)
class Masks(Shapes):
    """A row has RLE text, or polygons, or neither: then its mask is missing."""

    text: Ragged  # of uint8
    points: Ragged  # of (x, y): those of all the row's polygons
    part_length: Ragged  # the points of each of the row's polygons
    size: Ints  # (rows, 2): the width and height of the image; 0 for polygons until `on_images`
    pixels: Floats  # (rows,): NaN until `measured`
    tight_box: Floats  # (rows, 4): the pixels' left, top, width and height; NaN until `measured`
    normalized: bool = False
    places: Places | None = None
    """Set where RLE is checked only once it is decoded, so that the error can still name the row's place."""

    @classmethod
    def of_polygons(cls, points: Floats, part_length: Ints, part_count: Ints, normalized: bool = False) -> "Masks":
        """`points` is (points, 2), `part_length` (polygons,) and `part_count` (rows,). A row with 0 is missing."""
        rows = len(part_count)
        point_count = reduce_rows(np.add, part_length, part_count)
        no_text = Ragged.of(np.empty(0, dtype=np.uint8), np.zeros(rows))
        polygons = Ragged.of(points, point_count), Ragged.of(part_length, part_count)
        if not np.isfinite(points).all():
            row = np.searchsorted(np.cumsum(point_count), np.isfinite(points).all(axis=1).argmin(), side="right")
            raise RowError(row, "a point of the polygon is not a finite number.", "Correct it.")
        size = np.zeros((rows, 2), dtype=np.int64)
        return cls(no_text, *polygons, size, np.full(rows, np.nan), np.full((rows, 4), np.nan), normalized)

    @classmethod
    def absent(cls, rows: int) -> "Masks":
        return cls.of_polygons(np.empty((0, 2)), np.empty(0, dtype=np.int64), np.zeros(rows, dtype=np.int64))

    def with_rle(
        self, text: Ragged, size: Floats | Ints, counts: Ragged | None = None, places: Places | None = None
    ) -> "Masks":
        """Gives RLE to the rows whose `text`, or else plain `counts`, is not empty, and checks it.

        `size` is (rows, 2): width and height. With `places`, a row is checked only when it is first needed.
        """
        if counts is not None and len(plain := np.flatnonzero(counts.length)):
            counts = counts.take(plain)
            # What is beyond any image must not wrap around to a sound number.
            encoded = rle.encode(Ragged.of(counts.flat().clip(-1, MOST_PIXELS), counts.length))
            source = np.arange(len(self))
            source[plain] = len(self) + np.arange(len(plain))
            text = text.concat([encoded]).take(source)
        has_text = text.length > 0
        require_image_sizes(np.where(has_text[:, None], size, 1))
        size = np.where(has_text[:, None], size, self.size).astype(np.int64)
        masks = replace(self, text=text, size=size, places=places)
        return masks if places else masks.measured(np.flatnonzero(has_text))

    @classmethod
    def of_runs(cls, runs: Runs, size: Ints) -> "Masks":
        text = rle.encode(rle.counts_of(runs, size.prod(axis=1)))
        measures: dict[str, Any] = {
            "pixels": runs.areas().astype(np.float64),
            "tight_box": runs.tight_boxes(size[:, 1]),
        }
        return replace(cls.absent(len(size)), text=text, size=size, **measures)

    @classmethod
    def of_boxes(cls, boxes: Boxes) -> "Masks":
        left, top, right, bottom = boxes.corners()
        points = np.column_stack([left, top, left, bottom, right, bottom, right, top]).reshape(-1, 2)
        one_each = np.ones(len(boxes), dtype=np.int64)
        return cls.of_polygons(points, 4 * one_each, one_each, boxes.normalized)

    def __len__(self) -> int:
        return len(self.size)

    @property
    def is_rle(self) -> Flags:
        return self.text.length > 0

    def missing(self) -> Flags:
        return np.asarray(~self.is_rle & (self.part_length.length == 0))

    def take(self, rows: Ints | Flags) -> "Masks":
        rows = as_positions(rows, len(self))
        ragged = {name: getattr(self, name).take(rows) for name in _RAGGED}
        fixed = {name: getattr(self, name).take(rows, axis=0) for name in _FIXED}
        return replace(self, **ragged, **fixed, places=self.places and self.places.take(rows))

    def concat(self, others: Sequence["Masks"]) -> "Masks":
        parts = [part.checked() for part in (self, *others)]
        columns: dict[str, Any] = {name: np.concatenate([getattr(part, name) for part in parts]) for name in _FIXED}
        columns |= {name: getattr(self, name).concat([getattr(part, name) for part in others]) for name in _RAGGED}
        return replace(self, **columns, places=None)

    def arrays(self) -> dict[str, NDArray[Any]]:
        return self.stated_arrays() | {name: getattr(self, name) for name in _FIXED}

    def stated_arrays(self) -> dict[str, NDArray[Any]]:
        return {key: array for name in _RAGGED for key, array in getattr(self, name).arrays(name).items()}

    def with_arrays(self, arrays: Mapping[str, NDArray[Any]]) -> "Masks":
        columns: dict[str, Any] = {name: Ragged.from_arrays(arrays, name) for name in _RAGGED}
        columns |= {name: arrays[name] for name in _FIXED}
        return replace(self, **columns)

    def enclosing(self) -> Boxes:
        """Around the points of polygons, and the pixels of RLE."""
        tight_box = self.checked().tight_box
        boxes = tight_box / np.tile(self.size.clip(min=1), 2) if self.normalized else tight_box.copy()
        drawn = np.flatnonzero(~self.is_rle)
        polygons = self.points.take(drawn)
        points = polygons.flat()
        low = reduce_rows(np.minimum, points, polygons.length)
        high = reduce_rows(np.maximum, points, polygons.length)
        boxes[drawn] = np.hstack([low, high - low])
        return Boxes(boxes, "xywh", self.normalized)

    def areas(self) -> Floats:
        """In pixels. Polygons must be `on_images`."""
        return self.measured().pixels

    def in_units(self, normalized: bool, image_sizes: Floats) -> "Masks":
        if normalized == self.normalized:
            return self
        scale = np.repeat(image_sizes, self.points.length, axis=0)
        points = self.points.flat() / scale if normalized else self.points.flat() * scale
        return replace(self, points=Ragged.of(points, self.points.length), normalized=normalized)

    def on_images(self, image_sizes: Floats) -> "Masks":
        """Ready to be drawn. `image_sizes` is (rows, 2), and may be NaN only for RLE, whose own size must agree."""
        differs = self.is_rle & (self.size != image_sizes).any(axis=1) & ~np.isnan(image_sizes[:, 0])
        if differs.any():
            row = int(differs.argmax())
            (width, height), (image_width, image_height) = self.size[row], image_sizes[row]
            remedy = "Encode the mask at the size of the image that was labelled."
            if (height, width) == (image_width, image_height):
                remedy = "An RLE's `size` is [height, width]. Check that, and the image's own width and height."
            cause = f"the mask is {width} wide and {height} high, but its image is {image_width:g} x {image_height:g}."
            raise RowError(row, cause, remedy, "mask-size")
        is_polygon = (self.part_length.length > 0)[:, None]
        require_image_sizes(np.where(is_polygon, image_sizes, 1))
        return replace(self, size=np.where(is_polygon, image_sizes, self.size).astype(np.int64))

    def polygons(self, row: int) -> list[Floats]:
        """The row's own, or else the outlines of its pixels. Those of holes run anticlockwise on the screen."""
        if not self.is_rle[row]:
            return np.split(self.points[row], np.cumsum(self.part_length[row]))[:-1]
        outlines = contours(self.take(np.array([row])).runs(), int(self.size[row, 1]))
        return [outline / self.size[row] for outline in outlines] if self.normalized else outlines

    def outline(self, row: int) -> list[Floats]:
        return [np.vstack([polygon, polygon[:1]]) for polygon in self.polygons(row)]

    def runs(self) -> Runs:
        """Of every row. For many rows, call it on each of `blocks`."""
        if self.is_rle.all():
            return self._decoded()
        points = self.points.flat()
        if self.normalized:
            points = points * np.repeat(self.size, self.points.length, axis=0)
        drawn = rasterise(points, self.part_length.flat(), self.part_length.length, self.size)
        if not len(encoded := np.flatnonzero(self.is_rle)):
            return drawn
        source = np.arange(len(self))
        source[encoded] = len(self) + np.arange(len(encoded))
        return join_runs([drawn, self.take(encoded)._decoded()]).take(source)

    def _decoded(self) -> Runs:
        """Of rows that are all RLE. What has been measured has been checked."""
        if not np.isnan(self.pixels).any():
            return rle.decode(self.text)
        runs, sound = rle.decode_and_check(self.text, self.size.prod(axis=1))
        if sound.all():
            return runs
        row = sound.argmin()
        width, height = self.size[row]
        cause = f"the runs of the mask's RLE do not add up to its size, {width} x {height}."
        remedy = "Encode the mask again, with pycocotools.mask.encode."
        if self.places:
            raise InputError(cause, "bad-file", place=self.places.describe(row), remedy=remedy)
        raise RowError(row, cause, remedy)

    def run_estimates(self) -> Ints:
        """(rows,): about how many runs each mask has. Polygons count for more, since drawing takes more memory."""
        return self.text.length // 2 + self.size[:, 0] * ~self.is_rle + 1

    def blocks(self, rows: Ints) -> list[Ints]:
        """The rows, cut into blocks of about `BLOCK_RUNS`."""
        return [rows[first:stop] for first, stop in split_by_weight(self.run_estimates()[rows], BLOCK_RUNS)]

    def checked(self) -> "Masks":
        """With all its RLE checked and measured."""
        if self.places is None:
            return self
        return replace(self.measured(np.flatnonzero(self.is_rle & np.isnan(self.pixels))), places=None)

    def measured(self, rows: Ints | None = None) -> "Masks":
        """With `pixels` and `tight_box` for these rows, or for all that lack them."""
        rows = np.flatnonzero(np.isnan(self.pixels)) if rows is None else rows
        if not len(rows):
            return self
        measured = replace(self, pixels=self.pixels.copy(), tight_box=self.tight_box.copy())

        def measure(block: Ints) -> None:
            masks = self.take(block)
            try:
                runs = masks.runs()
            except RowError as error:
                raise RowError(block[error.row], error.cause, error.remedy) from None
            measured.pixels[block] = runs.areas()
            measured.tight_box[block] = runs.tight_boxes(masks.size[:, 1])

        map_in_threads(measure, self.blocks(rows))
        return measured


def require_image_sizes(size: Floats | Ints) -> None:
    """`size` is (rows, 2)."""
    with np.errstate(over="ignore", invalid="ignore"):
        is_whole = (size >= 1) & (size == np.floor(size))
        is_sound = is_whole[:, 0] & is_whole[:, 1] & (np.multiply(*size.T, dtype=float) <= MOST_PIXELS)
    if not is_sound.all():
        width, height = size[is_sound.argmin()]
        cause = f"the mask's image is {width:g} x {height:g}, but must have from 1 to {MOST_PIXELS:,} whole pixels."
        raise RowError(
            is_sound.argmin(), cause, "Correct the size.", "too-large" if min(width, height) > 1 else "bad-file"
        )
