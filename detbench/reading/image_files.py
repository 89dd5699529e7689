"""Image files, read for their names and sizes only."""

import os
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from detbench.errors import InputError
from detbench.image_names import IMAGE_SUFFIXES
from detbench.schema.catalog import Images

ORIENTATION_TAG = 0x0112
QUARTER_TURNS = (5, 6, 7, 8)


def folders_below(folder: Path) -> Iterator[tuple[Path, list[str]]]:
    """A folder and those below it, with their files' names. Links are followed, each folder once."""
    seen = set()
    for parent, folders, names in os.walk(folder, followlinks=True):
        if (real := os.path.realpath(parent)) in seen:
            folders.clear()
            continue
        seen.add(real)
        folders[:] = sorted(name for name in folders if not name.startswith((".", "__MACOSX")))
        yield Path(parent), names


def list_images(folder: Path) -> list[str]:
    """The images in a folder and below it, relative to it and in name order."""
    found = []
    for parent, names in folders_below(folder):
        prefix = "".join(f"{part}/" for part in parent.relative_to(folder).parts)
        found += [prefix + name for name in names if name.lower().endswith(IMAGE_SUFFIXES) and name[0] != "."]
    return sorted(found)


def with_header_sizes(images: Images) -> Images:
    """Fills in unknown sizes from the image files."""
    if images.files is None:
        return images
    sizes = images.known_sizes().copy()
    for position in np.flatnonzero(np.isnan(sizes[:, 0])).tolist():
        if file := images.files[position]:
            sizes[position] = _size_as_shown(file)
    return replace(images, sizes=sizes)


def _size_as_shown(file: Path) -> tuple[int, int]:
    from PIL import Image

    # Pillow's guard against huge images would refuse aerial ones, and no pixel is decoded here.
    limit, Image.MAX_IMAGE_PIXELS = Image.MAX_IMAGE_PIXELS, None
    try:
        with Image.open(file) as image:
            # Without EXIF in its header, asking a PNG for it would decode the whole image.
            turned = "exif" in image.info and image.getexif().get(ORIENTATION_TAG) in QUARTER_TURNS
            return (image.height, image.width) if turned else image.size
    except (OSError, ValueError, SyntaxError) as error:
        raise InputError(f"{file}: its size cannot be read ({error}). Replace the image.", code="bad-file") from error
    finally:
        Image.MAX_IMAGE_PIXELS = limit
