"""Reads YOLO label files."""

import numpy as np

from detbench.hooks.helpers import IN_WORDS, deferred, examples
from detbench.plugin import Boxes, Classes, Dataset, Images, Note, Source
from detbench_formats.shared.drawings import outline_notes
from detbench_formats.shared.lines import read_lines
from detbench_formats.yolo import YoloOptions
from detbench_formats.yolo.files import find_files
from detbench_formats.yolo.rejection import rejected_images
from detbench_formats.yolo.rows import parse_rows
from detbench_formats.yolo.task import SHAPE_OF_TASK

shape_column = deferred("detbench_formats.yolo.shapes:shape_column")


def read(source: Source, options: YoloOptions) -> Dataset:
    listing = find_files(source)
    image_of_file = {entry.label: position for position, entry in enumerate(listing.entries) if entry.label}
    files = source.in_image_set(list(image_of_file))
    lines, places = read_lines(source, files)
    rows = parse_rows(lines, places, source, options)
    ids, label = np.unique(rows.class_id, return_inverse=True)
    notes = list(listing.notes)
    shapes = {}
    unread = {}
    has_only_polygons = len(lines) > 0 and bool(rows.is_polygon.all())
    kind = SHAPE_OF_TASK[rows.task.name or "segment"] if rows.polygons or rows.task.kpt_shape else None
    # Where nothing names a task or a geometry, polygons stand for their boxes, which need no image sizes to be scored.
    if kind and (kind in source.origin.shapes or (rows.task.keeps_shapes and has_only_polygons)):
        shapes[kind] = shape_column(kind, rows, places, normalized=source.origin.options.normalized is not False)
    elif kind:
        polygon_count = int(rows.is_polygon.sum())
        unread[IN_WORDS[kind]] = polygon_count or len(lines)
        notes += outline_notes(source, polygon_count, "polygon")

    image = np.array([image_of_file[file] for file in files], dtype=np.int64)[places.file]
    rejected = rejected_images(source, listing, image, rows)
    if rejected:
        cause = (
            f"Ultralytics would skip {{count}} of {source.path} ({examples(sorted(rejected))}) "
            "for a fault in the label or the image file. Only the ultralytics metric leaves them out."
        )
        notes.append(Note.of("ultralytics-would-skip", len(rejected), "image", cause))
    return Dataset(
        image=image,
        label=label,
        boxes=Boxes(rows.boxes, "cxcywh", normalized=True),
        score=rows.score,
        images=Images(
            names=[entry.name for entry in listing.entries],
            files=[entry.image for entry in listing.entries],
            rejected=frozenset(rejected),
        ),
        classes=Classes(ids=ids.tolist(), positional=True),
        shapes=shapes,
        boxes_derived=bool(shapes) and has_only_polygons,
        extras={} if rows.track_id is None else {"track_id": rows.track_id},
        unread=unread,
        notes=tuple(notes),
        places=places,
    )
