"""Image sizes from file headers. Helper processes import this, so it does without NumPy."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from threading import Lock

from detbench.errors import InputError

ORIENTATION_TAG = 0x0112
QUARTER_TURNS = (5, 6, 7, 8)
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


def size_as_shown(file: str | os.PathLike[str]) -> tuple[int, int]:
    """The width and height, once the image is turned as its EXIF orientation says."""
    from PIL import Image

    try:
        with _any_size(), Image.open(file) as image:
            # Without EXIF in its header, asking a PNG for it would decode the whole image.
            turned = "exif" in image.info and image.getexif().get(ORIENTATION_TAG) in QUARTER_TURNS
            return (image.height, image.width) if turned else image.size
    except (OSError, ValueError, SyntaxError) as error:
        raise InputError(f"{file}: its size cannot be read ({error}). Replace the image.", "bad-file") from error


def sizes_as_shown(files: Sequence[str]) -> list[tuple[int, int]]:
    return list(map(size_as_shown, files))
