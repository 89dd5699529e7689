"""Writes Open Images CSV."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from detbench.hooks.helpers import CsvColumn, Ints, Key, counted
from detbench.plugin import Dataset, InputError, Written
from detbench_formats.open_images.files import FLAGS, MID
from detbench_formats.shared.file_names import require_distinct
from detbench_formats.shared.table import cell_flag
from detbench_formats.shared.text_table import write_table


def write(dataset: Dataset, path: Path) -> Written:
    """A path that ends in .csv gets the boxes alone. Any other becomes a folder, with labels and descriptions too."""
    extras = {name: _as_flags(dataset.extras[name], name) for name in FLAGS.values() if name in dataset.extras}
    flags = {name: column for name, column in extras.items() if column is not None}
    written = Written(lost=[f"extras.{name}" for name in extras if name not in flags])
    require_distinct(dataset.images.keys, "images", dataset)
    classes = dataset.classes
    label_count = sum(len(dataset.tags.get(name, ())) for name in ("present", "absent"))
    if path.suffix.lower() == ".csv":
        if label_count:
            cause = f"has {counted(label_count, 'image-level label')}, which need a file of their own."
            remedy = "Give a path that does not end in .csv, to get a folder."
            raise InputError(cause, place=dataset.origin, remedy=remedy)
        write_table(path, _box_columns(dataset, classes.keys, flags))
        return written
    path.mkdir()
    mids = classes.ids if classes.ids and all(MID.fullmatch(str(key)) for key in classes.ids) else None
    write_table(path / "annotations-bbox.csv", _box_columns(dataset, mids or classes.keys, flags))
    if label_count:
        write_table(path / "annotations-human-imagelabels.csv", _label_columns(dataset, mids or classes.keys))
    if mids and list(classes.keys) != list(mids):
        columns = {"LabelName": np.array(mids), "DisplayName": np.array(classes.keys, dtype=object)}
        write_table(path / "class-descriptions.csv", columns, has_header=False)
    return written


def _box_columns(dataset: Dataset, class_keys: Sequence[Key], flags: Mapping[str, Ints]) -> dict[str, CsvColumn]:
    left, top, right, bottom = dataset.in_units(normalized=True).boxes.corners()
    unset = np.zeros(len(dataset), dtype=np.int64)
    columns: dict[str, CsvColumn] = {
        "ImageID": (dataset.images.keys, dataset.image),
        "Source": np.full(len(dataset), np.nan),
        "LabelName": (class_keys, dataset.label),
        "Confidence": np.ones(len(dataset), dtype=np.int64) if dataset.score is None else dataset.score,
        "XMin": left,
        "XMax": right,
        "YMin": top,
        "YMax": bottom,
        **{heading: flags.get(FLAGS[heading], unset) for heading in ("IsOccluded", "IsTruncated")},
        "IsGroupOf": dataset.flags("crowd").astype(np.int64),
        **{heading: flags.get(FLAGS[heading], unset) for heading in ("IsDepiction", "IsInside")},
    }
    # The challenge's evaluator wants Score, and other tools Confidence.
    return columns if dataset.score is None else columns | {"Score": dataset.score}


def _as_flags(column: NDArray[Any], name: str) -> Ints | None:
    """None where another tool uses the name for something else, such as `occluded: partly`."""
    words = list(map(str, column.tolist()))
    try:
        flag_of = {word: cell_flag(word, name) for word in set(words)}
    except InputError:
        return None
    return np.fromiter(map(flag_of.__getitem__, words), np.int64, len(words))


def _label_columns(dataset: Dataset, class_keys: Sequence[Key]) -> dict[str, CsvColumn]:
    pieces = [np.empty((3, 0), dtype=np.int64)]
    for name, is_present in (("present", 1), ("absent", 0)):
        tags = dataset.tags.get(name)
        if tags is not None and tags.image is not None:
            pieces.append(np.array([tags.image, tags.label, np.full(len(tags), is_present)]))
    image, label, confidence = np.hstack(pieces)
    return {
        "ImageID": (dataset.images.keys, image),
        "Source": (["verification"], np.zeros_like(image)),
        "LabelName": (class_keys, label),
        "Confidence": confidence,
    }
