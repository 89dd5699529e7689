"""Reads all the rows, or a bounded range of them at a time."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import accumulate, pairwise
from typing import Any, NamedTuple

import msgspec
import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from detbench.hooks.helpers import IN_WORDS, Origin, deferred, quoted
from detbench.plugin import Boxes, Dataset, InputError, Note, Places, Source
from detbench_formats.parquet import ParquetOptions, schema
from detbench_formats.parquet.catalogs import Catalogs, catalog_files, unpacked
from detbench_formats.parquet.footers import Footer, damaged, footer_of, read_footers, table_of
from detbench_formats.shared.parquet_file import REWRITE, opened
from detbench_formats.shared.table_dataset import corner_notes, read_rows
from detbench_formats.shared.values import whole_scores

FILLERS = {"score": np.nan, "area": np.nan, "crowd": False, "difficult": False}
"""For the rows of a file that lacks a column which another has. Extras get None."""
with_shapes = deferred("detbench_formats.parquet.shapes:with_shapes")
joined_shapes = deferred("detbench_formats.parquet.shapes:joined")
unturned = deferred("detbench_formats.parquet.shapes:unturned")


class RowRange(NamedTuple):
    footer: Footer
    start: int
    stop: int


class Contents(NamedTuple):
    """What every part gets, whichever file its rows are in."""

    model: Footer
    fillers: Mapping[str, object]
    shapes: Mapping[str, schema.ShapeHeader]
    """The kinds to read, each with the header of the first file that has it."""
    boxes_derived: bool


def read(source: Source, options: ParquetOptions) -> Dataset:
    footers = read_footers(source, options.columns or {})
    ranges = source.track(list(_row_ranges(footers)))
    contents = _contents(source.origin, footers)
    notes = _notes(source, footers)
    return _dataset(source, contents, catalog_files(source, footers), ranges, notes, _unread(contents, footers))


def read_table(arrow: pa.Table, source: Source, stated_columns: Mapping[str, str | None]) -> Dataset:
    """A table in memory that has our header, as if it were one file. Its rows count from 0."""
    name = str(source.origin)
    footers = [footer_of(arrow.schema, [len(arrow)], name, {}, source.origin, stated_columns)]
    contents = _contents(source.origin, footers)
    catalogs = Catalogs(contents.model.layout)
    if packed := arrow.schema.metadata.get(schema.CATALOG_KEY):
        catalogs.add(unpacked(packed, name), name)
    rows = [(name, _read_arrow(arrow, contents.model, -1, source.origin, contents.shapes))] if len(arrow) else []
    return _assembled(source, contents, catalogs, rows, _notes(source, footers), _unread(contents, footers))


def parts(source: Source, options: ParquetOptions) -> list[Callable[[], Dataset]]:
    """The first has the catalogs and notes, and no rows. The others list only their own rows' images and classes."""
    footers = read_footers(source, options.columns or {})
    contents = _contents(source.origin, footers)
    part = partial(_dataset, Source(source.origin), contents)
    return [
        partial(part, catalog_files(source, footers), [], _notes(source, footers), _unread(contents, footers)),
        *(partial(part, [], [row_range]) for row_range in _row_ranges(footers)),
    ]


def _contents(origin: Origin, footers: Sequence[Footer]) -> Contents:
    held = {kind: footer.shape_header for footer in reversed(footers) for kind in footer.shapes}
    boxes_derived = any(footer.header and footer.header.boxes_derived and footer.shapes for footer in footers)
    shapes = {kind: header for kind, header in held.items() if boxes_derived or kind in origin.shapes}
    return Contents(footers[0], _fillers(footers), shapes, boxes_derived)


def _unread(contents: Contents, footers: Sequence[Footer]) -> dict[str, int]:
    unread: Counter[str] = Counter()
    for footer in footers:
        for kind, rows in footer.shape_header.rows.items():
            if kind in footer.shapes and kind not in contents.shapes and any(footer.row_groups):
                unread[IN_WORDS[kind]] += rows
    return dict(+unread)


def _notes(source: Source, footers: Sequence[Footer]) -> tuple[Note, ...]:
    return next(filter(None, (corner_notes(source.origin, footer.layout) for footer in footers)), ())


def _fillers(footers: Sequence[Footer]) -> dict[str, object]:
    """The optional columns that any file has, named as by `Dataset.columns`."""
    layouts = [footer.layout for footer in footers]
    optional = {role: FILLERS[role] for layout in layouts for role in layout.columns if role in FILLERS}
    return {**optional, **{f"extras.{name}": None for layout in layouts for name in layout.extras}}


def _row_ranges(footers: Sequence[Footer]) -> Iterator[RowRange]:
    """Small row groups are read together, and one that is far too large is cut."""
    for footer in footers:
        edges = [0]
        for end in accumulate(footer.row_groups):
            while end - edges[-1] >= 2 * schema.PART_ROWS:
                edges.append(edges[-1] + schema.PART_ROWS)
            if end - edges[-1] >= schema.PART_ROWS:
                edges.append(end)
        edges.append(sum(footer.row_groups))
        yield from (RowRange(footer, start, stop) for start, stop in pairwise(edges) if stop > start)


