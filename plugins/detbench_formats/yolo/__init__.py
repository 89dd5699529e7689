"""YOLO text: one file an image, with rows of `class cx cy w h [score]` in fractions of the image."""

from pathlib import Path

import numpy as np

from detbench.plugin import (
    Boxes,
    Classes,
    Dataset,
    Format,
    Images,
    InputError,
    Note,
    Source,
    counted,
    hookimpl,
)
from detbench_formats._file_names import image_stems
from detbench_formats._lines import read_lines
from detbench_formats._values import number_text
from detbench_formats.yolo.layout import find_classes, find_files, keypoint_shape, recognize
from detbench_formats.yolo.options import YoloOptions
from detbench_formats.yolo.rows import parse_rows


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
            stores=["score", "empty-images"],
        )
    ]


def read(source: Source, options: YoloOptions) -> Dataset:
    found = find_files(source, options)
    image_of_file = {entry.label: position for position, entry in enumerate(found.entries) if entry.label}
    files = source.in_image_set(list(image_of_file))
    lines, places = read_lines(source, files)
    rows = parse_rows(lines, places, options, keypoint_shape(source, options), source.origin)
    ids, label = np.unique(rows.number, return_inverse=True)
    notes = list(found.notes)
    if rows.polygons:
        message = f"{source.path} has {counted(rows.polygons, 'polygon')}, each read as its enclosing box."
        notes.append(Note("polygons", rows.polygons, message))
    return Dataset(
        image=np.array([image_of_file[file] for file in files], dtype=np.int64)[places.file],
        label=label,
        boxes=Boxes(rows.boxes, "cxcywh", normalized=True),
        score=rows.score,
        images=Images(names=[entry.name for entry in found.entries], files=[entry.image for entry in found.entries]),
        classes=Classes(ids=ids.tolist(), positional=True),
        notes=tuple(notes),
        places=places,
    )


def write(dataset: Dataset, folder: Path) -> None:
    classes = dataset.classes
    boxes = dataset.in_units(normalized=True).boxes.to("cxcywh")
    numbers = boxes if dataset.score is None else np.column_stack([boxes, dataset.score])
    folder.mkdir()
    if classes.names is None:
        index_of = dict(enumerate(classes.keys))
        if not all(isinstance(key, int) and key >= 0 for key in classes.keys):
            raise InputError(f"{dataset.origin}: its class ids cannot be YOLO indices. Name them with `classes`.")
    else:
        order = classes.positions_by_id().values() if classes.ids else np.argsort(classes.names).tolist()
        index_of = {position: index for index, position in enumerate(dict.fromkeys(order))}
        names = [classes.names[position] for position in index_of]
        if odd := [name for name in names if len(name.strip().splitlines()) != 1]:
            raise InputError(f"the class {odd[0]!r} cannot be a line of classes.txt. Rename it.")
        (folder / "classes.txt").write_text("".join(f"{name}\n" for name in names), encoding="utf-8")
    for stem, rows in zip(image_stems(dataset, reserved=["classes"]), dataset.rows_by_image(), strict=True):
        lines = (" ".join([str(index_of[dataset.label[row]]), *map(number_text, numbers[row])]) + "\n" for row in rows)
        (folder / f"{stem}.txt").write_text("".join(lines), encoding="utf-8")
