"""Reads Darknet's result.json: a list of frames, each with its detections in fractions of the image."""

import re
from itertools import chain

import msgspec
import numpy as np

from detbench.hooks.helpers import CatalogBuilder, Ints, parse_json
from detbench.plugin import Boxes, Classes, Dataset, Images, InputError, Options, Places, Source
from detbench_formats.shared.headers import json_files_of
from detbench_formats.shared.subfolders import only_file
from detbench_formats.shared.values import distinct

_WINDOWS_PATH = re.compile(r'(?m)^( "filename":")(.*\\.*)(", \r?)$')
"""A line as Darknet prints it, which does not escape the backslashes of a path."""


class Box(msgspec.Struct, gc=False):
    center_x: float
    center_y: float
    width: float
    height: float


class Detection(msgspec.Struct, gc=False):
    class_id: int
    name: str
    relative_coordinates: Box
    confidence: float


class Frame(msgspec.Struct, gc=False):
    frame_id: int
    objects: list[Detection]
    filename: str | None = None  # A video's frames have none.


def read(source: Source, options: Options) -> Dataset:
    file = only_file(source, json_files_of("darknet", source, ".json"), "Darknet JSON")
    text = source.text(file)
    if "\\" in text:
        text = _WINDOWS_PATH.sub(lambda line: line[1] + re.sub(r"\\+", "/", line[2]) + line[3], text)
    frames = parse_json(text, list[Frame], file)
    detections = [detection for frame in frames for detection in frame.objects]
    images, frame_image = _images(frames, file)
    classes, label = _classes(detections, file)
    boxes = (msgspec.structs.astuple(detection.relative_coordinates) for detection in detections)
    return Dataset(
        image=frame_image.repeat([len(frame.objects) for frame in frames]),
        label=label,
        boxes=Boxes(np.fromiter(chain.from_iterable(boxes), np.float64).reshape(-1, 4), "cxcywh", normalized=True),
        score=np.array([detection.confidence for detection in detections], dtype=np.float64),
        images=images,
        classes=classes,
        places=Places([file], np.zeros_like(label), range(1, len(label) + 1), "detection"),
    )


def _images(frames: list[Frame], file: str) -> tuple[Images, Ints]:
    names = [(frame.filename or "").strip() for frame in frames]
    if not any(names):
        ids, position = distinct([frame.frame_id for frame in frames])
        return Images(ids=ids), position
    if not all(names):
        place = f"{file}, frame {frames[names.index('')].frame_id}"
        raise InputError("the frame has no `filename`, and others have.", place=place, remedy="Add it.")
    names, position = distinct(names)
    return Images(names=names), position


def _classes(detections: list[Detection], file: str) -> tuple[Classes, Ints]:
    pairs, position = distinct([(detection.class_id, detection.name) for detection in detections])
    builder = CatalogBuilder("class", has_ids=True, has_names=True)
    label = builder.add([number for number, _ in pairs], [name.strip() for _, name in pairs], file)
    return Classes(builder.ids, builder.names, positional=True), label[position]