def _read_range(row_range: RowRange, origin: Origin, kinds: Collection[str]) -> Dataset:
    footer, start, stop = row_range
    kinds = [kind for kind in kinds if kind in footer.shapes]
    shape_columns = [name for kind in kinds for name in footer.shapes[kind]]
    edges = [0, *accumulate(footer.row_groups)]
    groups = [group for group, (low, high) in enumerate(pairwise(edges)) if low < stop and high > start]
    batches = []
    batch_start = edges[groups[0]]
    with opened(footer.file) as parquet:
        for batch in parquet.iter_batches(schema.PART_ROWS, groups, [*footer.columns, *shape_columns]):
            if batch_start + len(batch) > start:
                batch.validate(full=True)  # Text is not checked for UTF-8 as it is read.
                batches.append(batch.slice(max(start - batch_start, 0), stop - max(start, batch_start)))
            batch_start += len(batch)
            if batch_start >= stop:
                break
        if batch_start < stop or not set(batches[0].schema.names) >= set(footer.columns):
            raise InputError("holds less than its footer says.", "bad-file", place=footer.file, remedy=REWRITE)
        return _read_arrow(pa.Table.from_batches(batches), footer, start, origin, kinds)


def _read_arrow(arrow: pa.Table, footer: Footer, start: int, origin: Origin, kinds: Collection[str]) -> Dataset:
    table = table_of(arrow.select(footer.columns), footer.partition, origin, footer.file, start)
    dataset = read_rows(table, footer.layout)
    if kinds:
        shape_columns = [name for kind in kinds for name in footer.shapes[kind]]
        dataset = with_shapes(dataset, arrow.select(shape_columns), start, kinds, footer)
    extras = dict(dataset.extras)
    for name in extras.keys() & (footer.header.json_extras if footer.header else ()):
        try:
            extras[name] = np.fromiter(map(msgspec.json.decode, extras[name]), object, len(dataset))
        except (msgspec.DecodeError, TypeError, RecursionError) as error:
            raise damaged(footer.file, f"the extra {quoted(name)} is not JSON") from error
    return replace(dataset, extras=extras)


def _dataset(
    source: Source,
    contents: Contents,
    stored_catalogs: Sequence[str],
    row_ranges: Iterable[RowRange],
    notes: tuple[Note, ...] = (),
    unread: Mapping[str, int] | None = None,
) -> Dataset:
    catalogs = Catalogs(contents.model.layout)
    for file in stored_catalogs:
        catalogs.add_stored(source, file)
    rows = ((each.footer.file, _read_range(each, source.origin, contents.shapes)) for each in row_ranges)
    return _assembled(source, contents, catalogs, rows, notes, unread)


def _assembled(
    source: Source,
    contents: Contents,
    catalogs: Catalogs,
    rows_by_file: Iterable[tuple[str, Dataset]],
    notes: tuple[Note, ...],
    unread: Mapping[str, int] | None,
) -> Dataset:
    model = contents.model
    fillers = contents.fillers
    files: list[str] = []
    no_rows = np.empty(0, dtype=np.int64)
    empty = {"image": no_rows, "label": no_rows, "file": no_rows, "row": no_rows, "boxes": np.empty((0, 4))}
    empty |= {name: np.full(0, filler) for name, filler in fillers.items()}
    pieces: dict[str, list[NDArray[Any]]] = {name: [] for name in empty}
    shape_parts = []
    for file, part in rows_by_file:
        shape_parts.append((len(part), part.shapes))
        of_part = _part_columns(part, catalogs, file) | {"file": np.full(len(part), len(files))}
        files.append(file)
        for name, earlier in pieces.items():
            earlier.append(of_part[name] if name in of_part else np.full(len(part), fillers[name]))

    columns: dict[str, Any] = {name: _joined(pieces.pop(name) or [column]) for name, column in empty.items()}
    places = Places(files, columns.pop("file"), columns.pop("row"), "row")
    columns["boxes"] = Boxes(columns["boxes"], model.layout.box_format, model.normalized)
    if len(columns.get("score", ())):
        columns["score"] = whole_scores(columns["score"], places, source)
    images = catalogs.images()
    frame = Dataset(no_rows, no_rows, columns["boxes"], images, catalogs.classes(), tags=catalogs.tags, notes=notes)
    frame = replace(frame, unread=unread or {}, metadata=catalogs.metadata, boxes_derived=contents.boxes_derived)
    for kind, header in contents.shapes.items():
        columns[f"shapes.{kind}"] = joined_shapes(kind, shape_parts, header, model.normalized)
    if "rotated" in source.origin.shapes - contents.shapes.keys() and model.header and not contents.boxes_derived:
        columns["shapes.rotated"] = unturned(columns["boxes"])
    return frame.with_columns(columns, places)


def _part_columns(part: Dataset, catalogs: Catalogs, file: str) -> dict[str, Any]:
    """Adds the part's images and classes to the catalogs, and returns its columns with their positions there."""
    assert part.places is not None
    image_position = catalogs.image_builder.add(part.images.ids, part.images.names, file)
    class_position = catalogs.class_builder.add(part.classes.ids, part.classes.names, file)
    if part.images.sizes is not None:
        catalogs.image_builder.add_sizes(image_position, part.images.sizes)
    positions = {"image": image_position[part.image], "label": class_position[part.label]}
    return {**part.columns(), **positions, "boxes": part.boxes.values, "row": part.places.number}


def _joined(pieces: Sequence[NDArray[Any]]) -> NDArray[Any]:
    """Files may hold one extra in different types."""
    if len(pieces) == 1:
        return pieces[0]
    kinds = {piece.dtype.kind for piece in pieces}
    return np.concatenate(pieces, dtype=None if len(kinds) == 1 or kinds <= set("biuf") else object)
