"""Reads LabelMe JSON."""

import math

import msgspec
import numpy as np

from detbench.plugin import (
    Dataset,
    Images,
    InputError,
    Note,
    Source,
    counted,
    examples,
    file_stem,
    image_stem,
    unknown,
    valid_sizes,
)
from detbench_formats._shapes import Shape, Shapes
from detbench_formats._values import parse_size

WITH_AREA = ("rectangle", "polygon", "circle", "mask")
WITHOUT_AREA = ("point", "points", "line", "linestrip", "cuboid")
ROTATED = ("rotation", "oriented_rectangle")


class Drawn(msgspec.Struct, gc=False):
    label: str | int
    points: list[tuple[float, float]]
    shape_type: str | None = None  # The first releases drew only polygons.
    group_id: int | str | None = None
    flags: dict[str, bool | int | str | None] | None = None
    score: float | None = None
    confidence: float | None = None
    difficult: bool | None = None


class Document(msgspec.Struct, rename="camel", gc=False):
    """`imageData` is not declared, so the decoder steps over it."""

    shapes: list[Drawn]
    image_path: str | None = None
    image_width: float | str | None = None
    image_height: float | str | None = None


def read_files(source: Source) -> Dataset:
    files = source.files(".json")
    if not files:
        raise InputError(f"{source.path}: holds no .json file. Check {source.origin.setting('path')}.")
    files = source.in_image_set(files)
    shapes, names, sizes, stale = Shapes(), [], [], []
    for image, file in enumerate(source.track(files)):
        document = source.json(Document, file)
        stem, stated = file_stem(file), (document.image_path or "").replace("\\", "/").rpartition("/")[2]
        # Files get renamed together with their images, and the path inside them does not.
        agrees = image_stem(stated) == image_stem(stem)
        names.append(stated if agrees else stem)
        stale += [file] if stated and not agrees else []
        sizes.append((parse_size(document.image_width), parse_size(document.image_height)))
        for number, drawn in enumerate(document.shapes, 1):
            try:
                _add(drawn, image, number, shapes)
            except ValueError as error:
                raise InputError(f"{file}, shape {number}: {error}") from None
    images = Images(names=names, sizes=valid_sizes(np.reshape(sizes, (-1, 2))))
    dataset = shapes.dataset(source, images, files, "shape", labels=())
    if not stale:
        return dataset
    message = (
        f"In {counted(len(stale), 'file')}, imagePath names another image; the file's name counts: {examples(stale)}."
    )
    return dataset.noted(Note("stale-image-path", len(stale), message))


def _add(drawn: Drawn, image: int, number: int, shapes: Shapes) -> None:
    kind = (drawn.shape_type or "polygon").strip().lower()
    if kind in ROTATED:
        raise ValueError("the box is rotated, and only upright ones are read. Redraw or remove it.")
    if kind in WITHOUT_AREA:
        shapes.skip(kind)
        return
    if kind not in WITH_AREA:
        raise ValueError(unknown("shape_type", kind, WITH_AREA + WITHOUT_AREA))
    attributes: dict[str, object] = dict(drawn.flags or {})
    if (score := drawn.confidence if drawn.score is None else drawn.score) is not None:
        attributes["score"] = score
    if drawn.difficult:
        attributes["difficult"] = True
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
    if kind == "rectangle" and len(points) > 1:  # It is drawn from any corner, and some tools store all four.
        across, down = coordinates[0::2], coordinates[1::2]
        return [min(across), min(down), max(across), max(down)]
    return coordinates
