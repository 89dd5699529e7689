"""Learns from the files' footers alone what their columns mean, and how many rows they hold."""

import os
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TypeVar

import msgspec
import pyarrow as pa
import pyarrow.parquet as pq

from detbench.hooks.helpers import examples, quoted
from detbench.plugin import BoxFormat, InputError, Source
from detbench_formats.decoders import spellings
from detbench_formats.parquet import parquet_files, schema
from detbench_formats.parquet.table_logs import logged_table

VersionedT = TypeVar("VersionedT", bound=schema.Versioned)

NAMES = {
    "image_id": ("image_id",),
    "image_name": ("image_name", "file_name", "filename"),
    "class_id": ("class_id", "category_id"),
    "class_name": ("class_name", "category_name"),
    "area": ("area",),
    **{role: tuple(names.split()) for role, names in spellings.SPELLINGS.items()},
    "image_width": ("image_width",),
    "image_height": ("image_height",),
}
EITHER = {"image": ("image",), "class": ("class", "label", "category")}
"""Columns that hold names if they are text, and else ids."""
MAY_DIFFER = {"area", "crowd", "difficult", "image_width", "image_height"}
"""Columns that some parts of a folder may have and others lack."""
BOXES: dict[BoxFormat, tuple[str, ...]] = {  # Corners first: beside them, `width` and `height` may be the image's.
    "xyxy": ("xmin ymin xmax ymax", "x_min y_min x_max y_max", "x1 y1 x2 y2", "left top right bottom"),
    "cxcywh": ("cx cy width height", "cx cy w h", "x_center y_center width height"),
    "xywh": ("x y width height", "x y w h", "left top width height", "xmin ymin width height"),
}


@dataclass(frozen=True)
class Footer:
    file: str
    header: schema.Header
    columns: Mapping[str, str]
    """The file's own name for each column that is read, by the name that the writer would give it."""
    box: Sequence[str]
    """Four columns, or one of lists."""
    groups: Sequence[int]
    """The rows of each row group."""
    catalog: int | None
    """A hash of the catalog in its metadata."""
    corner_assumed: bool
    """Its columns are a bare x and y, with no header to say what they mean."""


@contextmanager
def opened(file: str) -> Iterator[pq.ParquetFile]:
    try:
        with open(file, "rb") as data:  # Given a path, pyarrow would take some names for URLs.
            yield pq.ParquetFile(data, page_checksum_verification=True)
    except (OSError, pa.ArrowException, UnicodeDecodeError) as error:
        cause = str(getattr(error, "strerror", None) or error).strip().partition("\n")[0].rstrip(".")
        message = f"{file}: cannot be read as Parquet ({cause}). Write or copy it again."
        raise InputError(message, code="bad-file") from error


def decoded(text: bytes | str, kind: type[VersionedT], file: str) -> VersionedT:
    try:
        if (version := msgspec.json.decode(text, type=schema.Versioned).version) > schema.VERSION:
            raise InputError(
                f"{file}: is in version {version} of detbench's Parquet schema, and this release reads up to "
                f"version {schema.VERSION}. Upgrade detbench.",
                code="newer-version",
            )
        return msgspec.json.decode(text, type=kind)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise damaged(file, error) from error


def damaged(file: str, cause: object) -> InputError:
    return InputError(f"{file}: detbench's metadata is damaged ({cause}). Write or copy it again.", code="bad-file")


def read_footers(source: Source) -> list[Footer]:
    """Those of a folder's files in name order. They agree on boxes, images, classes, scores and extras."""
    footers = [_read_footer(file, source) for file in _files(source)]
    model = next((footer for footer in footers if any(footer.groups)), footers[0])
    filled = [footer for footer in footers if any(footer.groups)] or [model]
    for footer in filled:
        if _layout(footer) != _layout(model):
            raise InputError(
                f"{footer.file}: has {_layout(footer)}, but {model.file} has {_layout(model)}. Write every part alike.",
                code="bad-file",
            )
    return [
        footer if any(footer.groups) else replace(model, file=footer.file, groups=(), catalog=footer.catalog)
        for footer in footers
    ]


def _layout(footer: Footer) -> str:
    keys = set(footer.columns) - MAY_DIFFER
    units = "fractions" if footer.header.normalized else "pixels"
    return f"{footer.header.box_format} boxes in {units} and the columns {', '.join(sorted(keys))}"


