"""Reads LabelMe JSON."""

import math
from collections.abc import Iterable, Iterator
from functools import partial

import msgspec

from detbench.hooks.helpers import decode_json, examples, file_stem, image_stem, unknown
from detbench.plugin import Dataset, Images, InputError, Note, Options, Source
from detbench_formats.decoders.spellings import SPELLINGS, meaning_of
from detbench_formats.labelme import json_files
from detbench_formats.shared.drawings import Drawings
from detbench_formats.shared.figures import Drawing, Ellipse, Patch, Point, PointSet
from detbench_formats.shared.subfolders import image_files, no_files
from detbench_formats.shared.values import parse_flag, parse_sizes

ROTATED = ("oriented_rectangle", "rotation")  # The second is X-AnyLabeling's.
WITH_AREA = ("rectangle", "polygon", "circle", "mask", *ROTATED)
WITHOUT_AREA = ("point", "points", "line", "linestrip", "cuboid")
NO_OBJECTS = ("__ignore__", "_background_")
"""LabelMe's labels for pixels that are void, or of no class."""
Value = bool | int | float | str | None
Members = dict[str, msgspec.Raw]
_VALUE: msgspec.json.Decoder[Value] = msgspec.json.Decoder(Value)


class ShapeRecord(msgspec.Struct, gc=False):
    label: str | int
    points: list[tuple[float, float]]
    shape_type: str | None = None  # The first releases drew only polygons.
    group_id: int | str | None = None
    flags: dict[str, bool | int | str | None] | None = None


class Document(msgspec.Struct, rename="camel", gc=False):
    """`imageData` is not declared, so the decoder steps over it."""

    shapes: msgspec.Raw
    image_path: str | None = None
    image_width: float | str | None = None
    image_height: float | str | None = None


def read(source: Source, options: Options) -> Dataset:
    if not (all_files := json_files(source)):
        raise no_files(source, ".json")
    files, file_names, folder_notes = image_files(source, all_files)
    drawings = Drawings()
    names = []
    widths = []
    heights = []
    renamed_files = []
    ignored_places = []
    for image, file in enumerate(source.track(files)):
        document = source.json(Document, file)
        stem = file_stem(file)
        written_name = (document.image_path or "").replace("\\", "/").rpartition("/")[2]
        # Files get renamed together with their images, and the path inside them does not.
        agrees = image_stem(written_name) == image_stem(stem)
        names.append(file_names[image].removesuffix(stem) + (written_name if agrees else stem))
        if written_name and not agrees:
            renamed_files.append(file)
        widths.append(document.image_width)
        heights.append(document.image_height)
        for number, (shape, members) in enumerate(_decoded_shapes(document, source, file), 1):
            if str(shape.label).strip().lower() in NO_OBJECTS:
                ignored_places.append(f"{file}, shape {number}")
                continue
            try:
                _add(shape, members, image, number, drawings)
            except InputError as error:
                raise error.within(f"{file}, shape {number}") from None
    images = Images(names=names, sizes=parse_sizes(widths, heights))
    dataset = drawings.dataset(source, images, files, "shape", labels=())
    return dataset.noted(*folder_notes, *_notes(renamed_files, ignored_places))


def _notes(renamed_files: list[str], ignored_places: list[str]) -> Iterator[Note]:
    if renamed_files:
        cause = f"In {{count}}, imagePath names another image; the file's name counts: {examples(renamed_files)}."
        yield Note.of("stale-image-path", len(renamed_files), "file", cause)
    if ignored_places:
        cause = f"Left out {{count}} labelled {' or '.join(NO_OBJECTS)}, which mark no object."
        yield Note.of("shapes-skipped", len(ignored_places), "shape", cause, place=ignored_places[0])


def _decoded_shapes(document: Document, source: Source, file: str) -> Iterable[tuple[ShapeRecord, Members]]:
    """Each shape, and all its keys: tools that build on LabelMe add flags and scores under names of their own."""
    data = bytes(document.shapes)
    try:
        return zip(decode_json(data, list[ShapeRecord]), decode_json(data, list[Members]), strict=True)
    except msgspec.ValidationError:
        source.json(msgspec.defstruct("Document", [("shapes", list[ShapeRecord])]), file)  # Raises, with the place.
        raise


