"""Reads an Ultralytics data.yaml: its splits, and where their images are."""

import os
from pathlib import Path
from typing import Any

from detbench.hooks.helpers import is_split_name, quoted
from detbench.plugin import InputError, Note, Source
from detbench_formats.yolo.paths import datasets_dir, holds_data, locate

NULLS = ("", "~", "null", "Null", "NULL")


def read_document(source: Source, file: Path) -> dict[str, Any]:
    """The file's keys, less those that are null."""
    document = source.yaml(file)
    if not isinstance(document, dict):
        raise InputError(
            "is not a YOLO dataset file.", place=file, remedy="It needs `names` and a split such as `val`."
        )
    if "ground_truth" in document:
        remedy = "Give a config alone. To change its detections, add `--set detections.path=PATH`."
        raise InputError("is a detbench config, not a dataset.", "bad-setting", place=file, remedy=remedy)
    return {key: value for key, value in document.items() if value and value not in NULLS}


def split_places(source: Source, file: Path) -> tuple[list[Path], list[Note]]:
    """The image folders and list files of the chosen split."""
    document = read_document(source, file)
    root = str(document.get("path", ""))
    entries = {
        key: value if isinstance(value, list) else [value]
        for key, value in document.items()
        if _is_split(key, value) or key == source.origin.options.split
    }
    # A dead `val` must be reported, and not give way to a split that exists. Other dead splits are not offered.
    split = source.choose_split(entries)
    source.choose_split(
        key for key in entries if key == split or any(_places(entry, root, file) for entry in entries[key])
    )

    chosen = []
    notes = []
    for entry in entries[split]:
        places = _places(entry, root, file)
        if not places:
            under = f" under `path: {root}`" if root else ""
            cause = f"the {split} split is at {quoted(entry)}, which does not exist{under}."
            classes = source.origin.setting("classes")
            remedy = f"Correct it, or give the labels folder as {{setting}} and this file as {classes}."
            raise source.origin.error(cause, remedy, "path", code="bad-path", place=file)
        chosen.append(places[0])
        if len(places) > 1:
            cause = f"{file}: read {places[0]}, and not {places[1]}, which fits as well."
            notes.append(Note.of("dataset-path", 1, "path", cause))
        elif root and not _roots(root, file):
            cause = f"{file}: `path: {root}` does not exist, so {places[0]} was read."
            notes.append(Note.of("dataset-path", 1, "path", cause))
    return chosen, notes


def _is_split(key: str, value: object) -> bool:
    """CVAT gives each subset a list file, under whatever name the subset has."""
    return is_split_name(key) or key == "minival" or value == f"{key}.txt"


def _roots(root: str, file: Path) -> list[Path]:
    """The folders that `path` could mean. Ultralytics tries the working folder, and else its `datasets_dir`."""
    if not root:
        return [file.parent]
    root = root.replace("\\", "/")
    first = Path() if os.path.exists(root) else datasets_dir() or Path()
    bases = (first, file.parent, Path("datasets"), Path("..", "datasets"))
    return [base / root for base in bases if os.path.isdir(base / root)]


def _places(entry: object, root: str, file: Path) -> list[Path]:
    """The distinct places that an entry could mean, with Ultralytics' choice first."""
    if not isinstance(entry, str):
        return []
    entry = entry.replace("\\", "/")
    roots = _roots(root, file)
    spellings = (entry, entry.removeprefix("../"))  # Roboflow writes ../valid/images for valid/images.
    by_real_path: dict[str, Path] = {}
    for place in (folder / spelling for folder in roots for spelling in spellings):
        if holds_data(place):
            by_real_path.setdefault(os.path.realpath(place), place)
    if by_real_path:
        return list(by_real_path.values())
    if root and roots and not any(os.path.samefile(folder, file.parent) for folder in roots):
        return []  # `path` names a dataset that exists. What lies beside the file is another one.
    moved = locate(os.path.join(root, entry), file.parent) or locate(entry, file.parent)
    return [moved] if moved else []
