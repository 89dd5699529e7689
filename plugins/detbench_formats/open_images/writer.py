"""Writes Open Images CSV."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from detbench.hooks.helpers import Key, counted
from detbench.plugin import Dataset, InputError
from detbench_formats.open_images.files import FLAGS, MID
from detbench_formats.shared.file_names import require_distinct
from detbench_formats.shared.table import text_cells, write_table
from detbench_formats.shared.values import parse_flag


def write_files(dataset: Dataset, path: Path) -> None:
    """A path that ends in .csv gets the boxes alone. Any other becomes a folder, with labels and descriptions too."""
    require_distinct(dataset.images.keys, "images", dataset)
    classes = dataset.classes
    labels = sum(len(dataset.tags.get(name, ())) for name in ("present", "absent"))
    if path.suffix.lower() == ".csv":
        if labels:
            raise InputError(
                f"{dataset.origin}: has {counted(labels, 'image-level label')}, which need a file of their own. "
                "Give a path that does not end in .csv, to get a folder."
            )
        write_table(path, _box_columns(dataset, classes.keys))
        return
    path.mkdir()
    mids = classes.ids if classes.ids and all(MID.fullmatch(str(key)) for key in classes.ids) else None
    write_table(path / "annotations-bbox.csv", _box_columns(dataset, mids or classes.keys))
    if labels:
        write_table(path / "annotations-human-imagelabels.csv", _label_columns(dataset, mids or classes.keys))
    if mids and list(classes.keys) != list(mids):
        columns = {"LabelName": mids, "DisplayName": text_cells(classes.keys)}
        write_table(path / "class-descriptions.csv", columns, has_header=False)


def _box_columns(dataset: Dataset, class_keys: Sequence[Key]) -> dict[str, Sequence[Any]]:
    left, top, right, bottom = (edge.tolist() for edge in dataset.in_units(normalized=True).boxes.corners())
    flags = {column: _flag_cells(dataset, extra) for column, extra in FLAGS.items()}
    columns: dict[str, Sequence[Any]] = {
        "ImageID": text_cells(dataset.images.keys, dataset.image),
        "Source": [""] * len(dataset),
        "LabelName": text_cells(class_keys, dataset.label),
        "Confidence": [1] * len(dataset) if dataset.score is None else dataset.score.tolist(),
        "XMin": left,
        "XMax": right,
        "YMin": top,
        "YMax": bottom,
        **{column: flags[column] for column in ("IsOccluded", "IsTruncated")},
        "IsGroupOf": dataset.flags("crowd").astype(np.int64).tolist(),
        **{column: flags[column] for column in ("IsDepiction", "IsInside")},
    }
    # The challenge's evaluator wants Score, and other tools Confidence.
    return columns if dataset.score is None else columns | {"Score": columns["Confidence"]}


def _flag_cells(dataset: Dataset, extra: str) -> list[int]:
    values = dataset.extras[extra].tolist() if extra in dataset.extras else [False] * len(dataset)
    try:
        cell_of = {value: int(parse_flag(value, f"`{extra}`")) for value in set(values)}
    except ValueError as error:
        raise InputError(f"{dataset.origin}: {error}") from None
    return list(map(cell_of.__getitem__, values))


def _label_columns(dataset: Dataset, class_keys: Sequence[Key]) -> dict[str, Sequence[Any]]:
    columns: dict[str, list[Any]] = {"ImageID": [], "Source": [], "LabelName": [], "Confidence": []}
    for name, confidence in (("present", 1), ("absent", 0)):
        tags = dataset.tags.get(name)
        if tags is not None and tags.image is not None:
            columns["ImageID"] += text_cells(dataset.images.keys, tags.image)
            columns["Source"] += ["verification"] * len(tags)
            columns["LabelName"] += text_cells(class_keys, tags.label)
            columns["Confidence"] += [confidence] * len(tags)
    return dict(columns)
