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

from detbench.hooks.helpers import IN_WORDS, Origin, quoted
from detbench.plugin import Boxes, Dataset, InputError, Note, Places, Source
from detbench_formats.parquet import ParquetOptions, schema
from detbench_formats.parquet.catalogs import Catalogs, catalog_files, unpacked
from detbench_formats.parquet.footers import Footer, damaged, footer_of, read_footers, table_of
from detbench_formats.shared.parquet_file import REWRITE, opened
from detbench_formats.shared.table_dataset import corner_notes, read_rows
from detbench_formats.shared.values import whole_scores

FILLERS: dict[str, object] = {"score": np.nan, "area": np.nan, "crowd": False, "difficult": False}
"""For the rows of a file that lacks a column which another has. Extras get None."""


class RowRange(NamedTuple):
    footer: Footer
    start: int
    stop: int


class Contents(NamedTuple):
    """What the footers say of the whole dataset."""

    first: Footer
    fillers: Mapping[str, object]
    """The optional columns that any file has, named as by `Dataset.columns`."""
    shapes: Mapping[str, schema.ShapeHeader]
    """The kinds to read, each with the header of the first file that has it."""
    boxes_derived: bool
    notes: tuple[Note, ...]
    unread: Mapping[str, int]


def read(source: Source, options: ParquetOptions) -> Dataset:
    footers = read_footers(source, options.columns or {})
    ranges = source.track(list(_row_ranges(footers)))
    return _dataset(source, _contents(source.origin, footers), catalog_files(source, footers), ranges)


def read_table(arrow: pa.Table, source: Source, stated_columns: Mapping[str, str | None]) -> Dataset:
    """A table in memory that has our header, as if it were one file. Its rows count from 0."""
    name = str(source.origin)
    footer = footer_of(arrow.schema, [len(arrow)], name, {}, source.origin, stated_columns)
    contents = _contents(source.origin, [footer])
    catalogs = Catalogs(footer.layout)
    if packed := arrow.schema.metadata.get(schema.CATALOG_KEY):
        catalogs.add(unpacked(packed, name), name)
    rows = [(name, _read_arrow(arrow, footer, -1, source.origin, contents.shapes))] if len(arrow) else []
    return _assembled(source, contents, catalogs, rows)


def parts(source: Source, options: ParquetOptions) -> list[Callable[[], Dataset]]:
    """The first has the catalogs and notes, and no rows. The others list only their own rows' images and classes."""
    footers = read_footers(source, options.columns or {})
    contents = _contents(source.origin, footers)
    part = partial(_dataset, Source(source.origin))
    first = partial(part, contents, catalog_files(source, footers), [])
    without_notes = contents._replace(notes=(), unread={})
    return [first, *(partial(part, without_notes, [], [row_range]) for row_range in _row_ranges(footers))]


def _contents(origin: Origin, footers: Sequence[Footer]) -> Contents:
    layouts = [footer.layout for footer in footers]
    fillers = {role: FILLERS[role] for layout in layouts for role in layout.columns if role in FILLERS}
    fillers |= {f"extras.{name}": None for layout in layouts for name in layout.extras}
    notes = next(filter(None, (corner_notes(origin, layout) for layout in layouts)), ())

    stored = {kind: footer.shape_header for footer in reversed(footers) for kind in footer.shapes}
    boxes_derived = any(footer.header and footer.header.boxes_derived and footer.shapes for footer in footers)
    shapes = {kind: header for kind, header in stored.items() if boxes_derived or kind in origin.shapes}
    unread: Counter[str] = Counter()
    for footer in footers:
        for kind in footer.shapes:
            if kind not in shapes and any(footer.row_groups):
                unread[IN_WORDS[kind]] += footer.shape_header.rows[kind]
    return Contents(footers[0], fillers, shapes, boxes_derived, notes, dict(+unread))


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
        from detbench_formats.parquet.shapes import with_shapes

        dataset = with_shapes(dataset, arrow.drop_columns(footer.columns), start, kinds, footer)
    extras = dict(dataset.extras)
    for name in extras.keys() & (footer.header.json_extras if footer.header else ()):
        try:
            extras[name] = np.fromiter(map(msgspec.json.decode, extras[name]), object, len(dataset))
        except (msgspec.DecodeError, TypeError, RecursionError) as error:
            raise damaged(footer.file, f"the extra {quoted(name)} is not JSON") from error
    return replace(dataset, extras=extras)


def _dataset(source: Source, contents: Contents, stored_catalogs: Sequence[str], ranges: Iterable[RowRange]) -> Dataset:
    catalogs = Catalogs(contents.first.layout)
    for file in stored_catalogs:
        catalogs.add_stored(source, file)
    parts = ((rows.footer.file, _read_range(rows, source.origin, contents.shapes)) for rows in ranges)
    return _assembled(source, contents, catalogs, parts)


def _assembled(source: Source, contents: Contents, catalogs: Catalogs, parts: Iterable[tuple[str, Dataset]]) -> Dataset:
    """Each part comes with its file."""
    first = contents.first
    fillers = contents.fillers
    files: list[str] = []
    no_rows = np.empty(0, dtype=np.int64)
    empty = {"image": no_rows, "label": no_rows, "file": no_rows, "row": no_rows, "boxes": np.empty((0, 4))}
    empty |= {name: np.full(0, filler) for name, filler in fillers.items()}
    pieces: dict[str, list[NDArray[Any]]] = {name: [] for name in empty}
    shape_parts = []
    for file, part in parts:
        shape_parts.append((len(part), part.shapes))
        part_columns = _part_columns(part, catalogs, file) | {"file": np.full(len(part), len(files))}
        files.append(file)
        for name, earlier in pieces.items():
            earlier.append(part_columns[name] if name in part_columns else np.full(len(part), fillers[name]))

    columns: dict[str, Any] = {name: _joined(pieces.pop(name) or [column]) for name, column in empty.items()}
    places = Places(files, columns.pop("file"), columns.pop("row"), "row")
    columns["boxes"] = Boxes(columns["boxes"], first.layout.box_format, first.normalized)
    if len(columns.get("score", ())):
        columns["score"] = whole_scores(columns["score"], places, source)
    for kind, header in contents.shapes.items():
        from detbench_formats.parquet.shapes import joined

        columns[f"shapes.{kind}"] = joined(kind, shape_parts, header, first.normalized)
    if "rotated" in source.origin.shapes - contents.shapes.keys() and first.header and not contents.boxes_derived:
        from detbench.hooks.shapes import RotatedBoxes

        columns["shapes.rotated"] = RotatedBoxes.of_boxes(columns["boxes"])
    dataset = Dataset(no_rows, no_rows, columns["boxes"], catalogs.images(), catalogs.classes(), tags=catalogs.tags)
    dataset = replace(dataset, unread=contents.unread, metadata=catalogs.metadata, boxes_derived=contents.boxes_derived)
    return dataset.with_columns(columns, places).noted(*contents.notes)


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
