"""Runs a reader, then applies the options that are common to all formats."""

from dataclasses import replace

import numpy as np

from detbench.base.errors import ArrayError, InputError, default_code
from detbench.base.image_files import list_images
from detbench.base.wording import examples
from detbench.hooks.registry import Registry
from detbench.hooks.source import Progress, Source
from detbench.read.announcing import announce
from detbench.read.class_names import read_class_names
from detbench.read.class_options import apply_class_options
from detbench.read.image_lookup import join_images
from detbench.read.image_set import waits_for_truth, within_image_set
from detbench.read.recognise import left_out_notes
from detbench.read.row_options import with_row_options
from detbench.read.unfinished import require_files_finished, require_finished
from detbench.schema.catalogs import Images
from detbench.schema.dataset import Dataset
from detbench.schema.origin import FROM_TRUTH, Origin


@default_code("bad-file")
def read_dataset(origin: Origin, registry: Registry, progress: Progress | None = None) -> Dataset:
    entry = registry.formats.get(origin.format)
    source, options = Source(origin, progress), origin.options
    classes = options.classes
    require_finished([source.path])
    with entry.attribute_errors(f"reading {origin}"):
        try:
            dataset = entry.item.read(source, origin.format_options)
        except InputError as error:
            # `from_arrays` knows the row at fault, but not the file.
            if str(error).startswith(("row ", "`")) and not isinstance(error, ArrayError):
                raise InputError(f"{origin}, {error}") from error
            raise
        if not isinstance(dataset, Dataset):
            raise ArrayError(f"it returned {type(dataset).__name__}, not a Dataset")
        origin = replace(origin, split=source.split, splits=source.splits)
        dataset = replace(dataset, origin=origin, unread={**source.unread, **dataset.unread})
        dataset.validate()
        if classes is None and entry.item.find_classes:
            classes = entry.item.find_classes(source, origin.format_options)

    if options.split is not None and source.split is None and not hasattr(origin.format_options, "split"):
        raise InputError(f"{origin}: has no splits. Remove {origin.setting('split')}.", code="bad-setting")
    dataset = _with_box_options(dataset).noted(*left_out_notes(origin, registry))
    if classes != FROM_TRUTH:  # That one waits for the ground truth.
        dataset = apply_class_options(dataset, None if classes is None else read_class_names(classes, source))
    if options.images:
        dataset = _with_image_folder(dataset)
    listed = tuple(source.image_set or ())
    dataset = replace(dataset, origin=replace(origin, listed_images=listed, files_read=frozenset(source.files_read)))
    if listed and not waits_for_truth(dataset):
        dataset = within_image_set(dataset)
    require_files_finished(dataset)
    announce(progress, dataset)
    return with_row_options(dataset)


def _with_box_options(dataset: Dataset) -> Dataset:
    options, boxes = dataset.origin.options, dataset.boxes
    normalized = boxes.normalized if options.normalized is None else options.normalized
    area = dataset.area
    if normalized and area is not None and not (area > 1).any():
        area = None  # Stored areas are fractions too, and so say nothing about size.
    boxes = replace(boxes, format=options.box_format or boxes.format, normalized=normalized)
    return replace(dataset, boxes=boxes, area=area)


def _with_image_folder(dataset: Dataset) -> Dataset:
    """Attaches image files. Where the format leaves out images without boxes, the folder's others join it."""
    origin, images = dataset.origin, dataset.images
    folder = origin.options.images
    assert folder is not None
    names = list_images(folder)
    if not names:
        raise InputError(f"{folder}: is not a folder with images in it. Check {origin.setting('images')}.")
    in_folder = Images(names=names, files=[folder / name for name in names])
    found = join_images(in_folder, images, str(folder), str(origin)).position
    if len(images) and found.max() < 0:
        raise InputError(
            f"{folder}: its images ({examples(names)}) are not those of {origin} ({examples(images.keys)}). "
            f"Check {origin.setting('images')}."
        )
    # The files know best: annotations often keep the size from before a resize.
    sizes = np.where((found < 0)[:, None], images.known_sizes(), np.nan)
    images = replace(images, sizes=sizes, files=[None if at < 0 else folder / names[at] for at in found])
    if not images.complete and origin.role != "detections":
        images = images.extended(in_folder.take(np.setdiff1d(np.arange(len(names)), found).tolist()))
    return replace(dataset, images=images)
