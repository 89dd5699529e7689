"""COCO JSON: a whole dataset, or a list of results."""

import re

from detbench.plugin import Format, Source, hookimpl
from detbench_formats.coco.reader import read
from detbench_formats.coco.writer import write

_DATASET = re.compile(r'\s*\{.*"(images|annotations|categories|licenses|info)"\s*:', re.DOTALL)
_RESULTS = re.compile(r'\s*\[\s*(\]|\{.*"(image_id|category_id|bbox|segmentation)"\s*:)', re.DOTALL)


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
    files = source.files(".json") if source.path.is_dir() else [str(source.path)]
    head = source.head(files[0]) if len(files) == 1 else ""
    return bool(_DATASET.match(head) or _RESULTS.match(head))
