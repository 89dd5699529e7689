"""Parquet: one row a box, in one file or a folder of parts."""

from typing import Annotated

from detbench.hooks.helpers import deferred
from detbench.plugin import Format, InMemory, Options, about, hookimpl
from detbench_formats.parquet.files import recognize
from detbench_formats.shared.kinds import column_names
from detbench_formats.shared.priorities import TABLE


class ParquetOptions(Options):
    columns: Annotated[
        dict[str, str | None] | None, about("Your name for each of our columns, such as {image: photo}.")
    ] = None


@hookimpl
def provide_formats() -> list[Format]:
    return [
        Format(
            name="parquet",
            summary="Parquet with one row a box: a file, or a folder of parts.",
            options=ParquetOptions,
            read=deferred("detbench_formats.parquet.reader:read"),
            recognize=recognize,
            parts=deferred("detbench_formats.parquet.reader:parts"),
            priority=TABLE,
            score_advice="Add a column named `score`.",
            write=deferred("detbench_formats.parquet.writer:write"),
            stores=[
                *("score", "area", "crowd", "difficult", "empty-images", "image-sizes", "ids", "tags", "extras"),
                *("mask", "mask.parts", "mask.rle", "keypoints", "rotated", "rotated.quadrilaterals", "metadata"),
            ],
        ),
        Format(
            name="dataframe",
            summary="In Python: a pandas, polars or Arrow table with one row a box.",
            options=ParquetOptions,
            in_memory=InMemory(
                kinds="a pandas, polars or Arrow table",
                recognize=is_table,
                snapshot=deferred("detbench_formats.shared.frames:as_arrow"),
                read=deferred("detbench_formats.parquet.in_memory:read"),
                write=deferred("detbench_formats.parquet.in_memory:write"),
            ),
            priority=TABLE,
            score_advice="Add a column named `score`, or name yours with `{section}.columns.score`.",
        ),
    ]


def is_table(value: object) -> bool:
    return column_names(value) is not None
