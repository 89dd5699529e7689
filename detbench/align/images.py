"""Gives the ground truth and the detections one catalog of images."""

from dataclasses import replace

import numpy as np

from detbench.base.arrays import Ints
from detbench.base.wording import counted, examples
from detbench.read.image_lookup import join_images
from detbench.schema.catalogs import Images, id_order
from detbench.schema.notes import Note
from detbench.schema.plan import Plan


def share_images(truth: Plan, detections: Plan) -> tuple[Plan, Plan, Ints]:
    """Also returns the position that each image of the detections gets, or -1."""
    images = truth.images
    detected = detections.images
    options = detections.origin.options
    position = join_images(images, detected, str(truth.origin), str(detections.origin), options.image_ids == "names")
    unknown = np.flatnonzero(position < 0)
    if len(unknown):  # Only then are the rows counted.
        unknown = unknown[detections.count_by_image()[unknown] > 0]
    if len(unknown):
        detections = detections.noted(_unknown_images_note(truth, detections, unknown, position))
        if options.unknown_images == "background" and not truth.origin.options.image_set:
            unknown = unknown[id_order([detected.keys[image] for image in unknown.tolist()])]
            position[unknown] = len(images) + np.arange(len(unknown))
            images = images.extended(detected.take(unknown.tolist()))
    images = _completed(images, detected, position, truth.images)
    return truth.changed(images=images), detections.with_images(images, position), position


def _unknown_images_note(truth: Plan, detections: Plan, unknown: Ints, position: Ints) -> Note:
    """Raises an error, unless a setting says what to do with detections on these images."""
    origin = detections.origin
    names = examples(detections.images.keys[image] for image in unknown)
    if position.max() < 0:
        raise origin.error(
            f"read as {origin.format or 'arrays'}, it has no image in common with {truth.origin}: it has {names}, "
            f"against {examples(truth.images.keys)}.",
            f"Check that they are of the same dataset and split{', and {setting}' if origin.has_reader else ''}.",
            "format",
        )
    count = int(detections.count_by_image()[unknown].sum())
    images = counted(len(unknown), "image")
    if truth.origin.options.image_set:
        cause = f"Dropped {{count}} on {images} outside the image set ({names})."
        return Note.of("outside-image-set", count, "detection", cause)
    if origin.options.unknown_images != "error":
        verb = "Dropped" if origin.options.unknown_images == "drop" else "Counted as false positives"
        cause = f"{verb} {{count}} on {images} that the ground truth lacks ({names})."
        return Note.of("unknown-images", count, "detection", cause)

    if len(truth.origin.splits) > 1:  # As background, the images of other splits would give a wrong score.
        remedy = f"Set {origin.setting('unknown_images', 'drop')} to score the split {truth.origin.split} alone."
    elif origin.has_reader:
        remedy = (
            f"Set {origin.setting('unknown_images', 'background')} if they hold no objects, or `drop` to skip them."
        )
    else:
        remedy = "Remove those rows or, if the images hold no objects, list them in the ground truth's `all_images`."
    cause = f"{truth.origin} lacks this image. There are {counted(count, 'detection')} on {images} like it ({names})."
    place, _ = detections.first(images=position < 0)
    raise origin.error(cause, remedy, "unknown_images", code="unknown-images", place=place)


def _completed(images: Images, detected: Images, position: Ints, truth_images: Images) -> Images:
    """Takes from the detections' images the sizes, files and attributes that the ground truth lacks."""
    joined = np.flatnonzero(position >= 0)
    if detected.sizes is not None:
        detected_sizes = np.full((len(images), 2), np.nan)
        detected_sizes[position[joined]] = detected.sizes[joined]
        images = replace(images, sizes=np.where(np.isnan(images.known_sizes()), detected_sizes, images.known_sizes()))
    if detected.files is not None:
        files = list(images.files or [None] * len(images))
        for image in joined.tolist():
            files[position[image]] = files[position[image]] or detected.files[image]
        images = replace(images, files=files)
    for name, values in detected.attributes.items():
        if name not in truth_images.attributes:
            column = np.full(len(images), None)
            column[position[joined]] = values[joined]
            images = replace(images, attributes={**images.attributes, name: column})
    return images