def _files(source: Source) -> list[str]:
    if kind := logged_table(source.path):
        raise InputError(
            f"{source.path}: holds the files of a table with a log ({kind}), among which may be deleted or overwritten "
            "rows. Read it with a tool that knows the log, and write its rows to a new folder as plain Parquet.",
            code="bad-path",
        )
    files = parquet_files(source) if source.path.is_dir() else [str(source.path)]
    for name in next(os.walk(source.path), ("", [], []))[1]:
        if not name.startswith(("_", ".")) and parquet_files(source, Path(source.path, name)):
            raise InputError(
                f"{source.path}: has parts in the folder {quoted(name)}, which would be left out. "
                "Give the path of one folder that holds all the parts itself.",
                code="bad-path",
            )
    if not files:
        raise InputError(f"{source.path}: holds no .parquet file. Check the path.", code="bad-path")
    source.files_read.update(files)
    return files


def _read_footer(file: str, source: Source) -> Footer:
    with opened(file) as parquet:
        fields, metadata = parquet.schema_arrow, parquet.metadata.metadata or {}
        groups = [parquet.metadata.row_group(at).num_rows for at in range(parquet.num_row_groups)]
        names: list[str] = fields.names
    text = metadata.get(schema.HEADER_KEY)
    header = None if text is None else decoded(text, schema.Header, file)
    spelling = {name.lower(): name for name in names}
    folded = [name if name.startswith(schema.EXTRA) else name.lower() for name in names]
    if twice := [name for name, uses in Counter(folded).items() if uses > 1]:
        raise InputError(f"{file}: has two columns named {quoted(twice[0])}. Rename one.", code="bad-file")

    def first_of(choices: Sequence[str]) -> str | None:
        in_any_spelling = (
            name for choice in choices for name in names if spellings.folded(name) == spellings.folded(choice)
        )
        return next((spelling[name] for name in choices if name in spelling), next(in_any_spelling, None))

    columns = {role: own for role, choices in NAMES.items() if (own := first_of(choices))}
    columns |= {name: name for name in names if name.startswith(schema.EXTRA)}
    for kind, choices in EITHER.items():
        own = first_of(choices)
        if own and (is_text(fields.field(own).type) or _is_number(fields.field(own).type)):
            columns.setdefault(f"{kind}_name" if is_text(fields.field(own).type) else f"{kind}_id", own)
        if not {f"{kind}_id", f"{kind}_name"} & set(columns):
            raise _lacks(file, kind, names, f"Name one `{kind}_id` or `{kind}_name`")

    layouts = [(box_format, own.split()) for box_format, spellings in BOXES.items() for own in spellings]
    if header:
        layouts.insert(0, (header.box_format, schema.BOX_COLUMNS[header.box_format].split()))
    if stated := source.origin.options.box_format:
        layouts += [(stated, ["bbox"]), (stated, ["box"])]
    for box_format, box in layouts:
        if set(box) <= set(spelling):
            assumed = header is None and box[0] == "x"
            header = header or schema.Header(schema.VERSION, box_format, normalized=False)
            header = msgspec.structs.replace(header, box_format=box_format)
            catalog = hash(metadata[schema.CATALOG_KEY]) if schema.CATALOG_KEY in metadata else None
            return Footer(file, header, columns, [spelling[name] for name in box], groups, catalog, assumed)
    remedy = (
        "Name four columns `xmin ymin xmax ymax`, `x y width height` or `cx cy width height`, or set "
        f"{source.origin.setting('box_format')} for a column of lists named `bbox`"
    )
    raise _lacks(file, "box", names, remedy)


def _lacks(file: str, what: str, names: Sequence[str], remedy: str) -> InputError:
    message = f"{file}: no column's name says that it holds the {what}: there are {examples(names, 15)}. {remedy}."
    return InputError(message, code="bad-file")


def is_text(kind: pa.DataType) -> bool:
    kind = kind.value_type if pa.types.is_dictionary(kind) else kind
    return kind in (pa.string(), pa.large_string(), pa.string_view())


def _is_number(kind: pa.DataType) -> bool:
    return bool(pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_decimal(kind))
