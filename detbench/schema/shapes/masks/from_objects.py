"""Turns masks that callers hold (RLE dicts, polygons, bitmaps) into a column."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from detbench.base.arrays import Floats
from detbench.base.errors import ArrayError, RowError
from detbench.base.ragged import Ragged
from detbench.base.wording import quoted
from detbench.schema.columns import Column, as_array
from detbench.schema.shapes.masks import Masks, require_image_sizes, rle
from detbench.schema.shapes.masks.runs import MOST_PIXELS, join_runs, runs_of_bitmaps

FORMS = "Give each mask as an RLE dict, a list of polygons, or an array of (height, width)."
PIXELS_AT_ONCE = 2**25  # So many are copied from a GPU, or converted, in one go.


def masks_from(values: Column, normalized: bool = False) -> Masks:
    """From one array of (rows, height, width) or (rows, 1, height, width), or from a list with an item a row.

    An item is an RLE dict of either kind, a polygon or a list of them, a bitmap, or None. `normalized` is of polygons.
    """
    if _is_array(values) and values.dtype != object:
        if not len(values.shape) or (len(values) and not _is_stack(values)):
            cause = f"`masks` must have the shape (n, height, width), not {tuple(values.shape)}."
            raise ArrayError(cause, remedy="Give polygons or RLE dicts as a list.")
        if not len(values):
            return _in_units(Masks.absent(0), normalized)
        if len(values.shape) == 4 or values.shape[2] != 2:  # Else they may be points.
            return _in_units(_of_bitmaps([values.reshape(len(values), *values.shape[-2:])]), normalized)
    elif not isinstance(values, Collection) or isinstance(values, str | bytes | Mapping):
        raise ArrayError(f"`masks` must be an array, or a list with a mask a row, not {type(values).__name__}.")

    items = list(values)
    rows_by_reader: dict[Callable[[list[Any]], Masks], list[int]] = {}
    for row, value in enumerate(items):
        rows_by_reader.setdefault(_reader_of(value), []).append(row)
    parts = []
    for read, rows in rows_by_reader.items():
        with _rows_renumbered(rows):
            parts.append(read([items[row] for row in rows]))
    masks = parts[0] if parts else Masks.absent(0)
    if len(parts) > 1:
        masks = masks.concat(parts[1:]).take(np.argsort(np.concatenate(list(rows_by_reader.values()))))
    return _in_units(masks, normalized)


def _in_units(masks: Masks, normalized: bool) -> Masks:
    return replace(masks, normalized=True) if normalized else masks


@contextmanager
def _rows_renumbered(rows: Sequence[int]) -> Iterator[None]:
    try:
        yield
    except RowError as error:
        raise RowError(rows[error.row], error.cause, error.remedy, error.code) from None


def _is_array(value: object) -> bool:
    return hasattr(value, "shape") and hasattr(value, "reshape")


def _is_stack(array: Any) -> bool:
    return len(array.shape) == 3 or (len(array.shape) == 4 and array.shape[1] == 1)


def _reader_of(value: Any) -> Callable[[list[Any]], Masks]:
    if type(value) is dict or isinstance(value, Mapping):  # The first test is far quicker.
        return _of_rle
    if not _is_array(value) or len(value.shape) < 2:
        return _of_polygons
    if value.shape[-1] == 2:
        numbers = as_array(value, "masks")
        if not numbers.size or not np.isin(numbers, (0, 1)).all():
            return _of_polygons
    return _of_single_bitmaps


def _of_rle(items: list[Mapping[str, Any]]) -> Masks:
    sides: list[float] = []
    texts = []
    for row, item in enumerate(items):
        try:
            height, width = item["size"]
            sides += float(width), float(height)
            texts.append(_compressed(item["counts"]))
        except (KeyError, TypeError, ValueError, OverflowError):
            cause = "an RLE needs `size`, as [height, width], and `counts`, as text or as whole numbers from 0."
            raise RowError(row, cause, "Encode the mask with pycocotools.mask.encode.") from None
    if plain := [row for row, text in enumerate(texts) if isinstance(text, np.ndarray)]:
        counts = [texts[row] for row in plain]
        encoded = rle.encode(Ragged.of(np.concatenate(counts), list(map(len, counts))))
        for position, row in enumerate(plain):
            texts[row] = encoded[position].tobytes()
    text = Ragged.of(np.frombuffer(b"".join(texts), dtype=np.uint8), list(map(len, texts)))
    return Masks.absent(len(items)).with_rle(text, np.reshape(sides, (-1, 2)))


def _compressed(counts: Any) -> Any:
    """Bytes, or the array of counts that is yet to be compressed."""
    if not len(counts):
        raise ValueError
    if isinstance(counts, str):
        return counts.encode()
    if isinstance(counts, bytes):
        return counts
    numbers = as_array(counts, "counts")
    if numbers.ndim != 1 or (numbers % 1).any() or not 0 <= numbers.min() <= numbers.max() <= MOST_PIXELS:
        raise ValueError
    return numbers.astype(np.int64)


def _of_polygons(items: list[Any]) -> Masks:
    polygons: list[Floats] = []
    part_count = np.empty(len(items), dtype=np.int64)
    for row, item in enumerate(items):
        try:
            parts = [part for part in map(_points, _parts(item)) if len(part)]
        except (TypeError, ValueError, LookupError):
            raise RowError(row, f"the mask is not a list of x and y in turn: {quoted(item)}.", FORMS) from None
        if len(parts) > 2 and all(part.shape == parts[0].shape and np.isin(part, (0, 1)).all() for part in parts):
            raise RowError(row, "lists are read as polygons, but these look like a bitmap.", "Give it as an array.")
        polygons += parts
        part_count[row] = len(parts)
    part_length = np.array(list(map(len, polygons)), dtype=np.int64)
    return Masks.of_polygons(np.concatenate([np.empty((0, 2)), *polygons]), part_length, part_count)


def _parts(item: Any) -> Any:
    if isinstance(item, str | bytes):
        raise TypeError
    if item is None or not len(item):
        return []
    first = item[0]
    starts_with_number = not isinstance(first, list | tuple) and not np.ndim(first)
    starts_with_point = not starts_with_number and len(first) == 2 and not np.ndim(first[0])
    return [item] if starts_with_number or starts_with_point else item


def _points(polygon: Any) -> Floats:
    numbers = as_array(polygon, "masks").astype(np.float64)
    if numbers.ndim > 1 and numbers.shape[-1] != 2:
        raise ValueError
    return numbers.reshape(-1, 2)


def _of_single_bitmaps(items: list[Any]) -> Masks:
    for row, item in enumerate(items):
        if tuple(item.shape[:-2]) not in ((), (1,)):
            raise RowError(row, f"the mask has the shape {tuple(item.shape)}.", FORMS)
    return _of_bitmaps([item.reshape(1, *item.shape[-2:]) for item in items])


def _of_bitmaps(stacks: list[Any]) -> Masks:
    """Each stack is (masks, height, width)."""
    size = np.repeat([(stack.shape[2], stack.shape[1]) for stack in stacks], list(map(len, stacks)), axis=0)
    require_image_sizes(size)
    runs = []
    first_row = 0
    for stack in stacks:
        step = max(PIXELS_AT_ONCE // (stack.shape[1] * stack.shape[2]), 1)
        for start in range(0, len(stack), step):
            runs.append(runs_of_bitmaps(_flags(stack[start : start + step], first_row + start)))
        first_row += len(stack)
    return Masks.of_runs(join_runs(runs), size)


def _flags(stack: Any, first_row: int) -> NDArray[np.bool_]:
    """Masks of 0 and 1, or of 0 and 255. Anything else may be a probability, a logit or an object's number."""
    pixels = as_array(stack, "masks", widen=False)
    if pixels.dtype.kind not in "biuf":
        raise RowError(first_row, f"the mask holds {pixels.dtype}, not booleans or numbers.", FORMS)
    if pixels.dtype == np.bool_ or (pixels.dtype == np.uint8 and pixels.max() <= 1):
        return pixels.view(np.bool_)
    flags: NDArray[np.bool_] = pixels != 0
    for row, (mask, is_set) in enumerate(zip(pixels, flags, strict=True), first_row):
        values = mask[is_set]
        if not ((values == 1).all() or (values == 255).all()):
            cause = f"the mask holds values such as {values[values != 1][0]:g}, but must hold only 0 and 1."
            remedy = "Threshold it first: `masks > 0.5` for probabilities, `masks > 0` for logits."
            raise RowError(row, cause, remedy, "soft-masks")
    return flags
