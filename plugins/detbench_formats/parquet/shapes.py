"""Masks, keypoints and rotated boxes as columns of lists and records, which older releases skip."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa

from detbench.hooks.helpers import Flags, Floats, Ints
from detbench.hooks.shapes import Keypoints, Masks, Ragged, RotatedBoxes, RowError, rows_placed
from detbench.plugin import Dataset
from detbench_formats.parquet import schema
from detbench_formats.parquet.footers import Footer
from detbench_formats.shared.parquet_file import REWRITE
from detbench_formats.shared.table import as_floats, list_lengths


def described(shapes: Mapping[str, Any], rows: slice) -> schema.ShapeHeader:
    header = schema.ShapeHeader({kind: int((~column.missing()[rows]).sum()) for kind, column in shapes.items()})
    if "keypoints" in shapes:
        header.point_count = shapes["keypoints"].values.shape[1]
        header.limbs = [(int(start), int(end)) for start, end in shapes["keypoints"].limbs]
    if "rotated" in shapes and shapes["rotated"].numbers is not None:
        header.angles = shapes["rotated"].angles
    return header


def to_columns(shapes: Any) -> dict[str, pa.Array]:
    """A row that lacks the shape is null."""
    if isinstance(shapes, Keypoints):
        return {"keypoints": _rows_as_lists(shapes.values, shapes.missing())}
    if isinstance(shapes, RotatedBoxes):
        tables = {"rotated_corners": shapes.corners, "rotated_numbers": shapes.numbers}
        return {name: _rows_as_lists(table, shapes.missing()) for name, table in tables.items() if table is not None}
    polygons = _lists(pa.array(shapes.points.flat().ravel()), 2 * shapes.part_length.flat())
    text = [pa.py_buffer(np.ascontiguousarray(part)) for part in (_offsets(shapes.text.length), shapes.text.flat())]
    members = [pa.LargeStringArray.from_buffers(len(shapes), *text), *map(pa.array, shapes.size.T)]
    return {
        "mask_polygons": _lists(polygons, shapes.part_length.length, shapes.part_length.length == 0),
        "mask_rle": pa.StructArray.from_arrays(members, ["counts", "width", "height"], mask=pa.array(~shapes.is_rle)),
    }


def _offsets(length: Ints) -> Ints:
    return np.append(0, np.cumsum(length)).astype(np.int64)


def _lists(values: pa.Array, length: Ints, missing: Flags | None = None) -> pa.Array:
    return pa.LargeListArray.from_arrays(_offsets(length), values, mask=None if missing is None else pa.array(missing))


def _rows_as_lists(table: Floats, missing: Flags) -> pa.Array:
    return _lists(pa.array(table[~missing].ravel()), ~missing * int(np.prod(table.shape[1:])), missing)


def with_shapes(dataset: Dataset, table: pa.Table, start: int, kinds: Iterable[str], footer: Footer) -> Dataset:
    """`table` has the file's rows from `start` on. The dataset lacks those that only list an image."""
    assert dataset.places is not None
    if len(dataset) < len(table):
        table = table.take(np.asarray(dataset.places.number) - 1 - start)
    with rows_placed(dataset.place):
        shapes = {kind: _from_columns(kind, table, footer.shape_header, footer.normalized) for kind in kinds}
    return replace(dataset, shapes=shapes)


def joined(
    kind: str, parts: Sequence[tuple[int, Mapping[str, Any]]], header: schema.ShapeHeader, normalized: bool
) -> Any:
    """Each part is a number of rows and their shapes, which may lack this kind."""

    def absent(rows: int) -> Any:
        return _from_columns(kind, pa.table({"nothing": pa.nulls(rows)}), header, normalized)

    first, *others = [shapes[kind] if kind in shapes else absent(rows) for rows, shapes in parts] or [absent(0)]
    return first.concat(others) if others else first


def _from_columns(kind: str, table: pa.Table, header: schema.ShapeHeader, normalized: bool) -> Any:
    """Where the table lacks a column, every row lacks the shape. Raises RowError, and Arrow's errors."""
    if kind == "mask":
        return _masks(table, normalized)
    if kind == "keypoints":
        values = _lists_as_rows(table, "keypoints", 3 * header.point_count)
        return Keypoints(values.reshape(len(table), header.point_count, 3), normalized, tuple(header.limbs))
    boxes = RotatedBoxes(_lists_as_rows(table, "rotated_corners", 8).reshape(-1, 4, 2), normalized)
    if header.angles is None:
        return boxes
    numbers = _lists_as_rows(table, "rotated_numbers", 5)
    has_numbers = np.array_equal(np.isnan(numbers[:, 0]), boxes.missing())
    return replace(boxes, numbers=numbers, angles=header.angles) if has_numbers else boxes


def _column(table: pa.Table, name: str, kind: pa.DataType) -> pa.Array:
    return table[name].cast(kind).combine_chunks() if name in table.column_names else pa.nulls(len(table), kind)


def _lists_as_rows(table: pa.Table, name: str, width: int) -> Floats:
    lists = _column(table, name, pa.large_list(pa.float64()))
    length = list_lengths(lists)
    if (is_wrong := (length != 0) & (length != width)).any():
        raise RowError(is_wrong.argmax(), f"`{name}` does not have {width} numbers.", REWRITE)
    rows = np.full((len(lists), width), np.nan)
    rows[length > 0] = as_floats(lists.flatten()).reshape(np.count_nonzero(length), width)
    if (is_wrong := (length > 0) & ~np.isfinite(rows).all(axis=1)).any():
        raise RowError(is_wrong.argmax(), f"a number of `{name}` is not finite.", REWRITE)
    return rows


def _masks(table: pa.Table, normalized: bool) -> Masks:
    polygons = _column(table, "mask_polygons", pa.large_list(pa.large_list(pa.float64())))
    part_count = list_lengths(polygons)
    number_count = list_lengths(polygons.flatten())
    if (is_odd := number_count % 2 > 0).any():
        row = np.searchsorted(np.cumsum(part_count), is_odd.argmax(), side="right")
        raise RowError(row, "a polygon has an x without a y.", REWRITE)
    points = as_floats(polygons.flatten().flatten()).reshape(-1, 2)
    masks = Masks.of_polygons(points, number_count // 2, part_count, normalized)

    members = pa.struct({"counts": pa.large_string(), "width": pa.float64(), "height": pa.float64()})
    counts, width, height = _column(table, "mask_rle", members).flatten()
    counts = counts.fill_null("")
    _, offsets, characters = counts.buffers()
    edges = np.frombuffer(offsets or bytes(8), np.int64)[counts.offset :][: len(counts) + 1]
    text = Ragged(np.frombuffer(characters or b"", np.uint8), edges[:-1], np.diff(edges))
    return masks.with_rle(text, np.column_stack([as_floats(width), as_floats(height)]))
