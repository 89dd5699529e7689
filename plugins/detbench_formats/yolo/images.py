"""Puts the image files into a dataset, as links or as copies."""

import os
import shutil
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from detbench.hooks.helpers import examples
from detbench.plugin import Note

JPEG_START = b"\xff\xd8"
JPEG_END = b"\xff\xd9"


def place_images(folder: Path, files: Mapping[str, Path], link: bool) -> list[Note]:
    """`files` maps names within `folder` to the originals.

    Each file gets a link of its own. Through a link to a folder, deleting or writing would reach the originals.
    """
    for subfolder in set(map(os.path.dirname, files)):
        (folder / subfolder).mkdir(parents=True, exist_ok=True)
    copied = []
    for name, original in files.items():
        if link and not _would_be_rewritten(original):
            with suppress(OSError):  # Windows and some file systems allow no links.
                os.symlink(os.path.realpath(original), os.path.join(folder, name))
                continue
        shutil.copyfile(original, os.path.join(folder, name))
        copied.append(original.name)
    if not link or not copied:
        return []
    cause = (
        f"Copied {{count}} ({examples(copied)}): a link could not be made, "
        "or the JPEG lacks its end marker, and Ultralytics would rewrite the original through a link."
    )
    return [Note.of("images-copied", len(copied), "image", cause)]


def _would_be_rewritten(image: Path) -> bool:
    with open(image, "rb", buffering=0) as file:
        if file.read(2) != JPEG_START:
            return False
        file.seek(-2, os.SEEK_END)
        return file.read() != JPEG_END
