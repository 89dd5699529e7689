"""The result.json that `darknet detector test -out` writes."""

from detbench.hooks.helpers import deferred
from detbench.plugin import Format, Source, hookimpl
from detbench_formats.shared.headers import json_kind
from detbench_formats.shared.priorities import LONE_JSON


@hookimpl
def provide_formats() -> list[Format]:
    return [
        Format(
            name="darknet",
            summary="Darknet's result.json. For its label files, see yolo.",
            read=deferred("detbench_formats.darknet.reader:read"),
            recognize=recognize,
            priority=LONE_JSON,
        )
    ]


def recognize(source: Source) -> bool:
    """Never a folder: the file is often left beside a dataset's labels."""
    return json_kind(source, str(source.path)) == "darknet"
