"""Image files in a destination. A link may come and go, but an image itself only if its original is at hand."""

import filecmp
import os
from collections import defaultdict
from collections.abc import Collection, Iterable
from pathlib import Path

from detbench.api.convert.record import Record, is_unchanged
from detbench.base.errors import InputError
from detbench.base.image_files import list_images
from detbench.base.image_names import IMAGE_SUFFIXES

REMEDY = "Nothing was changed. Move that away, or choose another destination."


def is_image(name: str) -> bool:
    return name.lower().endswith(IMAGE_SUFFIXES)


def is_converted_link(folder: Path, name: str, earlier: Record) -> bool:
    """Whether an earlier conversion made this link to an image. Replacing it leaves the image as it is."""
    return is_image(name) and name in earlier and is_unchanged(folder, name, earlier) and (folder / name).is_symlink()


def images_in_place(folder: Path, draft: Path, new: Iterable[str], earlier: Record) -> list[str]:
    """The new images that are there already. They stay: one may be the very file that its link leads to."""
    return [
        name
        for name in filter(is_image, new)
        if not is_converted_link(folder, name, earlier) and _are_equal(folder / name, draft / name)
    ]


def require_images_safe(folder: Path, draft: Path, new: Collection[str], stale: Collection[str]) -> None:
    """No image is lost with the stale files, and none stays behind in one split as it is written to another."""
    by_file_name = defaultdict(list)
    for name in filter(is_image, new):
        by_file_name[os.path.basename(name)].append(draft / name)

    def is_written(name: str) -> bool:
        return any(_are_equal(folder / name, image) for image in by_file_name.get(os.path.basename(name), ()))

    for name in filter(is_image, stale):
        if not (folder / name).is_symlink() and not is_written(name):
            cause = "is an earlier conversion's copy of an image that this one lacks, and may be the only one left."
            raise InputError(cause, "exists", place=folder / name, remedy=REMEDY)
    accounted_for = {*new, *stale}
    for subfolder in {os.path.dirname(name) for name in new if is_image(name)}:
        for name in (os.path.join(subfolder, image).replace(os.sep, "/") for image in list_images(folder / subfolder)):
            if name not in accounted_for and is_written(name):
                cause = "is written to another folder, and would stay in this one without its labels."
                raise InputError(cause, "would-mix", place=folder / name, remedy=REMEDY)


def _are_equal(first: Path, second: Path) -> bool:
    return first.is_file() and (first.samefile(second) or filecmp.cmp(first, second, shallow=False))
