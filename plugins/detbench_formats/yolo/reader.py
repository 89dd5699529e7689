"""Reads YOLO label files."""

import numpy as np

from detbench.hooks.helpers import examples
from detbench.plugin import Boxes, Classes, Dataset, Images, Note, Source
from detbench_formats.shared.drawings import outline_notes
from detbench_formats.shared.lines import read_lines
from detbench_formats.yolo import YoloOptions
from detbench_formats.yolo.files import find_files, keypoint_shape
from detbench_formats.yolo.rejection import rejected_images
from detbench_formats.yolo.rows import parse_rows


def read(source: Source, options: YoloOptions) -> Dataset:
    listing = find_files(source)
    image_of_file = {entry.label: position for position, entry in enumerate(listing.entries) if entry.label}
    files = source.in_image_set(list(image_of_file))
    lines, places = read_lines(source, files)
    keypoints = keypoint_shape(source, options)
    rows = parse_rows(lines, places, options, keypoints, source.origin)
    ids, label = np.unique(rows.class_id, return_inverse=True)
    polygons = int(rows.is_polygon.sum())
    notes = [*listing.notes, *outline_notes(source, polygons, "polygon")]
    image = np.array([image_of_file[file] for file in files], dtype=np.int64)[places.file]
    rejected = rejected_images(source, listing, image, rows)
    if rejected:
        cause = (
            f"Ultralytics would skip {{count}} of {source.path} ({examples(sorted(rejected))}) "
            "for a fault in the label or the image file. Only the ultralytics metric leaves them out."
        )
        notes.append(Note.of("ultralytics-would-skip", len(rejected), "image", cause))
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
            names=[entry.name for entry in listing.entries],
            files=[entry.image for entry in listing.entries],
            rejected=frozenset(rejected),
        ),
        classes=Classes(ids=ids.tolist(), positional=True),
        unread={name: count for name, count in unread.items() if count},
        notes=tuple(notes),
        places=places,
    )
