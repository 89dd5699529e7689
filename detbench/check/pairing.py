"""Makes one aligned pair of two datasets."""

from collections import Counter
from dataclasses import replace

import numpy as np

from detbench.align.classes import ClassJoin, join_classes
from detbench.align.truth_classes import with_truth_classes
from detbench.base.arrays import Ints
from detbench.base.errors import InputError, default_code
from detbench.base.image_names import path_key
from detbench.base.wording import counted, examples, nearest, quoted
from detbench.check.misread import check_reading
from detbench.check.misread.crowds import crowd_notes
from detbench.check.misread.splits import POOR_FIT, check_split
from detbench.check.missed_images import missed_image_notes
from detbench.check.roles import check_roles, check_sizes, note_doubtful_sizes
from detbench.read.image_lookup import join_images
from detbench.read.image_set import rows_in_image_set, waits_for_truth
from detbench.read.image_sizes import with_header_sizes
from detbench.schema.catalogs import Classes, Images, id_order
from detbench.schema.dataset import Dataset
from detbench.schema.notes import Note
from detbench.schema.pair import Pair


@default_code("mismatch")
def align(
    truth: Dataset, detections: Dataset, checks: bool = True, require_common_class: bool = True, misread: bool = False
) -> tuple[Pair, list[Note]]:
    """Input that is known to be `misread` is taken as it is, objects that are inside out too."""
    truth = replace(truth, origin=replace(truth.origin, role="ground_truth"))
    detections = replace(detections, origin=replace(detections.origin, role="detections"))
    check_roles(truth, detections)
    checks = checks and not misread
    try:
        pair, notes = _joined(truth, detections, checks, require_common_class, misread)
    except InputError:
        if checks:  # Detections of another split fail in many ways, and the advice for each would mislead.
            check_split(truth, detections)
        raise
    if pair.fit is not None and pair.fit < POOR_FIT:
        check_split(truth, detections)
    return pair, notes


def _joined(
    truth: Dataset, detections: Dataset, checks: bool, require_common_class: bool, misread: bool
) -> tuple[Pair, list[Note]]:
    detections = with_truth_classes(detections, truth)
    truth = _in_canonical_order(truth)

    own_images, waiting = detections.images, waits_for_truth(detections)
    truth, detections, image_position = _share_images(truth, detections)
    if waiting:
        detections = rows_in_image_set(detections)
    class_join = join_classes(truth, detections)
    if truth.boxes.normalized or detections.boxes.normalized:
        images = with_header_sizes(truth.images)
        truth, detections = replace(truth, images=images), replace(detections, images=images)
    fit = check_reading(truth, detections, class_join.position, own_images, image_position) if checks else None
    detections = detections if misread else check_sizes(truth, detections)
    truth = note_doubtful_sizes(truth, detections).noted(*crowd_notes(truth))
    truth, detections = _share_units(truth, detections)
    if require_common_class:
        _require_common_class(truth, detections, class_join)
    truth, detections = _share_classes(truth, detections, class_join)

    # Read-only, so that one metric cannot spoil the columns for the next, or for the caller.
    pair = Pair(truth.read_only(), detections.read_only(), _distinct_names(truth.classes), fit)
    return pair, [*truth.notes, *detections.notes, *missed_image_notes(pair)]


def _in_canonical_order(truth: Dataset) -> Dataset:
    """Sorts images and classes by id, or by name: ties and the order of sums depend on it."""
    images, classes = truth.images, truth.classes
    order = id_order(images.ids if images.ids is not None else [path_key(str(name)) for name in images.keys])
    truth = truth.reindexed("image", _inverse(order), images=images.take(order))
    order = id_order(classes.ids if classes.ids is not None else classes.keys)
    new_position = _inverse(order)
    classes = Classes(
        classes.ids and [classes.ids[at] for at in order],
        classes.names and [classes.names[at] for at in order],
        classes.positional,
        {key: int(new_position[at]) for key, at in classes.merged_ids.items()},
    )
    return truth.reindexed("label", new_position, classes=classes)


def _inverse(order: list[int]) -> Ints:
    return np.argsort(np.array(order, dtype=np.int64))


def _share_images(truth: Dataset, detections: Dataset) -> tuple[Dataset, Dataset, Ints]:
    """Also returns where each of the detections' own images went."""
    origin, images, theirs = detections.origin, truth.images, detections.images
    by_name = origin.options.image_ids == "names"
    position = join_images(images, theirs, str(truth.origin), str(origin), by_name).position.copy()
    if position.min(initial=0) < 0:
        per_image = np.bincount(detections.image, minlength=len(theirs))
        strangers = np.flatnonzero((position < 0) & (per_image > 0))
        if len(strangers):
            outcome, note = _unknown_images(truth, detections, strangers, int(per_image[strangers].sum()), position)
            detections = detections.noted(note)
            if outcome == "background":
                strangers = strangers[id_order([theirs.keys[at] for at in strangers.tolist()])]
                position[strangers] = len(images) + np.arange(len(strangers))
                images = images.extended(theirs.take(strangers.tolist()))
    images = _with_their_sizes(images, theirs, position)
    return replace(truth, images=images), detections.reindexed("image", position, images=images), position


