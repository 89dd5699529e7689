"""Finds annotations for other images that lie, in another format, in a subfolder of the one that was read."""

import os
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from detbench.base.image_files import folders_below
from detbench.base.image_names import IMAGE_SUFFIXES, image_stem
from detbench.hooks.format import Format
from detbench.hooks.registry import Registry
from detbench.hooks.source import Source
from detbench.read.recognise import LeftOut, claims_of
from detbench.schema.dataset import Dataset
from detbench.schema.notes import Note
from detbench.schema.origin import Origin, ReadOptions


def notes_on_subfolders(dataset: Dataset, source: Source, registry: Registry) -> list[Note]:
    """YOLO labels below a VOC folder, for example. They do not stop the run: they may be of another dataset."""
    if not (source.origin.path and source.folders()) or dataset.images.names is None:
        return []
    if len(dataset.origin.splits) > 1:
        return []  # Other images are to be expected.
    chosen = registry.formats.get(source.origin.format).item
    known_images = set(map(image_stem, dataset.images.names))
    for folder in _unread_folders(source, source.files_read | dataset.origin.files_read):
        origin = Origin(folder, options=ReadOptions(encoding=source.origin.options.encoding))
        claims = [entry.item for entry in claims_of(Source(origin, subfolders=False), registry)[0]]
        rival = max(claims, key=lambda claim: claim.priority, default=chosen)
        if chosen in claims or rival is chosen or (chosen.file_suffix and rival.file_suffix):
            continue  # Two formats with one file an image were compared when the format was settled.
        images = _annotated_images(rival, origin, scored=dataset.score is not None)
        if rival.priority < 0 and not rival.file_suffix and images & known_images:
            continue  # A table that has any of the same images is a by-product.
        if source.image_set is not None:
            images &= set(map(image_stem, source.image_set))
        if others := sorted(images - known_images):
            cause = f"{source.path} is read as {chosen.name}, which leaves out {LeftOut(rival.name, others)}."
            return [Note.of("other-format", len(others), "image", cause, place=str(folder))]
    return []


def _unread_folders(source: Source, files_read: set[str]) -> Iterator[Path]:
    """Subfolders with other files than images, none of which the reader opened."""
    for subfolder in source.folders():
        for folder, names in folders_below(subfolder):
            files = [name for name in names if not name.lower().endswith(IMAGE_SUFFIXES)]
            prefix = os.path.join(folder, "")
            if files and files_read.isdisjoint(prefix + name for name in files):
                yield folder


def _annotated_images(rival: Format, origin: Origin, scored: bool) -> set[str]:
    """No image if the files cannot be read, or are of the other side, such as results below the ground truth."""
    try:
        origin = replace(origin, format_options=rival.options())
        dataset = rival.read(Source(origin, subfolders=False), origin.format_options)
    except Exception:
        return set()
    if dataset.images.names is None or (dataset.score is not None) != scored:
        return set()
    return {image_stem(dataset.images.names[image]) for image in set(dataset.image.tolist())}
