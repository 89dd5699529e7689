"""Reads VOC XML."""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

from detbench.hooks.helpers import KeyIndex, counted
from detbench.plugin import Boxes, Classes, Dataset, Images, InputError, Note, Places, Source
from detbench_formats.decoders.voc import FIELDS, STYLES, Texts, gather, read_bytes
from detbench_formats.shared.subfolders import ImageFiles
from detbench_formats.shared.values import attribute_scores, parse_flag, parse_number, parse_sizes, whole_scores
from detbench_formats.shared.xml import as_input_errors, xml_bytes

FILES_A_JOB = 100
FILES_A_SECOND = 20_000


def read_files(source: Source, chosen: ImageFiles) -> Dataset:
    files = chosen.files
    source.files_read.update(files)
    numbered = list(enumerate(files))
    jobs = [numbered[start : start + FILES_A_JOB] for start in range(0, len(files), FILES_A_JOB)]
    # Only this process can apply the `encoding` option.
    load, seconds = (
        (partial(xml_bytes, source), 0.0)
        if source.origin.options.encoding
        else (read_bytes, len(files) / FILES_A_SECOND)
    )
    texts = Texts([], [])
    with as_input_errors(source):
        for part in source.map(partial(gather, load), jobs, seconds):
            texts.sizes.extend(part.sizes)
            texts.rows.extend(part.rows)
    sizes = parse_sizes(*(_transposed(texts.sizes, 2)))
    images = Images(names=chosen.names, sizes=sizes, complete=True)
    columns = dict(zip(FIELDS, _transposed(texts.rows, len(FIELDS)), strict=True))
    return _dataset(source, columns, images, files).noted(*chosen.notes)


def _transposed(rows: Sequence[tuple[Any, ...]], width: int) -> list[tuple[Any, ...]]:
    return list(zip(*rows, strict=True)) if rows else [()] * width


def _dataset(source: Source, columns: dict[str, tuple[Any, ...]], images: Images, files: list[str]) -> Dataset:
    image = np.array(columns["image"], dtype=np.int64)
    places = Places(files, image, np.array(columns["line"], dtype=np.int64))
    values = _box_values(columns["numbers"], columns["style"], places)
    has_size = np.array(columns["style"], dtype=np.bool_)
    if not has_size.all():
        values[has_size, 2:] += values[has_size, :2]

    notes = []
    if len(further := np.flatnonzero(columns["further"])):
        message = (
            f"{counted(len(further), 'further box')} in objects that had one already, each read as an object. "
            f"The first: {places.describe(int(further[0]))}."
        )
        notes.append(Note("several-boxes", len(further), message))

    classes = KeyIndex()
    crowd = _flags(columns, "crowd", places)
    return Dataset(
        image=image,
        label=classes.positions(columns["name"]),
        boxes=Boxes(values, "xywh" if has_size.all() else "xyxy"),
        images=images,
        classes=Classes(names=list(classes)),
        score=_scores(columns, places, source),
        difficult=_flags(columns, "difficult", places),
        crowd=crowd if crowd.any() else None,
        extras={
            name: _parsed(columns[name], lambda text: text or "", object, places) for name in ("pose", "truncated")
        },
        notes=tuple(notes),
        places=places,
    )


def _scores(columns: dict[str, tuple[Any, ...]], places: Places, source: Source) -> NDArray[np.float64] | None:
    score = _parsed(columns["score"], lambda text: parse_number(text or "nan", "the score"), np.float64, places)
    if any(columns["attributes"]) and np.isnan(score).all():
        return attribute_scores(_attribute(columns, "score"), places, source)
    return whole_scores(score, places, source)


def _flags(columns: dict[str, tuple[Any, ...]], name: str, places: Places) -> NDArray[np.bool_]:
    """Set where the object's own element or its attribute is."""
    parse = partial(parse_flag, name=f"<{name}>")
    flags = _parsed(columns[name], parse, np.bool_, places)
    if any(columns["attributes"]):
        flags |= _parsed(_attribute(columns, name), parse, np.bool_, places)
    return flags


def _attribute(columns: dict[str, tuple[Any, ...]], name: str) -> list[str | None]:
    return [attributes.get(name) if attributes else None for attributes in columns["attributes"]]


def _parsed(texts: Sequence[Any], parse: Callable[[Any], object], dtype: type, places: Places) -> NDArray[Any]:
    """Parses each spelling once."""
    spellings = KeyIndex()
    spelling = spellings.positions(texts)
    meanings = []
    for text in spellings:
        try:
            meanings.append(parse(text))
        except ValueError as error:
            raise InputError(f"{places.describe(texts.index(text))}: {error}") from None
    return np.array(meanings, dtype=dtype)[spelling]


def _box_values(numbers: Sequence[Sequence[str]], styles: Sequence[int], places: Places) -> NDArray[np.float64]:
    try:
        return np.fromiter(map(float, chain.from_iterable(numbers)), np.float64, 4 * len(numbers)).reshape(-1, 4)
    except (TypeError, ValueError):
        for row, (texts, style) in enumerate(zip(numbers, styles, strict=True)):
            try:
                list(map(parse_number, texts, STYLES[style]))
            except ValueError as error:
                raise InputError(f"{places.describe(row)}: {error}") from None
        raise
