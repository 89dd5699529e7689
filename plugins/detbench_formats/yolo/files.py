"""Finds a YOLO dataset's label files, its class names and its keypoint shape."""

import os
from pathlib import Path

from detbench.hooks.helpers import file_stem, is_split_name
from detbench.plugin import Source
from detbench_formats.shared.subfolders import no_files
from detbench_formats.yolo import YoloOptions
from detbench_formats.yolo.data_yaml import read_document, split_places
from detbench_formats.yolo.layout import (
    dataset_file_of,
    dataset_files,
    is_darknet_root,
    is_image_list,
    label_files,
    split_folders,
)
from detbench_formats.yolo.pairing import ImageListing, gather, of_image_folder, of_image_list, of_label_folder

NAMES_FILES = ("classes.txt", "_darknet.labels")


def find_files(source: Source) -> ImageListing:
    path = source.path
    if dataset_file := dataset_file_of(source):
        places, notes = split_places(source, dataset_file)
        listing = gather([(of_image_list if place.is_file() else of_image_folder)(source, place) for place in places])
        return listing._replace(notes=(*notes, *listing.notes), from_yaml=True)
    if is_darknet_root(source, path):
        lists = {file_stem(file): Path(file) for file in source.files(".txt") if is_image_list(source, Path(file))}
        return of_image_list(source, lists[source.choose_split(lists)])
    if is_image_list(source, path):
        return of_image_list(source, path)
    return of_label_folder(source, _label_folder(source))


def find_classes(source: Source, options: YoloOptions) -> Path | None:
    if not dataset_file_of(source) and (file := _names_file(source)):
        return file
    file = describing_file(source)
    return file if file and "names" in read_document(source, file) else None  # It may give `nc` alone.


def _names_file(source: Source) -> Path | None:
    base = source.path if source.path.is_dir() else source.path.parent
    folders = [base, base / "labels"]
    if source.split:
        folders += [base / source.split, base / source.split / "labels", base / "labels" / source.split]
    # Names further up are the dataset's, and a model's order may differ from them.
    if source.origin.role != "detections":
        parent = Path(os.path.abspath(base)).parent
        if "labels" in (base.name, parent.name) or is_darknet_root(source, parent):
            folders.append(parent)
    for folder in folders:
        if len(files := _names_files_in(source, folder)) == 1:
            return Path(files[0])
    return None


def describing_file(source: Source) -> Path | None:
    """The data.yaml that says what the rows hold."""
    return dataset_file_of(source) or _enclosing_dataset_file(source)


def _names_files_in(source: Source, folder: Path) -> list[str]:
    files = source.files(".txt", ".labels", ".names", folder=folder)
    named = [file for file in files if os.path.basename(file).lower() in NAMES_FILES]
    return named[:1] or [file for file in files if file.lower().endswith(".names")]


def _enclosing_dataset_file(source: Source) -> Path | None:
    """The data.yaml above root/labels/val, root/valid/labels or root/valid."""
    path = Path(os.path.abspath(source.path))
    nearby = (path / "labels", path, path.parent)
    labels = next((folder for folder in nearby if folder.name == "labels" and folder.is_dir()), None)
    roots = [path] if path.is_dir() else []
    if labels and source.origin.role != "detections":
        roots += [labels.parent, labels.parent.parent] if is_split_name(labels.parent.name) else [labels.parent]
    return next((files[0] for root in roots if len(files := dataset_files(source, root)) == 1), None)


def _label_folder(source: Source) -> Path:
    folder = source.path / "labels" if (source.path / "labels").is_dir() else source.path
    stated_split = source.origin.options.split
    if folder.is_dir() and (stated_split or not label_files(source, folder)):
        splits = split_folders(source, folder)
        if splits or stated_split:
            folder = splits[source.choose_split(splits)]
    nothing_detected = folder.is_dir() and all(child.name.startswith(".") for child in folder.iterdir())
    if not label_files(source, folder, below=True) and not nothing_detected and not _names_files_in(source, folder):
        raise no_files(source, ".txt label", folder, code="bad-path")
    return folder
