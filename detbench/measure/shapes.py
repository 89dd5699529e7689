"""Makes a pair's masks, keypoints or rotated boxes ready to be compared."""

from dataclasses import replace
from typing import cast

import numpy as np

from detbench.base.arrays import Flags, Floats
from detbench.base.errors import InputError, rows_placed
from detbench.base.wording import counted, examples
from detbench.geometry.keypoints import BODY_SHARE, NAMED_SIGMAS
from detbench.read.image_sizes import with_header_sizes
from detbench.schema.dataset import Dataset
from detbench.schema.geometries import IN_WORDS, SHAPE_OF, Geometry
from detbench.schema.notes import Note
from detbench.schema.pair import Pair
from detbench.schema.shapes import Shapes
from detbench.schema.shapes.keypoints import Keypoints
from detbench.schema.shapes.masks import Masks
from detbench.schema.shapes.rotated import RotatedBoxes


def with_every_shape(pair: Pair, geometry: Geometry) -> Pair:
    shape = SHAPE_OF[geometry.geometry or "box"]
    sides = [replace(side, notes=()) for side in (pair.truth, pair.detections)]
    point_count = shared_point_count(*sides) if shape == "keypoints" else 0
    (truth, without_shape), (detections, _) = (_completed(side, shape, point_count) for side in sides)
    ignored = without_shape
    if shape == "mask":
        truth, detections = _with_sized_masks(truth, detections)
    if shape == "keypoints":
        truth, ignored = _with_oks_scale(truth, ignored, geometry)
    elif not pair.normalized or shape == "mask":
        truth = _with_areas(truth, shape)
    notes = (*truth.notes, *detections.notes)
    return replace(
        pair, truth=truth, detections=detections, ignored=ignored, without_shape=without_shape, geometry_notes=notes
    )


def _completed(dataset: Dataset, shape: str, point_count: int) -> tuple[Dataset, Flags]:
    """With the shape in every row, as `missing_shapes` says. Also flags the rows that are to be ignored."""
    origin = dataset.origin
    shapes = dataset.shapes.get(shape)
    missing = np.ones(len(dataset), dtype=np.bool_) if shapes is None else shapes.missing()
    if shapes is not None and len(dataset) and not missing.any():
        return dataset, missing
    is_truth = origin.role == "ground_truth"
    rule = origin.options.missing_shapes
    noun = "object" if is_truth else "detection"
    if missing.any() and (rule == "error" or (rule == "box" and shape == "keypoints")):
        raise _missing_shapes_error(dataset, missing, shape, noun)

    rows = np.flatnonzero(missing)
    from_boxes = _from_boxes(dataset.take(rows), shape, point_count)
    if shapes is not None and len(rows) < len(dataset):
        source = np.arange(len(dataset))
        source[rows] = len(dataset) + np.arange(len(rows))
        from_boxes = shapes.concat([from_boxes]).take(source)
    dataset = replace(dataset, shapes={**dataset.shapes, shape: from_boxes})
    if not len(rows):
        return dataset, missing
    rule = "drop" if rule == "ignore" and not is_truth else rule  # A detection that counts neither way is as none.
    verb = {"box": "Took the box for the shape of", "drop": "Dropped", "ignore": "Ignored"}[rule]
    cause = f"{verb} {{count}} without {IN_WORDS[shape]}."
    dataset = dataset.noted(Note.of("shapes-missing", len(rows), noun, cause, place=dataset.place(int(rows[0]))))
    if rule == "drop":
        return dataset.take(np.flatnonzero(~missing)), np.zeros(len(dataset) - len(rows), dtype=np.bool_)
    return dataset, missing & (rule == "ignore")


def _missing_shapes_error(dataset: Dataset, missing: Flags, shape: str, noun: str) -> InputError:
    origin = dataset.origin
    cause = f"there are no {IN_WORDS[shape]} for {missing.sum():,} of the {counted(len(dataset), noun)}."
    as_boxes = "" if shape == "keypoints" else "`box` to take their boxes instead, "
    remedy = f"Set {{setting}} to {as_boxes}`drop` to leave them out, or `ignore` to count them neither way."
    if missing.all():
        remedy = "Check the path and `geometry`." + (
            " To take the boxes instead, set {setting} to `box`." if as_boxes else ""
        )
    if not origin.has_reader:
        remedy = "Give every row its shape."
    return origin.error(
        cause, remedy, "missing_shapes", code="missing-shapes", place=dataset.place(int(missing.argmax()))
    )


def _from_boxes(dataset: Dataset, shape: str, point_count: int) -> Shapes:
    if shape == "keypoints":  # OKS compares with the box where no point is labelled.
        return Keypoints(np.zeros((len(dataset), point_count, 3)), dataset.boxes.normalized)
    return Masks.of_boxes(dataset.boxes) if shape == "mask" else RotatedBoxes.of_boxes(dataset.boxes)


