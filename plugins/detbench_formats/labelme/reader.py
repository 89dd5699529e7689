"""Reads LabelMe JSON."""

import math
from collections.abc import Iterable, Iterator

import msgspec
import numpy as np

from detbench.hooks.helpers import counted, decode_json, examples, file_stem, image_stem, unknown, valid_sizes
from detbench.plugin import Dataset, Images, InputError, Note, Source
from detbench_formats.decoders.spellings import SPELLINGS, meaning_of
from detbench_formats.shared.shapes import Shape, Shapes
from detbench_formats.shared.subfolders import image_files
from detbench_formats.shared.values import parse_size

WITH_AREA = ("rectangle", "polygon", "circle", "mask")
WITHOUT_AREA = ("point", "points", "line", "linestrip", "cuboid")
ROTATED = ("rotation", "oriented_rectangle")
NO_OBJECTS = ("__ignore__", "_background_")
"""LabelMe's labels for pixels that are void, or of no class."""
Value = bool | int | float | str | None
Members = dict[str, msgspec.Raw]
_VALUE: msgspec.json.Decoder[Value] = msgspec.json.Decoder(Value)


class Drawn(msgspec.Struct, gc=False):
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


def read_files(source: Source, all_files: list[str]) -> Dataset:
    if not all_files:
        raise InputError(f"{source.path}: holds no .json file. Check {source.origin.setting('path')}.")
    files, file_names, folder_notes = image_files(source, all_files)
    shapes, names, sizes, stale, ignored = Shapes(), [], [], [], []
    for image, file in enumerate(source.track(files)):
        document = source.json(Document, file)
        stem, stated = file_stem(file), (document.image_path or "").replace("\\", "/").rpartition("/")[2]
        # Files get renamed together with their images, and the path inside them does not.
        agrees = image_stem(stated) == image_stem(stem)
        names.append(file_names[image].removesuffix(stem) + (stated if agrees else stem))
        stale += [file] if stated and not agrees else []
        sizes.append((parse_size(document.image_width), parse_size(document.image_height)))
        for number, (drawn, members) in enumerate(_decoded_shapes(document, source, file), 1):
            if str(drawn.label).strip().lower() in NO_OBJECTS:
                ignored.append(f"{file}, shape {number}")
                continue
            try:
                _add(drawn, members, image, number, shapes)
            except ValueError as error:
                raise InputError(f"{file}, shape {number}: {error}") from None
    images = Images(names=names, sizes=valid_sizes(np.reshape(sizes, (-1, 2))))
    return shapes.dataset(source, images, files, "shape", labels=()).noted(*folder_notes, *_notes(stale, ignored))


def _notes(stale: list[str], ignored: list[str]) -> Iterator[Note]:
    if stale:
        message = (
            f"In {counted(len(stale), 'file')}, imagePath names another image; the file's name counts: "
            f"{examples(stale)}."
        )
        yield Note("stale-image-path", len(stale), message)
    if ignored:
        message = (
            f"Left out {counted(len(ignored), 'shape')} labelled {' or '.join(NO_OBJECTS)}, which mark no object. "
            f"The first: {ignored[0]}."
        )
        yield Note("shapes-skipped", len(ignored), message)


def _decoded_shapes(document: Document, source: Source, file: str) -> Iterable[tuple[Drawn, Members]]:
    """Each shape, and all its keys: tools that build on LabelMe add flags and scores under names of their own."""
    data = bytes(document.shapes)
    try:
        return zip(decode_json(data, list[Drawn]), decode_json(data, list[Members]), strict=True)
    except msgspec.ValidationError:
        source.json(msgspec.defstruct("Document", [("shapes", list[Drawn])]), file)  # Raises, with the place.
        raise


def _flags_and_scores(members: Members) -> dict[str, Value]:
    """Those among a shape's keys, and in its `attributes`."""
    stated: dict[str, Value] = {}
    for key, raw in members.items():
        if meaning_of(key) == "attributes" and bytes(raw).startswith(b"{"):
            stated = _flags_and_scores(msgspec.json.decode(raw, type=Members)) | stated
        elif meaning_of(key) in SPELLINGS:
            try:
                value = _VALUE.decode(raw)
            except msgspec.ValidationError:
                raise ValueError(f"`{key}` is not a finite number or a flag. Correct it.") from None
            if value is not None and value is not False:
                stated[key] = value
    return stated


def _add(drawn: Drawn, members: Members, image: int, number: int, shapes: Shapes) -> None:
    kind = (drawn.shape_type or "polygon").strip().lower()
    if kind in ROTATED:
        raise ValueError("the box is rotated, and only upright ones are read. Redraw or remove it.")
    if kind in WITHOUT_AREA:
        shapes.skip(kind)
        return
    if kind not in WITH_AREA:
        raise ValueError(unknown("shape_type", kind, WITH_AREA + WITHOUT_AREA))
    attributes = {**(drawn.flags or {}), **_flags_and_scores(members)}
    coordinates = _coordinates(kind, drawn.points)
    shapes.add(
        Shape(image, number, str(drawn.label).strip(), coordinates, kind == "rectangle", attributes), drawn.group_id
    )


def _coordinates(kind: str, points: list[tuple[float, float]]) -> list[float]:
    coordinates = [number for point in points for number in point]
    if not math.isfinite(sum(coordinates)):
        raise ValueError("a point is not a finite number. Correct it.")
    if kind == "circle":
        if len(points) != 2:
            raise ValueError("a circle needs two points, its centre and one on its edge. Correct it.")
        (x, y), radius = points[0], math.dist(*points)
        return [x - radius, y - radius, x + radius, y + radius]
    if kind == "mask" and len(points) == 2:  # The points are its first and last pixels.
        left, top, right, bottom = map(math.floor, coordinates)
        return [left, top, right + 1, bottom + 1]
    if kind == "rectangle" and len(points) > 1:  # It is drawn from any corner, and some tools store all four.
        across, down = coordinates[0::2], coordinates[1::2]
        return [min(across), min(down), max(across), max(down)]
    return coordinates