def _flags_and_scores(members: Members) -> dict[str, Value]:
    """Those among a shape's keys, and in its `attributes`."""
    values: dict[str, Value] = {}
    for key, raw in members.items():
        if meaning_of(key) == "attributes" and bytes(raw).startswith(b"{"):
            values = _flags_and_scores(msgspec.json.decode(raw, type=Members)) | values
        elif meaning_of(key) in SPELLINGS:
            try:
                value = _VALUE.decode(raw)
            except msgspec.ValidationError:
                raise InputError(f"`{key}` is not a finite number or a flag.", remedy="Correct it.") from None
            if value is not None and value is not False:
                values[key] = value
    return values


def _add(shape: ShapeRecord, members: Members, image: int, number: int, drawings: Drawings) -> None:
    kind = (shape.shape_type or "polygon").strip().lower()
    is_keypoints = kind in ("point", "points") and shape.points
    if kind in WITHOUT_AREA and not is_keypoints:
        drawings.skipped[kind] += 1
        return
    if kind not in WITH_AREA and not is_keypoints:
        raise InputError(unknown("shape_type", kind, WITH_AREA + WITHOUT_AREA))
    label = str(shape.label).strip()
    attributes = {} if kind == "point" else {**(shape.flags or {}), **_flags_and_scores(members)}
    if is_keypoints:
        drawing = Drawing(image, number, label, [], False, attributes)
        drawings.point_sets.append(PointSet(drawing, kind, shape.group_id, partial(_points, shape, kind)))
        return
    coordinates, figure = _outline(shape, kind, members)
    is_box = kind == "rectangle" or kind in ROTATED
    drawings.add(Drawing(image, number, label, coordinates, is_box, attributes, figure), shape.group_id)


def _points(shape: ShapeRecord, kind: str) -> list[Point]:
    """A single point's label is its name."""
    name = str(shape.label).strip() if kind == "point" else None
    visibility = 1 if parse_flag((shape.flags or {}).get("occluded"), "`occluded`") else 2
    return [Point(name, x, y, visibility) for x, y in shape.points]


def _patch(shape: ShapeRecord, encoded: msgspec.Raw | None) -> Patch:
    from detbench_formats.labelme.bitmaps import decode
    from detbench_formats.shared.patches import patch_of_bitmap

    if len(shape.points) != 2:
        raise InputError("a mask needs two points, its first and last pixels.", remedy="Correct it.")
    bitmap = decode(encoded)
    (left, top), (right, bottom) = shape.points
    if all(number.is_integer() for number in (left, top, right, bottom)):  # Only then does LabelMe crop it.
        bitmap = bitmap[: max(int(bottom - top), 0) + 1, : max(int(right - left), 0) + 1]
    return patch_of_bitmap(round(left), round(top), bitmap)


def _outline(shape: ShapeRecord, kind: str, members: Members) -> tuple[list[float], Ellipse | partial[Patch] | None]:
    points = shape.points
    coordinates = [number for point in points for number in point]
    if not math.isfinite(sum(coordinates)):
        raise InputError("a point is not a finite number.", remedy="Correct it.")
    if kind in ROTATED and len(points) != 4:
        raise InputError("a rotated box needs four points, its corners.", remedy="Correct it.")
    if kind == "circle":
        if len(points) != 2:
            raise InputError("a circle needs two points, its centre and one on its edge.", remedy="Correct it.")
        x, y = points[0]
        radius = math.dist(*points)
        return [x - radius, y - radius, x + radius, y + radius], Ellipse(x, y, radius, radius)
    if kind == "mask":
        if len(points) == 2:  # They are its first and last pixels.
            left, top, right, bottom = map(math.floor, coordinates)
            coordinates = [left, top, right + 1, bottom + 1]
        return coordinates, partial(_patch, shape, members.get("mask"))
    if kind == "rectangle" and len(points) > 1:  # It is drawn from any corner, and some tools store all four.
        xs, ys = zip(*points, strict=True)
        coordinates = [min(xs), min(ys), max(xs), max(ys)]
    return coordinates, None
