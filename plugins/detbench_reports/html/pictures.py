"""Small copies of images, with their boxes, outlines or skeletons laid over them."""

import warnings
from base64 import b64encode
from collections.abc import Sequence
from io import BytesIO
from itertools import zip_longest
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from detbench.plugin import Mark, Picture
from detbench_reports.html.markup import Html, hint, joined, key, tag

Lines = Sequence[Sequence[Sequence[float]]]
LONGEST_SIDE = 640
MOST_PICTURES = 100
MOST_MARKS = 300
MOST_LABELS = 12
FORMATS = ("JPEG", "PNG", "BMP", "GIF", "TIFF", "WEBP", "AVIF", "JPEG2000", "PPM")  # Not EPS, which starts a program.
VERDICTS = {  # In the order of drawing: what went wrong lies on top.
    "ignored": ("ignored", "#9ca3af"),
    "hit": ("true positive", "#22c55e"),
    "false": ("false positive", "#e11d48"),
    "missed": ("false negative (dashed)", "#facc15"),
}


def gallery(pictures: Sequence[Picture]) -> Html:
    shown = pictures[:MOST_PICTURES]
    if not shown:
        return Html()
    drawn = {mark.verdict for picture in shown for mark in picture.marks}
    remark = "Point at a shape for its label; click an image to enlarge it."
    if len(shown) < len(pictures):
        remark = f"The first {len(shown)} of {len(pictures):,} images. {remark}"
    legend = key(entry for verdict, entry in VERDICTS.items() if verdict in drawn)
    return joined(legend, hint(remark), tag("div.gallery", map(_figure, shown)))


def _figure(picture: Picture) -> Html:
    caption = tag("figcaption", tag("b", picture.name), picture.caption)
    try:
        jpeg, (width, height) = _small_copy(picture.file)
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
        cause = getattr(error, "strerror", None) or error
        return tag("figure.card", caption, hint(f"The image cannot be shown: {cause}"))
    outlined = zip_longest(picture.marks, picture.outlines)
    marks = sorted(outlined, key=lambda entry: list(VERDICTS).index(entry[0].verdict))[-MOST_MARKS:]
    labelled = sum(mark.verdict in ("false", "missed") for mark, _ in marks) <= MOST_LABELS
    image = tag("image", href=f"data:image/jpeg;base64,{b64encode(jpeg).decode()}", width="100%", height="100%")
    drawing = tag(
        "svg.picture.labelled" if labelled else "svg.picture",
        image,
        (_mark(mark, outline, width, height) for mark, outline in marks),
        viewBox=f"0 0 {width} {height}",
        font_size=f"{max(width, height) / 29:.1f}",
    )
    remark = f"{len(marks)} of {len(picture.marks):,} shapes are drawn." if len(marks) < len(picture.marks) else ""
    return tag("figure.card", drawing, caption, hint(remark))


def _mark(mark: Mark, outline: Lines | None, width: int, height: int) -> Html:
    left, top, right, bottom = (np.clip(mark.corners, 0, 1) * (width, height, width, height)).tolist()
    box = tag(
        "rect", x=f"{left:.1f}", y=f"{top:.1f}", width=f"{abs(right - left):.1f}", height=f"{abs(bottom - top):.1f}"
    )
    near_right = left > 0.7 * width
    near_top = top < max(width, height) / 24
    label = tag(
        "text",
        mark.text,
        x=f"{right if near_right else left:.1f}",
        y=f"{top:.1f}",
        dy="1em" if near_top else "-.3em",
        text_anchor=near_right and "end",
    )
    return tag(
        f"g.{mark.verdict}",
        _outline(outline, width, height) if outline else box,
        label,
        color=VERDICTS[mark.verdict][1],
    )


def _outline(outline: Lines, width: int, height: int) -> Html:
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
    return joined(tag("path", d="".join(lines)), tag("path.dots", d="".join(dots)) if dots else Html())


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
