"""PASCAL VOC XML: one file an image."""

import re
from pathlib import Path

from detbench.plugin import Dataset, Format, Options, Source, hookimpl


@hookimpl
def provide_formats() -> list[Format]:
    return [
        Format(
            name="voc",
            summary="PASCAL VOC XML, with corner or width/height boxes.",
            read=read,
            recognize=recognize,
            score_advice="Add a <score> to each <object>.",
            write=write,
            stores=["score", "difficult", "empty-images"],
        )
    ]


def _xml_files(source: Source) -> list[str]:
    """Those of the path itself or, in a VOC root, of its Annotations folder."""
    return source.files(".xml", folder=source.path / "Annotations") or source.files(".xml")


def recognize(source: Source) -> bool:
    return any(re.search(r"<(\w+:)?annotation[\s>/]", source.head(file)) for file in _xml_files(source)[:5])


def read(source: Source, options: Options) -> Dataset:
    from detbench_formats.voc.reader import read_files  # Only now is lxml needed.

    return read_files(source, _xml_files(source))


def write(dataset: Dataset, folder: Path) -> None:
    from detbench_formats.voc.writer import write_folder

    write_folder(dataset, folder)
