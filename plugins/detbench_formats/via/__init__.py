"""The JSON of the VGG Image Annotator (VIA) 1 and 2: exported annotations, or a saved project."""

from typing import Annotated

from detbench.hooks.helpers import deferred
from detbench.plugin import Format, Options, Source, about, hookimpl
from detbench_formats.shared.headers import json_files_of
from detbench_formats.shared.priorities import LONE_JSON


class ViaOptions(Options):
    class_attribute: Annotated[str | None, about("The region attribute that holds the class.")] = None


@hookimpl
def provide_formats() -> list[Format]:
    return [
        Format(
            name="via",
            summary="VGG Image Annotator (VIA) JSON, exported or saved as a project.",
            options=ViaOptions,
            read=deferred("detbench_formats.via.reader:read"),
            recognize=recognize,
            priority=LONE_JSON,
            score_advice="Add a `score` to each region's attributes.",
        )
    ]


def via_files(source: Source) -> list[str]:
    return json_files_of("via", source, ".json")


def recognize(source: Source) -> bool:
    return bool(via_files(source))
