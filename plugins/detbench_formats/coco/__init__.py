"""COCO JSON: a whole dataset, or a list of results."""

import re

from detbench.plugin import Format, Source, hookimpl
from detbench_formats.coco.reader import json_files, read
from detbench_formats.coco.writer import write

_OWN_KEYS = re.compile(r'"(category_id|categories|licenses)"\s*:|"images"\s*:\s*\[\s*\{[^{]*"file_name"')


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
    files = json_files(source)
    if len(files) != 1:
        return False
    head = source.head(files[0])
    if not (head.lstrip().startswith(("{", "[")) or files[0].lower().endswith(".json")):
        return False
    if _OWN_KEYS.search(head) or "".join(head.split()) == "[]":
        return True
    return any(map(_OWN_KEYS.search, source.chunks(2**20, files[0])))
