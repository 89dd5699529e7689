"""CVAT for images: one XML file for a whole task."""

import re
from pathlib import Path

from detbench.plugin import Dataset, Format, Options, Source, hookimpl
from detbench_formats.shared.priorities import TOOL_FILES
from detbench_formats.shared.subfolders import first_of_each_folder, of_one_split


@hookimpl
def provide_formats() -> list[Format]:
    return [
        Format(
            name="cvat",
            summary="CVAT for images 1.1 XML.",
            read=read,
            recognize=recognize,
            priority=TOOL_FILES,
            score_advice="Give each box an attribute named score.",
            write=write,
            stores=["score", "crowd", "difficult", "empty-images", "image-sizes", "extras"],
        )
    ]


def _cvat_files(source: Source) -> list[str]:
    """The path itself, or the CVAT files among each folder's first few XML files."""
    files = first_of_each_folder(source, ".xml") if source.path.is_dir() else [str(source.path)]
    return [file for file in files if re.match(r"\s*(<[?!][^>]*>\s*)*<annotations[\s>/]", source.head(file))]


def recognize(source: Source) -> bool:
    return bool(_cvat_files(source))


def read(source: Source, options: Options) -> Dataset:
    from detbench_formats.cvat.reader import read_file

    files = _cvat_files(source) if source.path.is_dir() else [str(source.path)]
    return read_file(source, list(of_one_split(source, files)))


def write(dataset: Dataset, path: Path) -> None:
    from detbench_formats.cvat.writer import write_file

    write_file(dataset, path)
