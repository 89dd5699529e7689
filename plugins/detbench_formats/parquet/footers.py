"""Learns from the files' footers alone what their columns mean, and how many rows they hold."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TypeVar

import msgspec
import pyarrow as pa

from detbench.hooks.helpers import Origin, quoted
from detbench.plugin import InputError, Source
from detbench_formats.parquet import schema
from detbench_formats.parquet.files import Partition, partitioned_files
from detbench_formats.shared.parquet_file import REWRITE, opened
from detbench_formats.shared.table import Table, is_list, is_text, numbered_rows
from detbench_formats.shared.table_layout import Layout, layout_of, role_of

VersionedT = TypeVar("VersionedT", bound=schema.Versioned)


@dataclass(frozen=True)
class Footer:
    file: str
    header: schema.Header | None
    """None in other tools' files."""
    columns: Sequence[str]
    """The file's columns that are read. Those of the partition follow them."""
    partition: Partition
    layout: Layout
    row_groups: Sequence[int]
    """The number of rows in each."""
    catalog: int | None
    """A hash of the catalog in its metadata."""
    shapes: Mapping[str, Sequence[str]]
    """The kinds of shape that the file has, with their columns."""

    @property
    def shape_header(self) -> schema.ShapeHeader:
        return self.header.shapes if self.header else schema.ShapeHeader()

    @property
    def normalized(self) -> bool:
        return bool(self.header and self.header.normalized)


def decoded(text: bytes | str, kind: type[VersionedT], file: str) -> VersionedT:
    try:
        if (version := msgspec.json.decode(text, type=schema.Versioned).version) > schema.VERSION:
            cause = f"is in version {version} of detbench's Parquet schema. This release reads up to {schema.VERSION}."
            raise InputError(cause, "newer-version", place=file, remedy="Upgrade detbench.")
        return msgspec.json.decode(text, type=kind)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise damaged(file, error) from error


def damaged(file: str, reason: object) -> InputError:
    return InputError(f"detbench's metadata is damaged ({reason}).", "bad-file", place=file, remedy=REWRITE)


def table_of(arrow: pa.Table, partition: Partition, origin: Origin, file: str, start: int = 0) -> Table:
    """A file's rows from `start` on, with a column for each key of its partition."""
    for name, value in partition.items():
        cell = pa.scalar(value, pa.int64() if isinstance(value, int) else pa.large_string())
        arrow = arrow.append_column(name, pa.repeat(cell, len(arrow)))
    return Table(arrow, origin, numbered_rows(file, start + 1, len(arrow)))


def read_footers(source: Source, stated_columns: Mapping[str, str | None]) -> list[Footer]:
    """In name order. Files with rows must agree on boxes, images, classes and scores."""
    footers = []
    for file, partition in partitioned_files(source).items():
        with opened(file) as parquet:
            row_groups = [parquet.metadata.row_group(group).num_rows for group in range(parquet.num_row_groups)]
            columns = parquet.schema_arrow.with_metadata(parquet.metadata.metadata or {})
        footers.append(footer_of(columns, row_groups, file, partition, source.origin, stated_columns))
    first = next((footer for footer in footers if any(footer.row_groups)), footers[0])
    for number, footer in enumerate(footers):
        if not any(footer.row_groups):
            footers[number] = replace(first, file=footer.file, row_groups=(), catalog=footer.catalog)
        elif _summary(footer) != _summary(first):
            cause = f"has {_summary(footer)}, but {first.file} has {_summary(first)}."
            raise InputError(cause, "bad-file", place=footer.file, remedy="Write every part alike.")
    with_points = [footer for footer in footers if "keypoints" in footer.shapes]
    for footer in with_points:
        if footer.shape_header.point_count != with_points[0].shape_header.point_count:
            cause = f"has another number of keypoints a row than {with_points[0].file}."
            raise InputError(cause, "keypoint-count", place=footer.file, remedy="Write every part alike.")
    return footers


def _summary(footer: Footer) -> str:
    layout = footer.layout
    roles = {"class_id" if role == "category_id" else role for role in layout.columns}
    columns = ", ".join(sorted(roles & {"image", "image_id", "class", "class_id", "score"}))
    return f"{layout.box_format} boxes in {'fractions' if footer.normalized else 'pixels'} and the columns {columns}"


def footer_of(
    all_columns: pa.Schema,
    row_groups: Sequence[int],
    file: str,
    partition: Partition,
    origin: Origin,
    stated_columns: Mapping[str, str | None],
) -> Footer:
    metadata = all_columns.metadata or {}
    fields = [field for field in all_columns if _is_read(field, stated_columns)]
    names: list[str] = [field.name for field in fields]
    unread = set(all_columns.names).difference(names)
    header = decoded(metadata[schema.HEADER_KEY], schema.Header, file) if schema.HEADER_KEY in metadata else None
    if twice := [name for name, uses in Counter(names).items() if uses > 1]:
        raise InputError(f"has two columns named {quoted(twice[0])}.", "bad-file", place=file, remedy="Rename one.")

    partition = {name: value for name, value in partition.items() if name not in names}
    no_rows = pa.Table.from_batches([], pa.schema(fields))
    layout = layout_of(table_of(no_rows, partition, origin, file), stated_columns)
    extras = {name.removeprefix(schema.EXTRA): column for name, column in layout.extras.items()}
    layout = replace(layout, extras=extras)
    if header and set(box := schema.BOX_COLUMNS[header.box_format].split()) <= layout.columns.keys():
        layout = replace(layout, box=box, box_format=header.box_format, exact=True)
    catalog = hash(metadata[schema.CATALOG_KEY]) if schema.CATALOG_KEY in metadata else None
    shapes: dict[str, Sequence[str]] = {
        kind: columns
        for kind in (header.shapes.rows if header else ())
        if (columns := [name for name in schema.SHAPE_COLUMNS.get(kind, ()) if name in unread])
    }
    return Footer(file, header, names, partition, layout, row_groups, catalog, shapes)


def _is_read(field: pa.Field, stated_columns: Mapping[str, str | None]) -> bool:
    """Columns of lists, records or bytes, such as polygons and pictures, are large and make no extras."""
    kind = field.type
    role = next((role for role, name in stated_columns.items() if name == field.name), role_of(field.name))
    if role == "bbox":
        return is_text(kind) or is_list(kind)
    if kind == pa.null() and any(field.name in names for names in schema.SHAPE_COLUMNS.values()):
        return False  # pandas forgets the type of a column of lists that is empty throughout.
    if field.name.startswith(schema.EXTRA):
        return True
    if kind in (pa.binary(), pa.large_binary()):  # Older writers store text so.
        return role is not None and field.name.lower() not in ("image", "img", "file")
    is_nested = pa.types.is_nested(getattr(kind, "storage_type", kind))
    return not is_nested and not field.name.startswith("__index_level_")
