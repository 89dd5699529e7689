"""Finds a format's files in a folder and below it, and keeps the splits apart."""

import os
from collections.abc import Callable, Sequence
from itertools import groupby, islice
from pathlib import Path
from typing import NamedTuple

from detbench.hooks.helpers import UNSPLIT, examples, file_stem, is_split_name
from detbench.plugin import InputError, Note, Source

MOST_PROBES = 50  # files a folder


class ImageFiles(NamedTuple):
    files: list[str]
    names: list[str]  # of their images: `night/a` for night/a.xml
    notes: tuple[Note, ...]


def files_of_format(source: Source, suffix: str, fits: Callable[[str], bool], root: Path | None = None) -> list[str]:
    """All the root's own files, and those of each subfolder in which a file `fits` the format or all are empty."""
    files = source.files(suffix, folder=root)
    for _, group in groupby(source.files_below(suffix, folder=root)[len(files) :], os.path.dirname):
        siblings = list(group)
        if any(map(fits, siblings[:MOST_PROBES])) or not any(source.head(file).strip() for file in siblings):
            files += siblings
    return files


def no_files(source: Source, kind: str, folder: Path | None = None, code: str = "") -> InputError:
    return source.origin.error(f"holds no {kind} file.", "Check {setting}.", "path", code=code, place=folder)


def first_of_each_folder(source: Source, suffix: str) -> list[str]:
    """Where to look for a format with one file a dataset."""
    folders = groupby(source.files_below(suffix), os.path.dirname)
    return [file for _, siblings in folders for file in islice(siblings, MOST_PROBES)]


def of_one_split(source: Source, files: Sequence[str], root: Path | None = None) -> dict[str, str]:
    """The files to read, each with its folders below the root, less the split's: `night/` for val/night/a.xml."""
    root = root or source.path
    if not root.is_dir():
        return dict.fromkeys(files, "")
    folder_of = {file: file.rpartition(os.sep)[0] for file in files}
    parts_of = {folder: Path(folder).relative_to(root).parts for folder in dict.fromkeys(folder_of.values())}
    if any(is_split_name(part) for parts in parts_of.values() for part in parts):
        split = source.choose_split(dict.fromkeys(map(_split_of, parts_of.values())))
        parts_of = {
            folder: tuple(part for part in parts if part != split)
            for folder, parts in parts_of.items()
            if _split_of(parts) == split
        }
    prefix_of = {folder: "".join(f"{part}/" for part in parts) for folder, parts in parts_of.items()}
    return {file: prefix_of[folder] for file, folder in folder_of.items() if folder in prefix_of}


def only_file(source: Source, files: Sequence[str], kind: str) -> str:
    """For a format with one file a dataset: the path itself, or the one among a folder's `files` for the split."""
    if not source.path.is_dir():
        return str(source.path)
    chosen = list(of_one_split(source, files))
    if not chosen:
        raise no_files(source, kind)
    if len(chosen) > 1:
        cause = f"holds several {kind} files ({examples(os.path.relpath(file, source.path) for file in chosen)})."
        raise InputError(cause, place=source.path, remedy="Give the path of one file.")
    return chosen[0]


def _split_of(parts: Sequence[str]) -> str:
    """Beside `train` and `val`, a folder such as `extra` is a split too."""
    return next(filter(is_split_name, parts), parts[0] if parts else UNSPLIT)


def image_files(source: Source, files: Sequence[str], root: Path | None = None) -> ImageFiles:
    """Of files that are each named after an image, those of the split and the image set."""
    prefix_of = of_one_split(source, files, root)
    chosen = source.in_image_set(list(prefix_of))
    names = [prefix_of[file] + file_stem(file) for file in chosen]
    return ImageFiles(chosen, names, _copy_notes(source, names) if any(prefix_of.values()) else ())


def _copy_notes(source: Source, names: Sequence[str]) -> tuple[Note, ...]:
    """A subfolder that repeats the names of the folder above may be a backup, or a model's output."""
    at_top = {name for name in names if "/" not in name}
    repeats = [name for name in names if "/" in name and name.rpartition("/")[2] in at_top]
    cause = f"{source.path}: {{count}} in subfolders ({examples(repeats)}) have the name of one at the top."
    remedy = "Each is read as another image. If they are copies, move them away."
    return (Note.of("same-name-in-subfolder", len(repeats), "file", cause, remedy=remedy),) if repeats else ()
