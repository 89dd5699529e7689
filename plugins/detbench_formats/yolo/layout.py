"""Works out how a YOLO dataset is laid out: its splits, its folders and its class names."""

import os
from pathlib import Path
from typing import Any

from detbench.plugin import (
    IMAGE_SUFFIXES,
    InputError,
    Source,
    file_stem,
    quoted,
)
from detbench_formats._lines import DEVKIT_NAME, first_row, is_class_index
from detbench_formats.text import layout_file
from detbench_formats.yolo.options import YoloOptions
from detbench_formats.yolo.pairing import (
    Found,
    gather,
    label_files,
    locate,
    of_image_folder,
    of_image_list,
    of_label_folder,
)

YAML_SUFFIXES = (".yaml", ".yml")
NAMES_FILES = ("classes.txt", "_darknet.labels")
VALIDATION = ("val", "valid", "validation")


def recognize(source: Source) -> bool:
    path = source.path
    if layout_file(source):
        return False
    if _dataset_file(source) or _is_darknet_root(source, path) or _is_image_list(source, path):
        return True
    if (path / "labels").is_dir() or (path.is_dir() and not any(path.iterdir())):  # As when nothing was detected.
        return True
    own = label_files(source, path) or (label_files(source, path, below=True) if "labels" in path.parts else [])
    files = [file for file in own if not DEVKIT_NAME.fullmatch(file_stem(file))]
    words = first_row(source, files)
    return bool(files) and (words is None or (len(words) >= 5 and is_class_index(words[0])))


def find_files(source: Source, options: YoloOptions) -> Found:
    path = source.path
    if dataset_file := _dataset_file(source):
        places = _split_of_yaml(source, dataset_file, options)
    elif _is_darknet_root(source, path):
        lists = {file_stem(file): Path(file) for file in source.files(".txt") if _is_image_list(source, Path(file))}
        places = [lists[source.choose_split(lists)]]
    elif _is_image_list(source, path):
        places = [path]
    else:
        return gather([of_label_folder(source, _label_folder(source, options))])
    return gather([of_image_list(source, own) if own.is_file() else of_image_folder(source, own) for own in places])


def find_classes(source: Source, options: YoloOptions) -> Path | None:
    if dataset_file := _dataset_file(source):
        return dataset_file if "names" in source.yaml(dataset_file) else None  # It may give `nc` alone.
    own = source.path if source.path.is_dir() else source.path.parent
    folders = [own, own / "labels"]
    # Names further up are the dataset's, and a model's order may differ from them.
    if source.origin.role != "detections":
        parent = Path(os.path.abspath(own)).parent
        if "labels" in (own.name, parent.name) or _is_darknet_root(source, parent):
            folders.append(parent)
    for folder in folders:
        if len(files := _names_files(source, folder)) == 1:
            return Path(files[0])
    return _enclosing_dataset_file(source)


def keypoint_shape(source: Source, options: YoloOptions) -> int:
    """How many columns of keypoints each row has, by the option or else by the data.yaml."""
    shape: Any = options.kpt_shape
    if shape is None and (file := _dataset_file(source) or _enclosing_dataset_file(source)):
        shape = source.yaml(file).get("kpt_shape")
        if shape and not (isinstance(shape, list) and len(shape) == 2 and all(str(n).isdecimal() for n in shape)):
            raise InputError(f"{file}: kpt_shape is {quoted(shape)}. Write it as two whole numbers, such as [17, 3].")
    return max(int(shape[0]) * int(shape[1]), 0) if shape else 0


def _names_files(source: Source, folder: Path) -> list[str]:
    files = source.files(".txt", ".labels", ".names", folder=folder)
    named = [file for file in files if os.path.basename(file).lower() in NAMES_FILES]
    return named[:1] or [file for file in files if file.lower().endswith(".names")]


def _dataset_files(source: Source, folder: Path) -> list[Path]:
    """A folder may also hold other YAML, such as a run's arguments or a detbench config."""
    files = map(Path, source.files(*YAML_SUFFIXES, folder=folder))
    return [
        file
        for file in files
        if any(line.lstrip("\"' ").startswith("names") for line in source.text(file).splitlines())
    ]


def _dataset_file(source: Source) -> Path | None:
    """The data.yaml that the path is or, if it has no labels of its own, holds."""
    if source.path.is_file():
        return source.path if source.path.suffix.lower() in YAML_SUFFIXES else None
    files = _dataset_files(source, source.path)
    words = first_row(source, label_files(source, source.path)) if files else None
    return files[0] if len(files) == 1 and not (words and is_class_index(words[0])) else None


def _enclosing_dataset_file(source: Source) -> Path | None:
    """The data.yaml above root/labels/val, root/valid/labels or root/valid."""
    path = Path(os.path.abspath(source.path))
    labels = next((own for own in (path / "labels", path, path.parent) if own.name == "labels" and own.is_dir()), None)
    roots = [path] if path.is_dir() else []
    if labels and source.origin.role != "detections":
        roots += (
            [labels.parent, labels.parent.parent]
            if labels.parent.name in (*VALIDATION, "train", "test")
            else [labels.parent]
        )
    return next((files[0] for root in roots if len(files := _dataset_files(source, root)) == 1), None)


def _is_image_list(source: Source, file: Path) -> bool:
    words = first_row(source, [str(file)]) if file.suffix.lower() == ".txt" and file.is_file() else None
    return bool(words and words[-1].lower().endswith(IMAGE_SUFFIXES))


def _is_darknet_root(source: Source, folder: Path) -> bool:
    lists = (folder / f"{split}.txt" for split in (*VALIDATION, "train", "test"))
    return folder.is_dir() and any(_is_image_list(source, file) for file in lists)


def _split_of_yaml(source: Source, file: Path, options: YoloOptions) -> list[Path]:
    """The image folders and list files of the chosen split."""
    document = source.yaml(file)
    if not isinstance(document, dict):
        raise InputError(f"{file}: is not a YOLO dataset file. It needs `names` and a split such as `val`.")
    known = (*VALIDATION, "train", "test", source.origin.options.split)
    split = source.choose_split([key for key, value in document.items() if key in known and value])
    stated = document[split] if isinstance(document[split], list) else [document[split]]
    root = str(document.get("path") or "")
    places = []
    for entry in stated:
        place = isinstance(entry, str) and (
            locate(os.path.join(root, entry), file.parent) or locate(entry, file.parent)
        )
        if not place:
            raise InputError(
                f"{file}: the {split} split is at {quoted(entry)}, which does not exist. Correct it, or give the "
                f"labels folder as {source.origin.setting('path')} and this file as "
                f"{source.origin.setting('classes')}.",
                code="bad-path",
            )
        places.append(place)
    return places


def _label_folder(source: Source, options: YoloOptions) -> Path:
    folder = source.path / "labels" if (source.path / "labels").is_dir() else source.path
    if folder.is_dir() and (source.origin.options.split or not label_files(source, folder)):
        inside = sorted(own.name for own in folder.iterdir() if own.is_dir() and not own.name.startswith("."))
        if source.origin.options.split or set(inside) & {*VALIDATION, "train", "test"}:
            folder /= source.choose_split(inside)
            folder = folder / "labels" if (folder / "labels").is_dir() else folder
    nothing_detected = folder.is_dir() and all(own.name.startswith(".") for own in folder.iterdir())
    if not label_files(source, folder, below=True) and not nothing_detected and not _names_files(source, folder):
        raise InputError(f"{folder}: holds no .txt label file. Check {source.origin.setting('path')}.", code="bad-path")
    return folder
