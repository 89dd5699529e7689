"""YOLO text: one file an image, with rows of `class cx cy w h [score]` in fractions of the image."""

from pathlib import Path
from typing import Annotated, Literal

import numpy as np

from detbench.hooks.helpers import Ints, counted, examples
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
    hookimpl,
)
from detbench_formats.shared.lines import read_lines
from detbench_formats.yolo.layout import find_classes, find_files, keypoint_shape, recognize
from detbench_formats.yolo.options import YoloOptions
from detbench_formats.yolo.pairing import Found
from detbench_formats.yolo.rejection import with_bad_files, with_bad_labels
from detbench_formats.yolo.rows import Rows, parse_rows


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
    found = find_files(source)
    image_of_file = {entry.label: position for position, entry in enumerate(found.entries) if entry.label}
    files = source.in_image_set(list(image_of_file))
    lines, places = read_lines(source, files)
    keypoints = keypoint_shape(source, options)
    rows = parse_rows(lines, places, options, keypoints, source.origin)
    ids, label = np.unique(rows.number, return_inverse=True)
    notes = list(found.notes)
    if polygons := int(rows.is_polygon.sum()):
        message = f"{source.path} has {counted(polygons, 'polygon')}, each read as its enclosing box."
        notes.append(Note("polygons", polygons, message))
    image = np.array([image_of_file[file] for file in files], dtype=np.int64)[places.file]
    rejected = _rejected(source, found, image, rows)
    if rejected:
        message = (
            f"Ultralytics would skip {counted(len(rejected), 'image')} of {source.path} ({examples(sorted(rejected))}) "
            "for a fault in the label or the image file. Only the ultralytics metric leaves them out."
        )
        notes.append(Note("ultralytics-would-skip", len(rejected), message))
    unread = {
        "polygons": polygons,
        "keypoints": len(lines) if keypoints else 0,
        "track ids": len(lines) if options.rows == "tracks" else 0,
    }
    return Dataset(
        image=image,
        label=label,
        boxes=Boxes(rows.boxes, "cxcywh", normalized=True),
        score=rows.score,
        images=Images(
            names=[entry.name for entry in found.entries],
            files=[entry.image for entry in found.entries],
            rejected=frozenset(rejected),
        ),
        classes=Classes(ids=ids.tolist(), positional=True),
        unread={name: count for name, count in unread.items() if count},
        notes=tuple(notes),
        places=places,
    )


def _rejected(source: Source, found: Found, image: Ints, rows: Rows) -> set[str]:
    """Only labels in Ultralytics' own form are judged by its rules."""
    stated = source.origin.options
    if rows.score is not None or source.origin.role == "detections":
        return set()
    if stated.normalized is False or stated.box_format not in (None, "cxcywh"):
        return set()
    return with_bad_labels(found.entries, image, rows) | (with_bad_files(found.entries) if found.from_yaml else set())


def write(dataset: Dataset, folder: Path, options: YoloWriteOptions) -> Written:
    from detbench_formats.yolo import writer

    return writer.write_folder(dataset, folder, options)


def merge(draft: Path, existing: Source, options: YoloWriteOptions) -> list[str]:
    from detbench_formats.yolo import writer

    return writer.merge(draft, existing, options)
