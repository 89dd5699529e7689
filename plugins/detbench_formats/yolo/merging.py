"""Fits a written dataset to the one that it is laid over, and says what the result still lacks for training."""

import filecmp
import os
import re
from itertools import combinations
from pathlib import Path
from typing import Any

from detbench.hooks.helpers import Origin, examples, list_images, path_key, quoted
from detbench.plugin import InputError, Note, Source
from detbench_formats.yolo import YoloWriteOptions
from detbench_formats.yolo.data_yaml import read_document
from detbench_formats.yolo.layout import label_files
from detbench_formats.yolo.writer import DATASET_FILE

SPLITS = ("train", "val", "test")


def merge(draft: Path, existing: Source, options: YoloWriteOptions) -> list[str]:
    """Adds the splits to the dataset that is there. The others stay, so their rows must keep their meaning."""
    root = existing.path
    if options.layout == "flat":
        if (root / "labels").is_dir():
            raise _mixing(root / "labels", "would be read in place of the new files.", "Choose another destination.")
        return []
    written = _splits_in(draft)
    new = read_document(Source(Origin()), draft / DATASET_FILE)
    for folder in (root / "labels", *(root / "labels" / split for split in written)):
        file = folder / "classes.txt"
        if file.is_file() and list(filter(None, map(str.strip, existing.text(file).splitlines()))) != _names_in(new):
            raise _other_classes(file)

    others = [split for split in _splits_in(root) if split not in written]
    if isinstance(options.split, dict):
        _require_apart(draft, existing, others)
    file = root / DATASET_FILE
    if file.is_file() and isinstance(existing.yaml(file), dict):
        _merge_dataset_file(draft, existing, new, written, bool(others))
    return [f"{kind}/{split}" for split in others for kind in ("labels", "images")]


def _merge_dataset_file(
    draft: Path, existing: Source, new: dict[str, Any], written: list[str], has_others: bool
) -> None:
    file = existing.path / DATASET_FILE
    old = read_document(existing, file)
    for split in written:
        if (place := old.get(split)) and not str(place).rstrip("/").endswith(f"images/{split}"):
            remedy = "Choose another destination or `target.split`."
            raise _mixing(file, f"has its {split} split at {quoted(place)}.", remedy)
    stays_in_use = has_others or any(old.get(split) for split in SPLITS if split not in written)
    has_same_task = old.get("kpt_shape") == new.get("kpt_shape") and old.get("task") in (None, new.get("task"))
    if stays_in_use and _names_in(old) != _names_in(new):
        raise _other_classes(file)
    if stays_in_use and not has_same_task:
        remedy = "Set `target.shapes` to the shape that it holds, or choose another destination."
        raise _mixing(file, "is for another task, or other keypoints, and stays in use.", remedy, "target.shapes")
    if has_same_task and _names_in(old) == _names_in(new):
        text = existing.text(file)
        for key in written if stays_in_use else (*written, "task"):
            if key in new and key not in old:
                text = _with_key(text, key, new[key])
        (draft / DATASET_FILE).write_bytes(text.encode())


def _require_apart(draft: Path, existing: Source, others: list[str]) -> None:
    """An earlier draw may have had a split that this one lacks."""
    drawn = {name for split in _splits_in(draft) for name in _labelled(Source(Origin(draft)), split)}
    for split in others:
        if shared := sorted(drawn & _labelled(existing, split)):
            cause = f"has images that would then be in two splits ({examples(shared)})."
            remedy = f"Give `{split}` a share in `target.split`, or choose another destination."
            raise _mixing(existing.path / "labels" / split, cause, remedy, "target.split")


def review(written: Source, options: YoloWriteOptions) -> list[Note]:
    if options.layout == "flat":
        return []
    root = written.path
    document = read_document(written, root / DATASET_FILE)
    notes = []
    if lacking := [split for split in ("train", "val") if split not in document]:
        cause = f"Training needs a {' and a '.join(lacking)} split too."
        remedy = "Convert another into this folder, or divide the images: `target.split: {train: 0.8, val: 0.2}`."
        notes.append(Note.of("split-missing", len(lacking), "split", cause, remedy=remedy, setting="target.split"))
    absent = [
        f"{split}/{name}"
        for split in _splits_in(root)
        for name in sorted(_labelled(written, split) - set(map(path_key, list_images(root / "images" / split))))
    ]
    if absent:
        cause = f"Training needs {{count}} more in {root / 'images'} ({examples(absent)})."
        remedy = "Put them there, or set `source.images` to their folder and `target.images` to `link` or `copy`."
        notes.append(Note.of("images-missing", len(absent), "image", cause, remedy=remedy, setting="source.images"))
    if shared := _in_two_splits(root / "images"):
        cause = f"More than one of train, val and test has {{count}} ({examples(shared)})."
        remedy = "A score on images that were trained on is too high. Write each image to one split of a new folder."
        notes.append(Note.of("splits-overlap", len(shared), "image", cause, remedy=remedy, setting="target.split"))
    return notes


def _in_two_splits(images: Path) -> list[str]:
    """Splits may number their images alike, so an equal name is not enough."""
    names = {images / split: set(list_images(images / split)) for split in SPLITS}
    shared: set[str] = set()
    for first, second in combinations(names, 2):
        equal, _, _ = filecmp.cmpfiles(first, second, names[first] & names[second], shallow=False)
        shared.update(equal)
    return sorted(shared)


def _splits_in(root: Path) -> list[str]:
    return sorted(path.name for path in root.glob("labels/*") if path.is_dir())


def _labelled(dataset: Source, split: str) -> set[str]:
    """The images that have a label file, by their paths within the split."""
    folder = dataset.path / "labels" / split
    skip = len(os.path.join(folder, ""))
    return {path_key(file[skip : -len(".txt")]) for file in label_files(dataset, folder, below=True)}


def _names_in(document: dict[str, Any]) -> list[Any]:
    names = document.get("names") or []
    return [names.get(str(number)) for number in range(len(names))] if isinstance(names, dict) else list(names)


def _with_key(text: str, key: str, value: str) -> str:
    """Edits the text, which keeps its comments."""
    line = f"{key}: {value}"
    changed, count = re.subn(rf"^{re.escape(key)}:[^\r\n]*", line, text, flags=re.MULTILINE)
    return changed if count else f"{text.rstrip()}\n{line}\n"


def _other_classes(file: Path) -> InputError:
    remedy = "Set `target.classes` to a copy of it, or choose another destination."
    return _mixing(file, "has other classes, or another order, and stays in use.", remedy, "target.classes")


def _mixing(path: Path, cause: str, remedy: str, setting: str = "") -> InputError:
    return InputError(cause, "would-mix", place=path, remedy=remedy, setting=setting)
