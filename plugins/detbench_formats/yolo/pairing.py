"""Pairs YOLO label files with their images."""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from detbench.hooks.helpers import examples, list_images, path_key
from detbench.plugin import InputError, Note, Source
from detbench_formats.yolo.layout import label_files
from detbench_formats.yolo.paths import locate, swapped


class Entry(NamedTuple):
    name: str
    label: str | None  # None for a background image
    image: Path | None


class ImageListing(NamedTuple):
    entries: list[Entry]
    notes: tuple[Note, ...] = ()
    folder: Path = Path()  # The names are relative to it.
    from_yaml: bool = False


def of_label_folder(source: Source, folder: Path) -> ImageListing:
    """Every label file, and every image among them or in the matching images folder."""
    beside = swapped(Path(os.path.abspath(folder)), "labels", "images")
    images = list_images(beside)
    image_folder = beside if images else folder
    images = images or list_images(folder)
    entries, unpaired = _paired(image_folder, images, folder, label_files(source, folder, below=True))
    return ImageListing(sorted([*entries, *unpaired], key=lambda entry: entry.label or ""), folder=folder)


def of_image_folder(source: Source, folder: Path) -> ImageListing:
    images = list_images(folder, every_link=True)
    if not images:  # The labels were copied without the images.
        inside = folder / "labels"
        return of_label_folder(source, inside if inside.is_dir() else swapped(folder, "images", "labels"))
    entries = sorted(_with_labels(source, folder, images, resolve=True), key=lambda entry: entry.name)
    _require_labels(entries, folder)
    unused = _unused_labels(source, folder, entries)
    cause = f"Left out {{count}} that no image in {folder} leads to ({examples(unused)})."
    notes = (Note.of("labels-without-images", len(unused), "label file", cause),) if unused else ()
    return ImageListing(entries, notes, folder)


def of_image_list(source: Source, file: Path) -> ImageListing:
    lines = [line.strip().replace("\\", "/") for line in source.text(file).splitlines() if line.strip()]
    parts = []
    for written, names in _by_folder(lines).items():
        folder = _listed_folder(written, names[0], file)
        entries = [
            entry if entry.image and os.path.isfile(entry.image) else entry._replace(image=None)
            for entry in _with_labels(source, folder, names, resolve=False)
        ]
        parts.append(ImageListing(entries, folder=folder))
    listing = gather(parts)
    _require_labels(listing.entries, file)
    return listing


def _listed_folder(written: str, image: str, file: Path) -> Path:
    """In Ultralytics a line that starts with ./ is relative to the list, and any other to the working folder."""
    if written.partition("/")[0] != "." and os.path.isfile(os.path.join(written, image)):
        return Path(written)
    homes = (file.resolve().parent, file.parent) if file.is_symlink() else (file.parent,)
    for home in homes:
        if folder := locate(written, home, fewest_parts=1):
            return folder
    cause = f"lists images in {written!r}, which does not exist."
    raise InputError(cause, "bad-path", place=file, remedy="Correct the paths.")


def gather(parts: Sequence[ImageListing]) -> ImageListing:
    """Names get as much of their folders as it takes to tell the parts apart. An image in two parts counts once."""
    if len(parts) < 2:
        return parts[0] if parts else ImageListing([])
    common = Path(os.path.commonpath([os.path.abspath(part.folder) for part in parts]))
    by_name: dict[str, Entry] = {}
    for part in parts:
        prefix = "".join(f"{name}/" for name in Path(os.path.abspath(part.folder)).relative_to(common).parts)
        by_name |= {prefix + entry.name: entry._replace(name=prefix + entry.name) for entry in part.entries}
    return ImageListing(list(by_name.values()), tuple(note for part in parts for note in part.notes), common)


def _with_labels(source: Source, folder: Path, images: list[str], resolve: bool) -> list[Entry]:
    """An entry for each image. As in Ultralytics, its label is at its own path with the last `images` as `labels`.

    Ultralytics will `resolve` the links in the path of a split's folder first, but not those in the lines of a list.
    """
    names_by_folder = _by_folder(images)
    roots = [folder.resolve()] if resolve else []
    # Where a root leads to no label the next is tried, and last the images' own folders, as darknet has them.
    for root in (*roots, Path(os.path.abspath(folder)), None):
        entries = []
        for inner, names in names_by_folder.items():
            label_folder = _in_any_case(swapped(root / inner, "images", "labels")) if root else folder / inner
            paired, _ = _paired(folder / inner, names, label_folder, label_files(source, label_folder))
            entries += [entry._replace(name=f"{inner}/{entry.name}") for entry in paired] if inner else paired
        if any(entry.label for entry in entries):
            break
    return entries


def _by_folder(paths: Iterable[str]) -> dict[str, list[str]]:
    names_by_folder: dict[str, list[str]] = {}
    for folder, name in dict.fromkeys(map(os.path.split, paths)):
        names_by_folder.setdefault(folder, []).append(name)
    return names_by_folder


def _in_any_case(folder: Path) -> Path:
    """The folder as Windows or macOS would find it, where the data was made."""
    if os.path.exists(folder) or folder == folder.parent:
        return folder
    parent = _in_any_case(folder.parent)
    wanted = path_key(folder.name).casefold()
    return next((child for child in parent.glob("*") if path_key(child.name).casefold() == wanted), folder)


def _unused_labels(source: Source, folder: Path, entries: list[Entry]) -> list[str]:
    """Label files in a split's folders that belong to none of its images."""
    used = _by_real_folder(entry.label for entry in entries if entry.label)
    roots = {folder.resolve(), swapped(folder.resolve(), "images", "labels")}
    roots.add(swapped(Path(os.path.abspath(folder)), "images", "labels"))
    present = _by_real_folder(file for root in roots for file in label_files(source, root, below=True))
    return sorted(name for parent, names in present.items() for name in names - used.get(parent, set()))


def _by_real_folder(files: Iterable[str]) -> dict[str, set[str]]:
    names_by_folder: dict[str, set[str]] = {}
    for folder, names in _by_folder(files).items():
        names_by_folder.setdefault(os.path.realpath(folder), set()).update(names)
    return names_by_folder


def _require_labels(entries: list[Entry], where: Path) -> None:
    if not any(entry.label for entry in entries):
        remedy = "Put the label files beside the images, or in `labels`."
        raise InputError("none of its images has a label file.", place=where, remedy=remedy)


def _paired(folder: Path, images: list[str], label_folder: Path, labels: list[str]) -> tuple[list[Entry], list[Entry]]:
    """An entry for each image (named relative to `folder`), and one for each label file that has none."""
    root = label_folder if label_folder.is_dir() else label_folder.parent
    skip = len(os.path.join(root, "")) if root.parts else 0
    label_of = {path_key(file[skip : -len(".txt")]): file for file in labels}
    image_of = {path_key(image): image for image in images}
    for files, kept in ((images, image_of), (labels, label_of)):
        if len(kept) < len(files):
            lost = min(set(files) - set(kept.values()))
            cause = f"{lost!r} differs from another file in its extension alone."
            raise InputError(cause, "name-clash", place=folder, remedy="Rename or remove one.")

    spare = {key: file for key, file in label_of.items() if key not in image_of}
    by_folded_case = {key.casefold(): key for key in spare}  # As on Windows and macOS, where the data was made.
    entries = [
        Entry(image, label_of.get(key) or spare.pop(by_folded_case.get(key.casefold(), ""), None), folder / image)
        for key, image in image_of.items()
    ]
    return entries, [Entry(key, file, None) for key, file in spare.items()]
