"""YOLO text: one file an image, with rows of `class cx cy w h [score]` in fractions of the image."""

from pathlib import Path
from typing import Annotated, Literal

import numpy as np

from detbench.plugin import (
    Boxes,
    Classes,
    Dataset,
    Format,
    Images,
    Note,
    Source,
    WriteOptions,
    Written,
    about,
    counted,
    hookimpl,
)
from detbench_formats._lines import read_lines
from detbench_formats.yolo.layout import find_classes, find_files, keypoint_shape, recognize
from detbench_formats.yolo.options import YoloOptions
from detbench_formats.yolo.rows import parse_rows


class YoloWriteOptions(WriteOptions):
    layout: Annotated[
        Literal["dataset", "flat"], about("data.yaml and labels/SPLIT/, or only label files and a classes.txt.")
    ] = "dataset"
    split: Annotated[Literal["train", "val", "test"] | None, about("The split to write. Default: val.")] = None

    def __post_init__(self) -> None:
        if self.layout == "flat" and self.split:
            raise ValueError("`layout: flat` has no splits. Remove `split`.")


@hookimpl
def provide_formats() -> list[Format]:
    return [
        Format(
            name="yolo",
            summary="YOLO label and prediction txt; Ultralytics and darknet datasets.",
            options=YoloOptions,
            read=read,
            recognize=recognize,
            find_classes=find_classes,
            score_advice="With Ultralytics, predict with save_txt=True and save_conf=True.",
            write=write,
            write_options=YoloWriteOptions,
            merge=merge,
            stores=["score", "empty-images", "class-ids"],
        )
    ]


def read(source: Source, options: YoloOptions) -> Dataset:
    found = find_files(source, options)
    image_of_file = {entry.label: position for position, entry in enumerate(found.entries) if entry.label}
    files = source.in_image_set(list(image_of_file))
    lines, places = read_lines(source, files)
    keypoints = keypoint_shape(source, options)
    rows = parse_rows(lines, places, options, keypoints, source.origin)
    ids, label = np.unique(rows.number, return_inverse=True)
    notes = list(found.notes)
    if rows.polygons:
        message = f"{source.path} has {counted(rows.polygons, 'polygon')}, each read as its enclosing box."
        notes.append(Note("polygons", rows.polygons, message))
    unread = {
        "polygons": rows.polygons,
        "keypoints": len(lines) if keypoints else 0,
        "track ids": len(lines) if options.rows == "tracks" else 0,
    }
    return Dataset(
        image=np.array([image_of_file[file] for file in files], dtype=np.int64)[places.file],
        label=label,
        boxes=Boxes(rows.boxes, "cxcywh", normalized=True),
        score=rows.score,
        images=Images(names=[entry.name for entry in found.entries], files=[entry.image for entry in found.entries]),
        classes=Classes(ids=ids.tolist(), positional=True),
        unread={name: count for name, count in unread.items() if count},
        notes=tuple(notes),
        places=places,
    )


def write(dataset: Dataset, folder: Path, options: YoloWriteOptions) -> Written:
    from detbench_formats.yolo import writer

    return writer.write_folder(dataset, folder, options)


def merge(draft: Path, existing: Source, options: YoloWriteOptions) -> list[str]:
    from detbench_formats.yolo import writer

    return writer.merge(draft, existing, options)
