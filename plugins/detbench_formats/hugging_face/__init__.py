"""Hugging Face datasets, as metadata.jsonl or Parquet: one row an image, with its boxes under `objects`."""

import os
from collections.abc import Mapping

from detbench.hooks.helpers import deferred
from detbench.plugin import Format, InMemory, Source, hookimpl
from detbench_formats.shared.headers import LINES_SUFFIXES, json_files_of
from detbench_formats.shared.kinds import column_names, first_item, is_instance
from detbench_formats.shared.priorities import TABLE

_has_objects = deferred("detbench_formats.hugging_face.files:has_objects")


@hookimpl
def provide_formats() -> list[Format]:
    return [
        Format(
            name="hugging-face",
            summary="Hugging Face metadata.jsonl or Parquet, with `objects` for each image.",
            read=deferred("detbench_formats.hugging_face.files:read"),
            recognize=recognize,
            in_memory=InMemory(
                kinds="a Hugging Face dataset",
                recognize=recognize_object,
                snapshot=deferred("detbench_formats.hugging_face.in_memory:snapshot"),
                read=deferred("detbench_formats.hugging_face.in_memory:read"),
            ),
            priority=TABLE + 1,
            score_advice="Add a list `score` to `objects`.",
            write=deferred("detbench_formats.hugging_face.writer:write"),
            stores=["score", "area", "crowd", "difficult", "empty-images", "image-sizes"],
        )
    ]


def line_files(source: Source) -> list[str]:
    return json_files_of("hugging-face", source, *LINES_SUFFIXES)


def recognize(source: Source) -> bool:
    parquet = source.files_below(".parquet")[:1]
    return bool(line_files(source)) or any(_footer_mentions_objects(file) and _has_objects(file) for file in parquet)


def recognize_object(value: object) -> bool:
    """Of splits that are streamed, the user has to choose one, or all would be downloaded."""
    from detbench_formats.shared.table_layout import is_header

    if isinstance(value, Mapping):
        return is_instance(first_item(value), "datasets", "Dataset")
    header = column_names(value)
    if header is None or is_header(header):
        return False
    return "objects" in header or is_instance(value, "datasets", "Dataset", "IterableDataset")


def _footer_mentions_objects(file: str) -> bool:
    """Spares other Parquet files a second parse of their footer. It begins with the schema, and ends with its size."""
    with open(file, "rb") as opened:
        end = opened.seek(max(os.path.getsize(file) - 8, 0))
        opened.seek(max(end - int.from_bytes(opened.read(4), "little"), 0))
        return b"objects" in opened.read(2**16)
