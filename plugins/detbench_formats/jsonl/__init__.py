"""JSON Lines with one flat object a box, under the headers that CSV takes."""

from typing import Annotated

from detbench.hooks.helpers import deferred
from detbench.plugin import Format, Options, Source, about, hookimpl
from detbench_formats.shared.headers import LINES_SUFFIXES, json_files_of
from detbench_formats.shared.priorities import LONE_JSON


class JsonLinesOptions(Options):
    columns: Annotated[
        dict[str, str | None] | None, about("Your key for each of our columns, such as {image: photo}.")
    ] = None


@hookimpl
def provide_formats() -> list[Format]:
    return [
        Format(
            name="jsonl",
            summary="JSON Lines with one flat object a box. Lines of COCO results are read by coco.",
            options=JsonLinesOptions,
            read=deferred("detbench_formats.jsonl.reader:read"),
            recognize=recognize,
            priority=LONE_JSON,
            score_advice="Add a `score` to each line, or name yours with `detections.columns.score`.",
        )
    ]


def line_files(source: Source) -> list[str]:
    return json_files_of("jsonl", source, *LINES_SUFFIXES)


def recognize(source: Source) -> bool:
    return bool(line_files(source))
