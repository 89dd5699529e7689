"""Writes one file or, where the path has no Parquet suffix, a folder of parts."""

import base64
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.typing import NDArray

from detbench.hooks.helpers import Key, deferred, plain_keys, quoted, to_plain
from detbench.plugin import Boxes, Classes, Dataset, Images, InputError
from detbench_formats.parquet import schema
from detbench_formats.parquet.files import SUFFIXES
from detbench_formats.shared.file_names import require_distinct

LARGEST_PACKED_CATALOG = 30_000_000  # Arrow stores metadata twice, and its readers refuse a string past 100 MB.
describe_shapes = deferred("detbench_formats.parquet.shapes:described")
shape_columns = deferred("detbench_formats.parquet.shapes:to_columns")


@contextmanager
def _as_unicode(dataset: Dataset) -> Iterator[None]:
    try:
        yield
    except UnicodeEncodeError as error:
        cause = f"{quoted(error.object)} is not valid Unicode."
        raise InputError(cause, place=dataset.origin, remedy="Rename it.") from error


def as_table(dataset: Dataset) -> pa.Table:
    """What one file would hold."""
    mixed = _mixed_extras(dataset)
    with _as_unicode(dataset):
        catalog = _compressed(msgspec.json.encode(_catalog(dataset)))
        arrow = pa.concat_tables(_tables(dataset, mixed))
    metadata = {schema.CATALOG_KEY: catalog, schema.ROWS_KEY: b"%d" % len(arrow)}
    return arrow.replace_schema_metadata(_header(dataset, mixed, slice(None)) | metadata)


def write(dataset: Dataset, path: Path) -> None:
    mixed = _mixed_extras(dataset)
    with _as_unicode(dataset):
        catalog = msgspec.json.encode(_catalog(dataset))
        tables = _tables(dataset, mixed)
        if path.name.lower().endswith(SUFFIXES):
            packed = {schema.CATALOG_KEY: _packed(catalog, path)}
            _write_file(tables, path, _header(dataset, mixed, slice(None)) | packed)
            return
        path.mkdir()
        (path / schema.CATALOG_FILE).write_bytes(catalog)
        for number, table in enumerate(tables):
            rows = slice(number * schema.PART_ROWS, (number + 1) * schema.PART_ROWS)
            _write_file(iter([table]), path / f"part-{number:05}.parquet", _header(dataset, mixed, rows))


def _header(dataset: Dataset, mixed: list[str], rows: slice) -> dict[bytes, bytes]:
    shapes = describe_shapes(dataset.shapes, rows) if dataset.shapes else schema.ShapeHeader()
    boxes = dataset.boxes
    boxes_derived = dataset.boxes_derived and bool(dataset.shapes)
    header = schema.Header(schema.VERSION, boxes.format, boxes.normalized, mixed, shapes, boxes_derived)
    return {schema.HEADER_KEY: msgspec.json.encode(header)}


def _write_file(tables: Iterator[pa.Table], path: Path, metadata: dict[bytes, bytes]) -> None:
    first = next(tables)
    layout = first.schema.with_metadata(metadata)
    with open(path, "wb") as file, pq.ParquetWriter(file, layout, write_page_checksum=True) as writer:
        writer.write_table(first)
        for table in tables:
            writer.write_table(table)


def _compressed(catalog: bytes) -> bytes:
    return base64.b64encode(zlib.compress(catalog, 1))


def _packed(catalog: bytes, path: Path) -> bytes:
    packed = _compressed(catalog)
    if len(packed) > LARGEST_PACKED_CATALOG or len(catalog) > schema.LARGEST_CATALOG:
        cause = "the list of images is too long for the metadata of one file."
        remedy = f"Leave {path.suffix} off the path, to write a folder."
        raise InputError(cause, "too-large", place=path.name, remedy=remedy)
    return packed


