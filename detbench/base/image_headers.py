"""Image sizes from file headers. Helper processes import this, so it does without NumPy."""

import math
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from importlib import import_module
from importlib.util import find_spec
from threading import Lock

from detbench.base.errors import InputError

ORIENTATION_TAG = 0x0112
QUARTER_TURNS = (5, 6, 7, 8)
OPTIONAL_CODECS = (".heic", ".heif", ".avif", ".dng", ".jp2")  # Pillow may be unable to open a sound one.
_GUARD_LIFTED = Lock()  # Threads that overlapped would leave the guard off for good.


@contextmanager
def _any_size() -> Iterator[None]:
    """Pillow's guard against huge images would refuse aerial ones, and no pixel is decoded here."""
    from PIL import Image

    with _GUARD_LIFTED:
        limit, Image.MAX_IMAGE_PIXELS = Image.MAX_IMAGE_PIXELS, None
        try:
            yield
        finally:
            Image.MAX_IMAGE_PIXELS = limit


@cache
def _register_heif() -> None:
    """Uses a HEIF plugin of Pillow if one is installed. Ultralytics installs one when it meets such a file."""
    if package := next(filter(find_spec, ("pi_heif", "pillow_heif")), None):
        import_module(package).register_heif_opener()


def size_as_shown(file: str | os.PathLike[str]) -> tuple[int, int]:
    """The width and height, once the image is turned as its EXIF orientation says."""
    from PIL import Image

    if os.fspath(file).lower().endswith((".heic", ".heif")):
        _register_heif()
    try:
        with _any_size(), Image.open(file) as image:
            # Without EXIF in its header, asking a PNG for it would decode the whole image.
            turned = "exif" in image.info and image.getexif().get(ORIENTATION_TAG) in QUARTER_TURNS
            return (image.height, image.width) if turned else image.size
    except (OSError, ValueError, SyntaxError) as error:
        cause = f"its size cannot be read ({error})."
        raise InputError(cause, "bad-file", place=file, remedy="Replace the image.") from error


def sizes_as_shown(files: Sequence[str]) -> list[tuple[float, float]]:
    """NaN for a type of file that Pillow may lack the codec for. Fractions can be scored without sizes."""
    sizes: list[tuple[float, float]] = []
    for file in files:
        try:
            sizes.append(size_as_shown(file))
        except InputError:
            if not file.lower().endswith(OPTIONAL_CODECS):
                raise
            sizes.append((math.nan, math.nan))
    return sizes
