"""CVAT for images and for video: one XML file for a whole task."""

import re
from typing import Annotated

from detbench.hooks.helpers import deferred
from detbench.plugin import Format, Options, Source, about, hookimpl
from detbench_formats.shared.priorities import TOOL_FILES
from detbench_formats.shared.subfolders import first_of_each_folder

SHAPES = ("mask", "mask.parts", "mask.rle", "keypoints", "rotated")


class CvatOptions(Options):
    keypoint_names: Annotated[
        tuple[str | int, ...] | None, about("The points' labels in the model's order. Default: the skeleton's own.")
    ] = None


@hookimpl
def provide_formats() -> list[Format]:
    return [
        Format(
            name="cvat",
            summary="CVAT 1.1 XML, for images or video.",
            options=CvatOptions,
            read=deferred("detbench_formats.cvat.reader:read"),
            recognize=recognize,
            priority=TOOL_FILES,
            score_advice="Give each box an attribute named score.",
            write=deferred("detbench_formats.cvat.writer:write"),
            stores=["score", "crowd", "difficult", "empty-images", "image-sizes", "extras", *SHAPES],
        )
    ]


def cvat_files(source: Source) -> list[str]:
    """The path itself, or the CVAT files among each folder's first few XML files."""
    files = first_of_each_folder(source, ".xml") if source.path.is_dir() else [str(source.path)]
    return [file for file in files if re.match(r"\s*(<[?!][^>]*>\s*)*<annotations[\s>/]", source.head(file))]


def recognize(source: Source) -> bool:
    return bool(cvat_files(source))
