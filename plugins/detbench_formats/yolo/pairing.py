"""Pairs YOLO label files with their images."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from detbench.plugin import InputError, Note, Source, counted, examples, file_stem, folders_below, list_images, path_key


class Entry(NamedTuple):
    name: str
    label: str | None  # None for a background image
    image: Path | None


class Found(NamedTuple):
    entries: list[Entry]
    notes: tuple[Note, ...] = ()
    folder: Path = Path()  # The names are relative to it.


def label_files(source: Source, folder: Path, below: bool = False) -> list[str]:
    folders = [own for own, _ in folders_below(folder)] if below and folder.is_dir() else [folder]
    return [
        file for own in folders for file in source.files(".txt", folder=own) if file_stem(file).lower() != "classes"
    ]


def locate(stated: str, base: Path, fewest_parts: int = 2) -> Path | None:
    """A path as it is written or, since datasets get moved, the longest tail of it that exists under `base`."""
    parts = Path(stated.replace("\\", "/")).parts
    tails = [parts, *(parts[skip:] for skip in range(1, len(parts) - fewest_parts + 1))]
    if parts[:1] == ("..",):  # Roboflow's ../valid/images means the folder beside the file, not another dataset's.
        tails[:2] = reversed(tails[:2])
    for tail in tails:
        candidate = base.joinpath(*tail)
        if os.path.exists(candidate) or os.path.isdir(_swapped(candidate, "images", "labels")):
            return candidate
    return None


def of_label_folder(source: Source, folder: Path) -> Found:
    """Every label file, and every image among them or in the matching images folder."""
    beside = _swapped(Path(os.path.abspath(folder)), "labels", "images")
    image_folder, images = (beside, images) if (images := list_images(beside)) else (folder, list_images(folder))
    entries, unpaired = _paired(image_folder, images, folder, label_files(source, folder, below=True))
    return Found(sorted([*entries, *unpaired], key=lambda entry: entry.label or ""), folder=folder)


def of_image_folder(source: Source, folder: Path) -> Found:
    images = list_images(folder)
    if not images:  # The labels were copied without the images.
        return of_label_folder(source, _swapped(folder, "images", "labels"))
    entries, unpaired = _with_labels(source, folder, images, below=True)
    _require_labels(entries, folder)
    names = examples(entry.name for entry in unpaired)
    message = f"Left out {counted(len(unpaired), 'label file')} with no image in {folder} ({names})."
    return Found(entries, (Note("labels-without-images", len(unpaired), message),) if unpaired else (), folder)


def of_image_list(source: Source, file: Path) -> Found:
    names_by_folder: dict[str, list[str]] = {}
    for line in dict.fromkeys(filter(None, map(str.strip, source.text(file).splitlines()))):
        stated, name = os.path.split(line.replace("\\", "/"))
        names_by_folder.setdefault(stated, []).append(name)
    parts = []
    for stated, names in names_by_folder.items():
        folder = locate(stated, file.parent, fewest_parts=1)
        if folder is None:
            raise InputError(
                f"{file}: lists images in {stated!r}, which does not exist. Correct the paths.", code="bad-path"
            )
        entries, _ = _with_labels(source, folder, names, below=False)
        entries = [own if own.image and os.path.isfile(own.image) else own._replace(image=None) for own in entries]
        parts.append(Found(entries, folder=folder))
    found = gather(parts)
    _require_labels(found.entries, file)
    return found


def gather(parts: Sequence[Found]) -> Found:
    """Names get as much of their folders as it takes to tell the parts apart."""
    if len(parts) < 2:
        return parts[0] if parts else Found([])
    common = Path(os.path.commonpath([os.path.abspath(part.folder) for part in parts]))
    entries = []
    for part in parts:
        prefix = "".join(f"{own}/" for own in Path(os.path.abspath(part.folder)).relative_to(common).parts)
        entries += [entry._replace(name=prefix + entry.name) for entry in part.entries]
    return Found(entries, tuple(note for part in parts for note in part.notes), common)


def _swapped(path: Path, old: str, new: str) -> Path:
    """With the last folder named `old` renamed, as Ultralytics gets from images to labels."""
    parts = list(path.parts)
    if old in parts:
        parts[len(parts) - 1 - parts[::-1].index(old)] = new
    return Path(*parts)


def _with_labels(source: Source, folder: Path, images: list[str], below: bool) -> tuple[list[Entry], list[Entry]]:
    label_folder = _swapped(Path(os.path.abspath(folder)), "images", "labels")
    if labels := label_files(source, label_folder, below):
        return _paired(folder, images, label_folder, labels)
    return _paired(folder, images, folder, label_files(source, folder, below))


def _require_labels(entries: list[Entry], where: Path) -> None:
    if not any(entry.label for entry in entries):
        raise InputError(f"{where}: none of its images has a label file. They belong beside them, or in `labels`.")


def _paired(folder: Path, images: list[str], label_folder: Path, labels: list[str]) -> tuple[list[Entry], list[Entry]]:
    """An entry for each image (named relative to `folder`), and one for each label file that has none."""
    root = label_folder if label_folder.is_dir() else label_folder.parent
    skip = len(os.path.join(root, "")) if root.parts else 0
    label_of = {path_key(file[skip : -len(".txt")]): file for file in labels}
    image_of = {path_key(image): image for image in images}
    for stated, kept in ((images, image_of), (labels, label_of)):
        if len(kept) < len(stated):
            lost = next(iter(set(stated) - set(kept.values())))
            raise InputError(
                f"{folder}: {lost!r} differs from another file in its extension alone. Rename or remove one.",
                code="name-clash",
            )

    spare = {key: file for key, file in label_of.items() if key not in image_of}
    by_folded_case = {key.casefold(): key for key in spare}  # As on Windows and macOS, where the data was made.
    entries = [
        Entry(image, label_of.get(key) or spare.pop(by_folded_case.get(key.casefold(), ""), None), folder / image)
        for key, image in image_of.items()
    ]
    return entries, [Entry(key, file, None) for key, file in spare.items()]
