"""Reads VOC XML."""

from collections.abc import Sequence
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from detbench.hooks.helpers import Flags, Floats, file_stem
from detbench.plugin import Boxes, Classes, Dataset, Images, InputError, Note, Options, Places, Source
from detbench_formats.decoders.voc import FIELDS, STYLES, Texts, gather, read_bytes
from detbench_formats.shared.subfolders import image_files, no_files
from detbench_formats.shared.values import (
    attribute_scores,
    distinct,
    parse_each,
    parse_flags,
    parse_number,
    parse_sizes,
    whole_scores,
)
from detbench_formats.shared.xml import as_input_errors, xml_bytes
from detbench_formats.voc import is_voc, xml_files

Columns = dict[str, tuple[Any, ...]]
KEPT_AS_TEXT = ("pose", "truncated")
FILES_A_JOB = 100
FILES_A_SECOND = 20_000


def read(source: Source, options: Options) -> Dataset:
    folder, all_files = xml_files(source)
    if not all_files:
        raise no_files(source, ".xml")
    if folder != source.path:
        _require_none_outside(source, folder, all_files)
    files, names, notes = image_files(source, all_files, folder)
    texts = _gather_texts(source, files)
    images = Images(names=names, sizes=parse_sizes(*_transposed(texts.sizes, 2)), complete=True)
    columns = dict(zip(FIELDS, _transposed(texts.rows, len(FIELDS)), strict=True))
    dataset = _dataset(source, columns, images, files).noted(*notes)
    if "rotated" in source.origin.shapes or any(columns["rotated"]):
        from detbench_formats.voc.rotated import with_rotated

        return with_rotated(dataset, columns["rotated"], source)
    return dataset


def _require_none_outside(source: Source, folder: Path, files: list[str]) -> None:
    """Beside Annotations, other versions of its files do no harm. Files for other images would be lost."""
    stems = set(map(file_stem, files))
    others = (file for file in source.files_below(".xml") if file_stem(file) not in stems)
    if outside := next(filter(partial(is_voc, source), others), None):
        cause = f"is a VOC file for an image that is not among those in {folder.name}, such as {files[0]}."
        remedy = "Move it there or, to leave it out, set {setting}."
        raise source.origin.error(cause, remedy, "path", folder, code="bad-path", place=outside)


def _gather_texts(source: Source, files: list[str]) -> Texts:
    source.files_read.update(files)
    numbered = list(enumerate(files))
    jobs = [numbered[start : start + FILES_A_JOB] for start in range(0, len(files), FILES_A_JOB)]
    if source.origin.options.encoding:  # Only this process can apply the option.
        parts = source.map(partial(gather, partial(xml_bytes, source)), jobs, seconds=0)
    else:
        parts = source.map(partial(gather, read_bytes), jobs, seconds=len(files) / FILES_A_SECOND)
    texts = Texts([], [])
    with as_input_errors(source):
        for part in parts:
            texts.sizes.extend(part.sizes)
            texts.rows.extend(part.rows)
    return texts


def _transposed(rows: Sequence[tuple[Any, ...]], width: int) -> list[tuple[Any, ...]]:
    return list(zip(*rows, strict=True)) if rows else [()] * width


def _dataset(source: Source, columns: Columns, images: Images, files: list[str]) -> Dataset:
    image = np.array(columns["image"], dtype=np.int64)
    places = Places(files, image, np.array(columns["line"], dtype=np.int64))
    values = _box_values(columns["numbers"], columns["style"], places)
    has_size = np.array(columns["style"], dtype=np.bool_)
    if not has_size.all():
        values[has_size, 2:] += values[has_size, :2]

    notes = []
    if len(further := np.flatnonzero(columns["further"])):
        cause = "{count} in objects that had one already, each read as an object."
        notes.append(Note.of("several-boxes", len(further), "further box", cause, place=places.describe(further[0])))

    class_names, label = distinct(columns["name"])
    crowd = _flags(columns, "crowd", places)
    return Dataset(
        image=image,
        label=label,
        boxes=Boxes(values, "xywh" if has_size.all() else "xyxy"),
        images=images,
        classes=Classes(names=class_names),
        score=_scores(columns, places, source),
        difficult=_flags(columns, "difficult", places),
        crowd=crowd if crowd.any() else None,
        extras={name: parse_each(columns[name], lambda text: text or "", object, str) for name in KEPT_AS_TEXT},
        notes=tuple(notes),
        places=places,
    )


def _scores(columns: Columns, places: Places, source: Source) -> Floats | None:
    score = parse_each(columns["score"], lambda text: parse_number(text or "nan", "the score"), float, places.describe)
    if any(columns["attributes"]) and np.isnan(score).all():
        return attribute_scores(_attribute(columns, "score"), places, source)
    return whole_scores(score, places, source)


def _flags(columns: Columns, name: str, places: Places) -> Flags:
    """Set where the object's own element or its attribute is."""
    flags = parse_flags(columns[name], f"<{name}>", places.describe)
    if any(columns["attributes"]):
        flags |= parse_flags(_attribute(columns, name), f"<{name}>", places.describe)
    return flags


def _attribute(columns: Columns, name: str) -> list[str | None]:
    return [attributes.get(name) if attributes else None for attributes in columns["attributes"]]


def _box_values(numbers: Sequence[Sequence[str]], styles: Sequence[int], places: Places) -> Floats:
    try:
        return np.fromiter(map(float, chain.from_iterable(numbers)), np.float64, 4 * len(numbers)).reshape(-1, 4)
    except (TypeError, ValueError):
        for row, texts in enumerate(numbers):
            try:
                list(map(parse_number, texts, STYLES[styles[row]]))
            except InputError as error:
                raise error.within(places.describe(row)) from None
        raise
