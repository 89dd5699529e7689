"""COCO JSON: a whole dataset, or a list of results."""

import os
import re
from collections.abc import Iterator, Mapping
from itertools import groupby
from typing import Annotated, Literal

from detbench.hooks.helpers import Angles, deferred
from detbench.plugin import Format, InMemory, Jobs, Options, Source, WriteOptions, about, hookimpl
from detbench_formats.shared.headers import json_kind
from detbench_formats.shared.kinds import first_item
from detbench_formats.shared.runs import run_output

_COCO_KEYS = re.compile(r'"(category_id|category_name|categories|licenses)"\s*:|"images"\s*:\s*\[\s*\{[^{]*"file_name"')
RECORD_KEYS = ("category_id", "category_name", "bbox", "segmentation")
MOST_FILES = 20
LVIS_TAGS = ("tags.absent", "tags.incomplete", "tags.rare", "tags.common", "tags.frequent")


class CocoWriteOptions(WriteOptions):
    style: Annotated[
        Literal["auto", "instances", "results"],
        about("A whole dataset or a list of results. auto: a list for detections that have the ground truth's ids."),
    ] = "auto"
    angles: Annotated[Angles | None, about("Writes rotated boxes as five numbers, with such an angle.")] = None


@hookimpl
def provide_formats() -> list[Format]:
    return [
        Format(
            name="coco",
            summary="COCO instances JSON and results JSON.",
            read=deferred("detbench_formats.coco.reader:read"),
            recognize=recognize,
            jobs=jobs,
            in_memory=InMemory(
                kinds="a COCO dict, list of results or COCO object",
                recognize=recognize_object,
                snapshot=deferred("detbench_formats.coco.in_memory:snapshot"),
                read=deferred("detbench_formats.coco.in_memory:read"),
            ),
            score_advice="Add a `score` to each record.",
            write=deferred("detbench_formats.coco.writer:write"),
            write_options=CocoWriteOptions,
            stores=[
                *("score", "area", "crowd", "difficult", "empty-images", "image-sizes", "ids", "extras", "metadata"),
                *("mask", "mask.parts", "mask.rle", "keypoints", "rotated", *LVIS_TAGS),
            ],
        )
    ]


def recognize(source: Source) -> bool:
    if run_output(source) == "labels":
        return False
    return any(json_files(source)) if source.path.is_dir() else holds_coco(source, str(source.path))


def jobs(source: Source, options: Options) -> Jobs | None:
    from detbench_formats.decoders.coco import plan
    from detbench_formats.decoders.coco_records import Wanted

    origin = source.origin
    if origin.options.encoding or source.path.is_dir() or json_kind(source, str(source.path)):
        return None
    return plan(str(source.path), Wanted(origin.shapes, origin.attributes))


def is_api_object(value: object) -> bool:
    """The `COCO` of pycocotools, or of any library that stands in for it."""
    return hasattr(type(value), "loadRes") and hasattr(type(value), "getAnnIds")


def recognize_object(value: object) -> bool:
    if isinstance(value, Mapping):
        return "annotations" in value or ("images" in value and "categories" in value)
    if isinstance(value, list | tuple):
        first = first_item(value)
        return not value or (isinstance(first, Mapping) and any(key in first for key in RECORD_KEYS))
    return is_api_object(value)


def holds_coco(source: Source, file: str) -> bool:
    head = source.head(file)
    if not (head.lstrip().startswith(("{", "[")) or file.lower().endswith(".json")):
        return False
    if _is_label_studio_notes(file, head) or json_kind(source, file) not in (None, "coco-lines"):
        return False
    if _COCO_KEYS.search(head) or "".join(head.split()) == "[]":
        return True
    return any(map(_COCO_KEYS.search, source.chunks(2**20, file)))


def _is_label_studio_notes(file: str, head: str) -> bool:
    """Label Studio's YOLO export lists the `categories` in a notes.json."""
    return os.path.basename(file).lower() == "notes.json" and not re.search(r'"(images|annotations|bbox)"', head)


def json_files(source: Source) -> Iterator[str]:
    """The COCO files in a folder and below it. Many JSON files in one folder are judged by the first."""
    for _, group in groupby(source.files_below(".json"), os.path.dirname):
        files = list(group)
        if len(files) <= MOST_FILES or holds_coco(source, files[0]):
            yield from (file for file in files if holds_coco(source, file))
