"""Works out how a YOLO dataset is laid out: its splits, its folders and its class names."""

import os
from pathlib import Path
from typing import Any

from detbench.hooks.helpers import IMAGE_SUFFIXES, file_stem, is_split_name, quoted
from detbench.plugin import InputError, Source
from detbench_formats.shared.lines import first_row, has_devkit_name, is_class_index, layout_file
from detbench_formats.shared.runs import run_output
from detbench_formats.yolo.data_yaml import read_document, split_places
from detbench_formats.yolo.options import YoloOptions
from detbench_formats.yolo.pairing import Found, gather, label_files, of_image_folder, of_image_list, of_label_folder

YAML_SUFFIXES = (".yaml", ".yml")
NAMES_FILES = ("classes.txt", "_darknet.labels")


def recognize(source: Source) -> bool:
    path = source.path
    if layout_file(source):
        return False
    if _dataset_file(source) or _is_darknet_root(source, path) or _is_image_list(source, path):
        return True
    if run_output(source) == "json":
        return False
    if (path / "labels").is_dir() or (path.is_dir() and not any(path.iterdir())):  # As when nothing was detected.
        return True
    own = label_files(source, path) or (label_files(source, path, below=True) if "labels" in path.parts else [])
    if not own and (splits := _split_folders(source, path)):
        own = [file for name, folder in splits.items() if is_split_name(name) for file in label_files(source, folder)]
    files = [file for file in own if not has_devkit_name(file)]
    words = first_row(source, files)
    return bool(files) and (words is None or (len(words) >= 5 and is_class_index(words[0])))


def find_files(source: Source) -> Found:
    path = source.path
    if dataset_file := _dataset_file(source):
        places, notes = split_places(source, dataset_file)
        found = _of_places(source, places)
        return found._replace(notes=(*notes, *found.notes), from_yaml=True)
    if _is_darknet_root(source, path):
        lists = {file_stem(file): Path(file) for file in source.files(".txt") if _is_image_list(source, Path(file))}
        return of_image_list(source, lists[source.choose_split(lists)])
    if _is_image_list(source, path):
        return of_image_list(source, path)
    return of_label_folder(source, _label_folder(source))


def _of_places(source: Source, places: list[Path]) -> Found:
    return gather([(of_image_list if place.is_file() else of_image_folder)(source, place) for place in places])


def find_classes(source: Source, options: YoloOptions) -> Path | None:
    if dataset_file := _dataset_file(source):
        return dataset_file if "names" in read_document(source, dataset_file) else None  # It may give `nc` alone.
    own = source.path if source.path.is_dir() else source.path.parent
    folders = [own, own / "labels"]
    if source.split:
        folders += [own / source.split, own / source.split / "labels", own / "labels" / source.split]
    # Names further up are the dataset's, and a model's order may differ from them.
    if source.origin.role != "detections":
        parent = Path(os.path.abspath(own)).parent
        if "labels" in (own.name, parent.name) or _is_darknet_root(source, parent):
            folders.append(parent)
    for folder in folders:
        if len(files := _names_files(source, folder)) == 1:
            return Path(files[0])
    enclosing = _enclosing_dataset_file(source)
    return enclosing if enclosing and "names" in read_document(source, enclosing) else None


def keypoint_shape(source: Source, options: YoloOptions) -> int:
    """How many columns of keypoints each row has, by the option or else by the data.yaml."""
    shape: Any = options.kpt_shape
    if shape is None and (file := _dataset_file(source) or _enclosing_dataset_file(source)):
        shape = read_document(source, file).get("kpt_shape")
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
        if any(line.lstrip("\"' ").startswith(("names", "nc:")) for line in source.text(file).splitlines())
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
        roots += [labels.parent, labels.parent.parent] if is_split_name(labels.parent.name) else [labels.parent]
    return next((files[0] for root in roots if len(files := _dataset_files(source, root)) == 1), None)


def _is_image_list(source: Source, file: Path) -> bool:
    words = first_row(source, [str(file)]) if file.suffix.lower() == ".txt" and file.is_file() else None
    return bool(words and words[-1].lower().endswith(IMAGE_SUFFIXES))


def _is_darknet_root(source: Source, folder: Path) -> bool:
    """Beside an obj.data, as CVAT writes it, the lists may have any names."""
    if not folder.is_dir():
        return False
    any_name = (folder / "obj.data").is_file()
    lists = (file for file in source.files(".txt", folder=folder) if any_name or is_split_name(file_stem(file)))
    return any(_is_image_list(source, Path(file)) for file in lists)


def _split_folders(source: Source, folder: Path) -> dict[str, Path]:
    """The label folder of each split, as SPLIT or SPLIT/labels. One at least must have a usual name, or the stated."""
    names = sorted(child.name for child in folder.glob("[!.]*/") if child.is_dir())
    if not source.origin.options.split and not any(map(is_split_name, names)):
        return {}
    folders = {
        name: folder / name / "labels" if (folder / name / "labels").is_dir() else folder / name for name in names
    }
    return {
        name: inner for name, inner in folders.items() if is_split_name(name) or label_files(source, inner, below=True)
    }


def _label_folder(source: Source) -> Path:
    folder = source.path / "labels" if (source.path / "labels").is_dir() else source.path
    stated_split = source.origin.options.split
    if folder.is_dir() and (stated_split or not label_files(source, folder)):
        splits = _split_folders(source, folder)
        if splits or stated_split:
            folder = splits[source.choose_split(splits)]
    nothing_detected = folder.is_dir() and all(own.name.startswith(".") for own in folder.iterdir())
    if not label_files(source, folder, below=True) and not nothing_detected and not _names_files(source, folder):
        raise InputError(f"{folder}: holds no .txt label file. Check {source.origin.setting('path')}.", code="bad-path")
    return folder
