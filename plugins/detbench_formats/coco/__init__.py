"""COCO JSON: a whole dataset, or a list of results."""

from detbench.plugin import Format, Source, hookimpl
from detbench_formats.coco.reader import holds_coco, json_files, read
from detbench_formats.coco.writer import write


@hookimpl
def provide_formats() -> list[Format]:
    return [
        Format(
            name="coco",
            summary="COCO instances JSON and results JSON.",
            read=read,
            recognize=recognize,
            score_advice="Add a `score` to each record.",
            write=write,
            stores=["score", "area", "crowd", "difficult", "empty-images"],
        )
    ]


def recognize(source: Source) -> bool:
    return any(holds_coco(source, file) for file in json_files(source)[:1])