def _unknown_images(
    truth: Dataset, detections: Dataset, strangers: Ints, rows: int, position: Ints
) -> tuple[str, Note]:
    origin = detections.origin
    names = examples(detections.images.keys[at] for at in strangers)
    if position.max() < 0:
        raise InputError(
            f"{origin} (read as {origin.format or 'arrays'}) has no image in common with {truth.origin}: it has "
            f"{names}, against {examples(truth.images.keys)}. Check that they are of the same dataset and split"
            + (f", and {origin.setting('format')}." if origin.path else ".")
        )
    what = f"{counted(rows, 'detection')} on {counted(len(strangers), 'image')}"
    if truth.origin.options.image_set:
        return "drop", Note("outside-image-set", rows, f"Dropped {what} outside the image set ({names}).")
    outcome = origin.options.unknown_images
    if outcome == "error":
        remedy = (
            f"Set {origin.setting('unknown_images', 'background')} if they hold no objects, or `drop` to skip them."
            if origin.path
            else "Remove those rows or, if the images hold no objects, list them in the ground truth's `all_images`."
        )
        if len(truth.origin.splits) > 1:  # As background, the images of other splits would give a wrong score.
            remedy = f"Set {origin.setting('unknown_images', 'drop')} to score the split {truth.origin.split} alone."
        first = detections.place(int(np.argmax(position[detections.image] < 0)))
        raise InputError(
            f"{first}: {truth.origin} lacks this image. There are {what} like it ({names}). {remedy}",
            code="unknown-images",
        )
    verb = "Dropped" if outcome == "drop" else "Counted as false positives"
    return outcome, Note("unknown-images", rows, f"{verb} {what} that the ground truth lacks ({names}).")


def _with_their_sizes(images: Images, theirs: Images, position: Ints) -> Images:
    """Takes from the detections the sizes and image files that the ground truth lacks."""
    joined = np.flatnonzero(position >= 0)
    if theirs.sizes is not None:
        offered = np.full((len(images), 2), np.nan)
        offered[position[joined]] = theirs.sizes[joined]
        images = replace(images, sizes=np.where(np.isnan(images.known_sizes()), offered, images.known_sizes()))
    if theirs.files is not None:
        files = list(images.files or [None] * len(images))
        for at in joined.tolist():
            files[position[at]] = files[position[at]] or theirs.files[at]
        images = replace(images, files=files)
    return images


def _share_units(truth: Dataset, detections: Dataset) -> tuple[Dataset, Dataset]:
    """Pixels where the known image sizes allow it, and else fractions."""
    sides = (truth, detections)
    unsized = np.isnan(truth.images.known_sizes()[:, 0])

    def reachable(normalized: bool) -> bool:
        return not any(side.boxes.normalized != normalized and unsized[side.image].any() for side in sides)

    normalized = not reachable(normalized=False) and reachable(normalized=True)
    return truth.in_units(normalized), detections.in_units(normalized)


def _require_common_class(truth: Dataset, detections: Dataset, join: ClassJoin) -> None:
    if len(detections) and len(truth.classes) and join.position.max() < 0:
        origin = detections.origin
        raise InputError(
            f"{origin} has no class in common with {truth.origin}: it has {examples(detections.classes.keys)}, "
            f"against {examples(truth.classes.keys)}. Check {origin.setting('classes')}, "
            f"{origin.setting('first_class')} and {origin.setting('rename')}."
        )


def _share_classes(truth: Dataset, detections: Dataset, join: ClassJoin) -> tuple[Dataset, Dataset]:
    classes, theirs, position = truth.classes, detections.classes, join.position.copy()
    detections = detections.noted(*join.notes)
    if position.min(initial=0) < 0:
        per_class = np.bincount(detections.label, minlength=len(theirs))
        strangers = np.flatnonzero((position < 0) & (per_class > 0))
        keys = [theirs.keys[at] for at in strangers.tolist()]
        # An id outside a declared list of classes means nothing, and pycocotools drops it too. Under
        # verified labels it may be an ancestor, which a hierarchy gives objects.
        meaningless = theirs.names is None and bool(classes.names) and "present" not in truth.tags
        if keys:
            detections = detections.noted(_unknown_classes(keys, int(per_class[strangers].sum()), classes))
        if keys and not meaningless:
            position[strangers] = len(classes) + np.arange(len(keys))
            ids = None if classes.ids is None else [*classes.ids, *keys]
            classes = replace(classes, ids=ids, names=classes.names and [*classes.names, *map(str, keys)])
            classes = classes if len(classes) else Classes(ids=keys)
    return replace(truth, classes=classes), detections.reindexed("label", position, classes=classes)


def _unknown_classes(keys: list[int | str], rows: int, known: Classes) -> Note:
    described = []
    for key in keys[:3]:
        guess = isinstance(key, str) and nearest(key, known.names or (), cutoff=0.7)
        described.append(quoted(key) + (f" (near {quoted(guess)})" if guess else ""))
    message = (
        f"The ground truth lacks {counted(len(keys), 'detected class')}, with {counted(rows, 'detection')}: "
        f"{', '.join(described)}{', ...' if len(keys) > 3 else ''}. A class without objects has no AP."
    )
    return Note("unknown-classes", len(keys), message)


def _distinct_names(classes: Classes) -> tuple[str, ...]:
    names = list(map(str, classes.keys))
    uses = Counter(names)
    ids = classes.ids or range(len(names))
    return tuple(name if uses[name] == 1 else f"{name} ({key})" for name, key in zip(names, ids, strict=True))
