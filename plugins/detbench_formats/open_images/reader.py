"""Reads Open Images CSV."""

import os
from collections.abc import Sequence
from dataclasses import replace
from itertools import chain

import numpy as np

from detbench.hooks.helpers import Floats, KeyIndex, counted, examples, look_up, path_key, quoted
from detbench.plugin import Boxes, Classes, Dataset, Images, InputError, Note, Source, Tags
from detbench_formats.open_images.files import (
    CORNERS,
    FLAGS,
    MID,
    OpenImagesOptions,
    box_files,
    descriptions_beside,
    folded,
    is_description,
    is_label_header,
    labels_beside,
)
from detbench_formats.shared.decimals import END
from detbench_formats.shared.headers import find_header
from detbench_formats.shared.table import Table, read_table

PREDICTION = ("LabelName", "Score", *CORNERS)
"""The words of one detection in a PredictionString."""


def read_files(source: Source, options: OpenImagesOptions) -> Dataset:
    found = box_files(source)
    if len(found) > 1:
        listed = examples(map(os.path.basename, found))
        raise InputError(f"{source.path}: holds several files of boxes ({listed}). Give the path of one.")
    if not found:
        raise InputError(
            f"{source.path}: found no header with ImageID, LabelName, {', '.join(CORNERS)}, or with ImageID and "
            f"PredictionString. Check the path, or set {source.origin.setting('format', 'csv')} for other columns."
        )
    ((file, header),) = found.items()
    table = read_table(source, file, header)
    dataset = _boxes(table if _find(table, "PredictionString") is None else _unpacked(table), options.decimal)

    is_truth = dataset.score is None and source.origin.role != "detections"
    look = options.look_beside and (is_truth or source.path.is_dir())
    if is_truth:
        nothing = Tags(label=np.empty(0, dtype=np.int64), image=np.empty(0, dtype=np.int64))
        dataset = replace(dataset, tags={"present": nothing, "absent": nothing})
        if labels := options.labels or (look and labels_beside(source, file)):
            dataset = _with_labels(dataset, source, str(labels), options)
    descriptions = options.descriptions or (look and descriptions_beside(source, file))
    names = list(map(str, dataset.classes.keys))
    if descriptions:
        return _described(dataset, names, _descriptions(source, str(descriptions)))
    if names and all(map(MID.fullmatch, names)):  # As bare ids, detections join a ground truth that has been named.
        return replace(dataset, classes=Classes(ids=names, names=names if is_truth else None))
    return dataset


def _find(table: Table, name: str) -> int | None:
    columns = [at for at, cell in enumerate(table.header) if folded(cell) == folded(name)]
    if len(columns) > 1:
        raise InputError(f"{table.places.files[0]}: has {len(columns)} columns named {name}. Keep one.")
    return columns[0] if columns else None


def _columns(table: Table, *names: str) -> list[int]:
    """Those that the table has."""
    return [at for name in names if (at := _find(table, name)) is not None]


def _unpacked(table: Table) -> Table:
    """A submission with one row an image, as a table with one row a detection."""
    image, packed = _columns(table, "ImageID", "PredictionString")
    per_row = list(map(str.split, table.cells(packed)))
    count, spare = np.divmod(np.array(list(map(len, per_row)), dtype=np.int64), len(PREDICTION))
    if spare.any():
        raise InputError(
            f"{table.places.describe(np.argmax(spare > 0))}: a PredictionString needs six words a detection "
            f"({' '.join(PREDICTION)}). Correct it."
        )
    words = list(chain.from_iterable(per_row))
    images = "".join((cell + END) * times for cell, times in zip(table.cells(image), count.tolist(), strict=True))
    columns = [END.join([*words[at :: len(PREDICTION)], ""]) for at in range(len(PREDICTION))]
    places = table.places.take(np.repeat(np.arange(len(table)), count))
    return replace(table, header=["ImageID", *PREDICTION], columns=[images, *columns], places=places)


