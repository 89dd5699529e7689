"""Image files, read for their names and sizes only."""

import os
from collections.abc import Iterator
from pathlib import Path

from detbench.base.image_names import IMAGE_SUFFIXES


def folders_below(folder: Path, every_link: bool = False) -> Iterator[tuple[Path, list[str]]]:
    """A folder and those below it, with their files' names.

    Links are followed. Each folder comes once or, with `every_link`, once for each way to it that is not a loop.
    """
    visits: dict[str, list[str]] = {}
    for parent, folders, names in os.walk(folder, followlinks=True):
        earlier = visits.setdefault(os.path.realpath(parent), [])
        if earlier and (not every_link or any(map(Path(parent).is_relative_to, earlier))):
            folders.clear()
            continue
        earlier.append(parent)
        folders[:] = sorted(name for name in folders if not name.startswith((".", "__MACOSX")))
        yield Path(parent), names


def list_images(folder: Path, every_link: bool = False) -> list[str]:
    """The images in a folder and below it, relative to it and in name order."""
    images = []
    for parent, names in folders_below(folder, every_link):
        prefix = "".join(f"{part}/" for part in parent.relative_to(folder).parts)
        images += [prefix + name for name in names if name.lower().endswith(IMAGE_SUFFIXES) and name[0] != "."]
    return sorted(images)