def shared_point_count(truth: Dataset, detections: Dataset) -> int:
    """The number of keypoints, on which the two sides must agree."""
    columns = [cast(Keypoints, side.shapes["keypoints"]) for side in (truth, detections) if "keypoints" in side.shapes]
    counts = [column.values.shape[1] for column in columns if not column.missing().all()]
    if len(set(counts)) > 1:
        cause = (
            f"the detections have {counted(counts[1], 'keypoint')} each, but those of {truth.origin} have {counts[0]}."
        )
        remedy = "Give the detections the ground truth's points, in its order, with three numbers each."
        raise InputError(cause, "keypoint-count", place=detections.place(0), remedy=remedy)
    widths = [column.values.shape[1] for column in columns]  # A cluster may ask without rows.
    return next(filter(None, [*counts, *widths]), 17)


def _with_sized_masks(truth: Dataset, detections: Dataset) -> tuple[Dataset, Dataset]:
    """An image's size is the one that is stated, or else its file's, or else that of an RLE on it."""
    sizes = with_header_sizes(truth.images).known_sizes().copy()
    for side in (truth, detections):
        masks = cast(Masks, side.shapes["mask"])
        rows = np.flatnonzero(masks.is_rle & np.isnan(sizes[side.image, 0]))[::-1]
        sizes[side.image[rows]] = masks.size[rows]  # Of several, the first stays.

    def sized(side: Dataset) -> Dataset:
        _require_sizes(side, sizes, truth)
        with rows_placed(side.place):
            masks = cast(Masks, side.shapes["mask"]).on_images(sizes[side.image])
        return replace(side, shapes={**side.shapes, "mask": masks})

    return sized(truth), sized(detections)


def _require_sizes(dataset: Dataset, sizes: Floats, truth: Dataset) -> None:
    if len(unsized := np.unique(dataset.image[np.isnan(sizes[dataset.image, 0])])):
        names = examples(dataset.images.keys[image] for image in unsized.tolist())
        count = counted(len(unsized), "image")
        cause = f"polygons are drawn at their image's size, and there is none for {count} ({names})."
        remedy = "Set {setting} to the folder of images." if truth.origin.has_reader else "Pass `image_sizes`."
        raise truth.origin.error(cause, remedy, "images", code="mismatch")


def _with_areas(truth: Dataset, shape: str) -> Dataset:
    """An object without a stored area has that of its shape, unless the user has asked for its box's."""
    if truth.origin.options.area == "box":
        return truth
    area = np.full(len(truth), np.nan) if truth.area is None else truth.area.copy()
    rows = np.flatnonzero(np.isnan(area))
    area[rows] = truth.shapes[shape].take(rows).areas()
    return replace(truth, area=area)


def _with_oks_scale(truth: Dataset, ignored: Flags, geometry: Geometry) -> tuple[Dataset, Flags]:
    """Also flags the objects without a labelled point, which pycocotools ignores."""
    if truth.boxes.normalized:
        cause = "OKS needs pixels, but the keypoints are fractions of images of unknown size."
        remedy = "Set {setting} to the folder of images." if truth.origin.has_reader else "Pass `image_sizes`."
        raise truth.origin.error(cause, remedy, "images", code="mismatch")
    keypoints = replace(cast(Keypoints, truth.shapes["keypoints"]), boxes=truth.boxes)
    area = truth.boxes.areas() * BODY_SHARE
    if geometry.oks_area == "stored":
        stored = np.full(len(truth), np.nan) if truth.area is None else truth.area
        area = np.where(np.isnan(stored), area, stored)
        if count := int(np.isnan(stored).sum()):
            cause = f"{{count}} without a stored area got {BODY_SHARE} of the box's as the scale of OKS."
            truth = truth.noted(Note.of("oks-area-from-box", count, "object", cause))
    # As in pycocotools, a stated count of labelled points is believed.
    stated = np.asarray(truth.extras.get("num_keypoints", np.nan), dtype=np.float64)
    unlabelled = np.where(np.isnan(stated), keypoints.labelled.sum(axis=1), stated) == 0
    return replace(truth, area=area, shapes={**truth.shapes, "keypoints": keypoints}), ignored | unlabelled


def sigmas_for(truth: Dataset, stated: str | float | tuple[float, ...] | None) -> tuple[float, ...]:
    """One for each point, from the option `sigmas`."""
    keypoints = cast(Keypoints, truth.shapes["keypoints"])
    count: int = keypoints.values.shape[1]
    stated = stated or keypoints.sigmas
    if isinstance(stated, float):
        return (stated,) * count
    sigmas = stated if stated and isinstance(stated, tuple) else NAMED_SIGMAS[str(stated or "coco")]
    if len(sigmas) != count:
        which = "the `sigmas` given" if stated else "COCO's sigmas, the default,"
        remedy = f"Set the metric's `sigmas` to a list of {count}, or to one number for all"
        remedy += ", or to `crowdpose`." if count == len(NAMED_SIGMAS["crowdpose"]) else "."
        cause = f"has {counted(count, 'keypoint')} an object, but {which} are for {len(sigmas)}."
        raise InputError(cause, "sigmas-needed", place=truth.origin, remedy=remedy, setting="sigmas")
    return sigmas