def _boxes(table: Table, decimal: str | None) -> Dataset:
    (images, image), (classes, label) = map(table.names, _columns(table, "ImageID", "LabelName"))
    columns = _columns(table, *CORNERS, "Score", "Confidence")[:5]
    numbers = table.numbers(columns, decimal)
    scored = _find(table, "Score") is not None or not _all_certain(numbers[:, 4:])
    scored = scored and not np.isnan(numbers[:, 4]).all()
    table.require_filled(numbers[:, : 4 + scored], columns)
    flags = {name: table.flags(at) for name in ("IsGroupOf", *FLAGS) if (at := _find(table, name)) is not None}
    return Dataset(
        image=image,
        label=label,
        boxes=Boxes(np.ascontiguousarray(numbers[:, :4]), "xyxy", normalized=True),
        images=Images(names=images),
        classes=Classes(names=classes),
        score=numbers[:, 4].copy() if scored else None,
        crowd=flags.pop("IsGroupOf", None),
        extras={FLAGS[name]: column for name, column in flags.items()},
        places=table.places,
    )


def _all_certain(confidence: Floats) -> bool:
    return bool(((confidence == 1) | np.isnan(confidence)).all())


def _with_labels(dataset: Dataset, source: Source, file: str, options: OpenImagesOptions) -> Dataset:
    setting = source.origin.setting("labels")
    header = find_header(source, file, is_label_header)
    if header is None:
        raise InputError(f"{file}: image-level labels need the header ImageID, LabelName, Confidence. Check {setting}.")
    table = read_table(source, file, header)
    image_column, label_column, confidence_column = _columns(table, "ImageID", "LabelName", "Confidence")
    confidence = table.numbers([confidence_column], options.decimal)[:, 0]
    if len(unsure := np.flatnonzero((confidence != 0) & (confidence != 1))):
        raise InputError(
            f"{table.places.describe(unsure[0])}: the Confidence is {quoted(table.cells(confidence_column)[unsure[0]])}"
            f", but verified labels have 0 or 1. Set {setting} to the human-verified labels."
        )

    (image_names, image), (class_names, label) = table.names(image_column), table.names(label_column)
    boxed = list(map(str, dataset.images.keys))
    position = look_up(list(map(path_key, boxed)), list(map(path_key, image_names)))
    if boxed and image_names and position.max() < 0:
        raise InputError(
            f"{file}: its images ({examples(image_names)}) are not those of {source.path} ({examples(boxed)}). "
            f"Set {setting} to this split's labels, or {source.origin.setting('look_beside', False)}."
        )
    unboxed = np.flatnonzero(position < 0)
    position[unboxed] = len(boxed) + np.arange(len(unboxed))
    classes = KeyIndex()
    classes.positions(dataset.classes.keys)
    image, label, present = position[image], classes.positions(class_names)[label], confidence == 1
    if not options.labels and not source.path.is_dir():
        message = f"Read {counted(len(table), 'image-level label')} from {file}, found beside the boxes."
        dataset = dataset.noted(Note("labels-beside", len(table), message))
    return replace(
        dataset,
        images=Images(names=[*boxed, *(image_names[at] for at in unboxed.tolist())]),
        classes=Classes(names=list(classes)),
        tags={"present": Tags(label[present], image[present]), "absent": Tags(label[~present], image[~present])},
    )


def _descriptions(source: Source, file: str) -> dict[str, str]:
    """Names by MID. Some releases have a header, and some have none."""
    first = find_header(source, file, is_description)
    if first is None:
        setting = source.origin.setting("descriptions")
        raise InputError(f"{file}: class descriptions need rows such as /m/01yrx,Cat. Check {setting}.")
    table = read_table(source, file, first._replace(cells=["LabelName", "DisplayName"]), has_header=False)
    return dict(zip(table.texts(0).tolist(), table.texts(1).tolist(), strict=True))


def _described(dataset: Dataset, labels: Sequence[str], name_of: dict[str, str]) -> Dataset:
    """Every described class, and any other label. Labels that are names already get their MIDs."""
    mid_of = {name.casefold(): mid for mid, name in name_of.items()}
    mids = []
    for label in labels:
        mid = label if label in name_of else mid_of.pop(label.casefold(), label)
        name_of[mid] = name_of[mid] if mid == label and mid in name_of else label
        mids.append(mid)
    classes = Classes(ids=list(name_of), names=[name or mid for mid, name in name_of.items()])
    return dataset.reindexed("label", look_up(list(name_of), mids), classes=classes)
