"""Reads all the rows, or a bounded stretch of them at a time."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from functools import partial
from itertools import accumulate, pairwise
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from detbench.plugin import Boxes, Dataset, InputError, Note, Places, Source
from detbench_formats.parquet import schema
from detbench_formats.parquet.catalogs import Gathered, catalog_files, read_catalogs
from detbench_formats.parquet.columns import Rows
from detbench_formats.parquet.footers import Footer, opened, read_footers
from detbench_formats.shared.corners import assume_corner
from detbench_formats.shared.values import whole_scores


class Stretch(NamedTuple):
    footer: Footer
    start: int
    stop: int


def read(source: Source) -> Dataset:
    footers = read_footers(source)
    notes, stretches = _notes(source, footers), source.track(list(_stretches(footers)))
    return _dataset(source, footers[0], _roles(footers), catalog_files(source, footers), stretches, notes)


def parts(source: Source) -> list[Callable[[], Dataset]]:
    """The first has the catalogs and notes, and no rows. The others list only their own rows' images and classes."""
    footers = read_footers(source)
    part = partial(_dataset, Source(source.origin), footers[0], _roles(footers))
    return [
        partial(part, catalog_files(source, footers), [], _notes(source, footers)),
        *(partial(part, [], [own]) for own in _stretches(footers)),
    ]


def _notes(source: Source, footers: Sequence[Footer]) -> tuple[Note, ...]:
    return assume_corner(source.origin) if any(footer.corner_assumed for footer in footers) else ()


def _roles(footers: Sequence[Footer]) -> set[str]:
    return {role for footer in footers for role in footer.columns}


def _stretches(footers: Sequence[Footer]) -> Iterator[Stretch]:
    """Small row groups are read together, and one that is far too large is cut."""
    for footer in footers:
        edges = [0]
        for end in accumulate(footer.groups):
            while end - edges[-1] >= 2 * schema.PART_ROWS:
                edges.append(edges[-1] + schema.PART_ROWS)
            if end - edges[-1] >= schema.PART_ROWS:
                edges.append(end)
        edges.append(sum(footer.groups))
        yield from (Stretch(footer, start, stop) for start, stop in pairwise(edges) if stop > start)


def _rows(stretch: Stretch) -> Rows:
    footer, start, stop = stretch
    edges = [0, *accumulate(footer.groups)]
    groups = [at for at, (low, high) in enumerate(pairwise(edges)) if low < stop and high > start]
    names = list({*footer.box, *footer.columns.values()})
    batches, first = [], edges[groups[0]]
    with opened(footer.file) as parquet:
        for batch in parquet.iter_batches(2**17, groups, names):
            if first + len(batch) > start:
                batch.validate(full=True)  # Text is not checked for UTF-8 as it is read.
                batches.append(batch.slice(max(start - first, 0), stop - max(start, first)))
            first += len(batch)
            if first >= stop:
                break
    if first < stop or set(batches[0].schema.names) != set(names):
        raise InputError(f"{footer.file}: holds less than its footer says. Write or copy it again.", code="bad-file")
    return Rows(footer, pa.Table.from_batches(batches), np.arange(start, stop) + 1)


def _dataset(
    source: Source,
    model: Footer,
    roles: Collection[str],
    catalogs: Sequence[str],
    stretches: Iterable[Stretch],
    notes: tuple[Note, ...] = (),
) -> Dataset:
    """`roles` are the columns that any file has."""
    gathered = Gathered(model)
    for catalog, file in read_catalogs(source, catalogs):
        gathered.add_catalog(catalog, file)

    files: list[str] = []
    pieces: defaultdict[str, list[NDArray[Any]]] = defaultdict(list)
    for stretch in stretches:
        for name, column in _columns(_rows(stretch), roles, gathered).items():
            pieces[name].append(column)
        pieces["file"].append(np.full(len(pieces["image"][-1]), len(files)))
        files.append(stretch.footer.file)

    def joined(name: str, dtype: type = np.float64) -> NDArray[Any]:
        own = pieces.pop(name, [np.empty(0, dtype)])
        return own[0] if len(own) == 1 and own[0].flags.writeable else np.concatenate(own)

    places = Places(files, joined("file", np.int64), joined("number", np.int64), unit="row")
    score = joined("score") if "score" in roles else None
    return Dataset(
        image=joined("image", np.int64),
        label=joined("label", np.int64),
        boxes=Boxes(joined("boxes").reshape(-1, 4), model.header.box_format, model.header.normalized),
        images=gathered.images(),
        classes=gathered.classes(),
        score=score if score is None or not len(score) else whole_scores(score, places, source),
        area=joined("area") if "area" in roles else None,
        crowd=joined("crowd", np.bool_) if "crowd" in roles else None,
        difficult=joined("difficult", np.bool_) if "difficult" in roles else None,
        extras={name: joined(schema.EXTRA + name) for name in _extras(model)},
        tags=gathered.tags,
        notes=notes,
        places=places,
    )


def _extras(footer: Footer) -> list[str]:
    return [role.removeprefix(schema.EXTRA) for role in footer.columns if role.startswith(schema.EXTRA)]


def _columns(rows: Rows, roles: Collection[str], gathered: Gathered) -> dict[str, NDArray[Any]]:
    listing, position = rows.keys("image")
    image = gathered.image_roll.add(listing, rows.footer.file)[position]
    if rows.has("image_width"):
        gathered.add_sizes(image, np.column_stack([rows.numbers("image_width"), rows.numbers("image_height")]))

    boxed = rows.boxed()
    rows = rows.only(boxed)
    listing, position = rows.keys("class")
    return {
        "image": image[boxed],
        "label": gathered.class_roll.add(listing, rows.footer.file)[position],
        "boxes": rows.boxes(),
        "number": rows.number,
        **{role: rows.numbers(role) for role in ("score", "area") if role in roles},
        **{role: rows.flags(role) for role in ("crowd", "difficult") if role in roles},
        **{schema.EXTRA + name: rows.extra(name) for name in _extras(rows.footer)},
    }
