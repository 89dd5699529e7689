"""PASCAL VOC XML: one file an image."""

import re
from functools import partial
from pathlib import Path
from typing import Annotated, Literal

from detbench.hooks.helpers import file_stem
from detbench.plugin import Dataset, Format, InputError, Options, Source, WriteOptions, Written, about, hookimpl
from detbench_formats.shared.subfolders import files_of_format, image_files


class VocWriteOptions(WriteOptions):
    box_format: Annotated[Literal["xyxy", "xywh"], about("Corners, or x_left_top y_left_top width height.")] = "xyxy"


@hookimpl
def provide_formats() -> list[Format]:
    return [
        Format(
            name="voc",
            summary="PASCAL VOC XML, with corner or width/height boxes.",
            read=read,
            recognize=recognize,
            file_suffix=".xml",
            score_advice="Add a <score> to each <object>.",
            write=write,
            write_options=VocWriteOptions,
            stores=["score", "difficult", "empty-images", "image-sizes", "extras.pose", "extras.truncated"],
        )
    ]


def _is_voc(source: Source, file: str) -> bool:
    return bool(re.search(r"<(\w+:)?annotation[\s>/]", source.head(file), re.IGNORECASE))


def _xml_files(source: Source) -> tuple[Path, list[str]]:
    """The path itself or, in a VOC root, its Annotations folder; and the files there."""
    fits = partial(_is_voc, source)
    for folder in source.folders():
        if folder.name.lower() == "annotations" and (files := files_of_format(source, ".xml", fits, folder)):
            return folder, files
    return source.path, files_of_format(source, ".xml", fits)


def _require_none_outside(source: Source, folder: Path, files: list[str]) -> None:
    """Beside Annotations, other versions of its files do no harm. Files for other images would be lost."""
    stems = set(map(file_stem, files))
    others = (file for file in source.files_below(".xml") if file_stem(file) not in stems)
    if outside := next(filter(partial(_is_voc, source), others), None):
        raise InputError(
            f"{outside}: is a VOC file for an image that is not among those in {folder.name}, such as {files[0]}. "
            "Move it there or, to leave it out, set "
            f"{source.origin.setting('path', folder)}.",
            code="bad-path",
        )


def recognize(source: Source) -> bool:
    _, files = _xml_files(source)
    return any(_is_voc(source, file) for file in files[:5])


def read(source: Source, options: Options) -> Dataset:
    from detbench_formats.voc.reader import read_files  # Only now is lxml needed.

    folder, files = _xml_files(source)
    if not files:
        raise InputError(f"{source.path}: holds no .xml file. Check {source.origin.setting('path')}.")
    if folder != source.path:
        _require_none_outside(source, folder, files)
    return read_files(source, image_files(source, files, folder))


def write(dataset: Dataset, folder: Path, options: VocWriteOptions) -> Written:
    from detbench_formats.voc.writer import write_folder

    return write_folder(dataset, folder, options)