def _catalog(dataset: Dataset) -> schema.Catalog:
    images = dataset.images
    classes = dataset.classes
    return schema.Catalog(
        version=schema.VERSION,
        images=_listing(images, "images", dataset),
        classes=_listing(classes, "classes", dataset),
        image_sizes=None if images.sizes is None else images.sizes.tolist(),  # JSON gets null for NaN.
        complete=images.complete,
        positional=classes.positional,
        merged_ids=list(classes.merged_ids.items()),
        tags={
            name: schema.TagList(tags.label.tolist(), None if tags.image is None else tags.image.tolist())
            for name, tags in dataset.tags.items()
        },
        image_attributes={name: to_plain(column) for name, column in images.attributes.items()},
        metadata=msgspec.json.encode(dict(dataset.metadata)).decode(),
    )


def _listing(catalog: Images | Classes, kind: str, dataset: Dataset) -> schema.Listing:
    """Rows point to an image or a class by its id or, without ids, by its name, so that must be its alone."""
    keys = catalog.keys if catalog.ids is None else plain_keys(catalog.ids)
    require_distinct(keys, kind, dataset)
    if catalog.names is None:
        return schema.Listing(ids=list(catalog.keys))
    return schema.Listing(None if catalog.ids is None else list(catalog.ids), list(catalog.names))


def _key_columns(catalog: Images | Classes, prefix: str, dataset: Dataset) -> dict[str, pa.Array]:
    """One value for each image or class."""
    columns = {}
    if catalog.ids is not None or catalog.names is None:
        columns[f"{prefix}_id"] = _id_column(catalog.ids or (), dataset)
    if catalog.names is not None:
        columns[f"{prefix}_name"] = pa.array(catalog.names, pa.string())
    return columns


def _id_column(ids: Sequence[Key], dataset: Dataset) -> pa.Array:
    """Ids of mixed types become text in the rows, and the catalog keeps their types."""
    numbers = [key for key in ids if not isinstance(key, str)]
    low = min(numbers, default=0)
    high = max(numbers, default=0)
    if len(numbers) == len(ids) and low >= -(2**63) and high < (2**63 if low < 0 else 2**64):
        return pa.array(ids, pa.int64() if high < 2**63 else pa.uint64())
    if plain_keys([str(low), str(high)]) != [low, high]:
        cause = f"the id {max(low, high, key=abs)} is too long a number."
        raise InputError(cause, place=dataset.origin, remedy="Make it text.")
    return pa.array(map(str, ids), pa.string())


def _tables(dataset: Dataset, mixed: list[str]) -> Iterator[pa.Table]:
    """The rows, a part at a time. There is one part even without rows."""
    sizes = dataset.images.known_sizes()
    of_catalog = {
        "image": _key_columns(dataset.images, "image", dataset),
        "label": _key_columns(dataset.classes, "class", dataset),
    }
    for first in range(0, len(dataset) or 1, schema.PART_ROWS):
        rows = slice(first, first + schema.PART_ROWS)
        part: dict[str, pa.Array] = {}
        for key, column in dataset.columns().items():
            if isinstance(column, Boxes):
                names = schema.BOX_COLUMNS[column.format].split()
                part |= dict(zip(names, map(_numbers, column.values[rows].T), strict=True))
            elif not isinstance(column, np.ndarray):
                part |= shape_columns(column.take(np.arange(first, min(first + schema.PART_ROWS, len(dataset)))))
            elif key in of_catalog:
                part |= {name: values.take(column[rows]) for name, values in of_catalog[key].items()}
            elif (extra := key.removeprefix("extras.")) != key:
                part[schema.EXTRA + extra] = _extra(column[rows], extra in mixed)
            else:
                part[key] = _numbers(column[rows])
        if not np.isnan(sizes).all():
            part["image_width"], part["image_height"] = map(_numbers, sizes.take(dataset.image[rows], axis=0).T)
        yield pa.table(part)


def _numbers(column: NDArray[Any]) -> pa.Array:
    return pa.array(column, from_pandas=True)  # NaN becomes null.


def _mixed_extras(dataset: Dataset) -> list[str]:
    objects = {name: column for name, column in dataset.extras.items() if column.dtype == object}
    return [name for name, column in objects.items() if not set(map(type, column)) <= {str, type(None)}]


def _extra(column: NDArray[Any], mixed: bool) -> pa.Array:
    if mixed:
        return pa.array([msgspec.json.encode(value) for value in to_plain(column)], pa.string())
    return pa.array(column, pa.string() if column.dtype == object else None)
