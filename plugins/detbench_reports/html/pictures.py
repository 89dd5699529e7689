"""Small copies of images, and the boxes, outlines or skeletons to lay over them."""

import warnings
from base64 import b64encode
from collections.abc import Sequence
from io import BytesIO
from itertools import zip_longest
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, ImageOps

from detbench.plugin import Mark, Picture
from detbench_reports.html.blocks import Blocks
from detbench_reports.shared import visible

Lines = Sequence[Sequence[Sequence[float]]]
LONGEST_SIDE = 640
MOST_PICTURES = 100  # of one metric
MOST_MARKS = 300
FORMATS = ("JPEG", "PNG", "BMP", "GIF", "TIFF", "WEBP", "AVIF", "JPEG2000", "PPM")  # Not EPS, which starts a program.
DRAWING_ORDER = ("ignored", "hit", "false", "missed", "detection", "label")  # What went wrong lies on top.


class Album:
    """Holds each file once, however many pictures show it."""

    def __init__(self, blocks: Blocks) -> None:
        self._blocks = blocks
        self._copies: dict[Path, dict[str, Any]] = {}

    def add(self, pictures: Sequence[Picture]) -> list[dict[str, Any]]:
        return [self._picture(picture) for picture in pictures[:MOST_PICTURES]]

    def _picture(self, picture: Picture) -> dict[str, Any]:
        if picture.file not in self._copies:
            self._copies[picture.file] = self._copy(picture.file)
        copy = self._copies[picture.file]
        data = {"name": visible(picture.name), "caption": visible(picture.caption), **copy}
        if "error" in copy:
            return data
        outlined = zip_longest(picture.marks, picture.outlines)
        drawn = sorted(outlined, key=lambda entry: DRAWING_ORDER.index(entry[0].verdict))[-MOST_MARKS:]
        marks = [_mark(mark, outline, copy["width"], copy["height"]) for mark, outline in drawn]
        return data | {"marks": marks, "markCount": len(picture.marks)}

    def _copy(self, file: Path) -> dict[str, Any]:
        try:
            jpeg, (width, height) = _small_copy(file)
        except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
            cause = str(getattr(error, "strerror", None) or error).replace(str(file), file.name)
            return {"error": visible(f"The image cannot be shown: {cause}")}
        return {"jpeg": self._blocks.add_text(b64encode(jpeg).decode()), "width": width, "height": height}


def _mark(mark: Mark, outline: Lines | None, width: int, height: int) -> dict[str, Any]:
    corners = np.clip(mark.corners, 0, 1) * (width, height, width, height)
    data = {"verdict": mark.verdict, "text": visible(mark.text), "corners": corners.round(1).tolist()}
    return data | _paths(outline, width, height) if outline else data


def _paths(outline: Lines, width: int, height: int) -> dict[str, str]:
    """In whole pixels of the small copy, which spares most steps of a mask's outline."""
    lines = []
    dots = []
    for line in outline:
        points = np.rint(np.clip(np.reshape(line, (-1, 2)), -1, 2) * (width, height)).astype(np.int64)
        moved = np.diff(points, axis=0, prepend=points[:1] - 1).any(axis=1)
        path = "M" + " ".join(f"{x},{y}" for x, y in points[moved].tolist())
        if len(line) == 1:
            dots.append(f"{path}h0")
        else:
            lines.append(path)
    return {"lines": "".join(lines), "dots": "".join(dots)}


def _small_copy(file: Path) -> tuple[bytes, tuple[int, int]]:
    """The image as a viewer shows it, without its metadata, which may say where it was taken."""
    Image.init()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # Pillow warns of large images and odd metadata, and copes with both.
        with Image.open(file, formats=[name for name in FORMATS if name in Image.OPEN]) as opened:
            opened.draft("RGB", (LONGEST_SIDE, LONGEST_SIDE))
            image = _as_rgb(ImageOps.exif_transpose(opened))
    image.thumbnail((LONGEST_SIDE, LONGEST_SIDE))
    image.info.clear()
    jpeg = BytesIO()
    image.save(jpeg, "JPEG", quality=72)
    return jpeg.getvalue(), image.size


def _as_rgb(image: Image.Image) -> Image.Image:
    if image.mode.startswith(("I", "F")):  # Thermal and medical images, which Pillow would clip to white.
        values = np.nan_to_num(np.asarray(image, dtype=np.float32))
        image = Image.fromarray(((values - values.min()) / (np.ptp(values) or 1) * 255).astype(np.uint8))
    return image.convert("RGB")
