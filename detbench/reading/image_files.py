"""Image files, read for their names and sizes only."""

import os
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from detbench.image_names import IMAGE_SUFFIXES
from detbench.reading.image_headers import sizes_as_shown
from detbench.reading.processes import map_in_processes
from detbench.schema.catalog import Images

FILES_A_JOB = 100
FILES_A_SECOND = 25_000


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
    found = []
    for parent, names in folders_below(folder, every_link):
        prefix = "".join(f"{part}/" for part in parent.relative_to(folder).parts)
        found += [prefix + name for name in names if name.lower().endswith(IMAGE_SUFFIXES) and name[0] != "."]
    return sorted(found)


def with_header_sizes(images: Images) -> Images:
    """Fills in unknown sizes from the image files."""
    if images.files is None:
        return images
    sizes = images.known_sizes().copy()
    unsized = [at for at in np.flatnonzero(np.isnan(sizes[:, 0])).tolist() if images.files[at]]
    files = [str(images.files[at]) for at in unsized]
    jobs = [files[start : start + FILES_A_JOB] for start in range(0, len(files), FILES_A_JOB)]
    read = map_in_processes(sizes_as_shown, jobs, len(files) / FILES_A_SECOND)
    sizes[unsized] = np.reshape([size for part in read for size in part], (-1, 2))
    return replace(images, sizes=sizes)
