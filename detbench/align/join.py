"""Plans the join of ground truth and detections. It is applied in two steps, between which the checks look."""

from dataclasses import dataclass, replace

import numpy as np

from detbench.align.classes import join_classes, rename_value
from detbench.align.images import share_images
from detbench.align.truth_classes import with_truth_classes
from detbench.base.arrays import Ints
from detbench.base.errors import default_code
from detbench.base.image_names import path_key
from detbench.base.wording import counted, examples, nearest, quoted
from detbench.read.class_options import with_accents_merged
from detbench.read.image_options import rows_in_image_set, waits_for_truth
from detbench.read.image_sizes import with_header_sizes
from detbench.schema.catalogs import Classes, Images, Key, id_order
from detbench.schema.dataset import Dataset
from detbench.schema.notes import Note
from detbench.schema.pair import Pair
from detbench.schema.plan import Plan


@dataclass(frozen=True, eq=False)
class PairPlan:
    """The second step: datasets that share images get the same classes and units."""

    classes: Classes
    class_map: Ints
    """For each class of the detections, its position in `classes`, or -1 if its rows are dropped."""
    normalized: bool
    notes: tuple[Note, ...]

    @default_code("mismatch")
    def apply(self, truth: Dataset, detections: Dataset, fit: float | None = None) -> Pair:
        truth = replace(truth.in_units(self.normalized), classes=self.classes)
        detections = detections.in_units(self.normalized).reindexed("label", self.class_map, classes=self.classes)
        # Read-only, so that one metric cannot spoil the columns for the next, or for the caller.
        return Pair(truth.read_only(), detections.noted(*self.notes).read_only(), self.classes.distinct_names(), fit)


@dataclass(frozen=True, eq=False)
class Join:
    """`truth` and `detections` are the first step: each side gets the same images, and keeps its classes and units."""

    truth: Plan
    detections: Plan
    pair: PairPlan
    detected_images: Images
    """The images that the detections came with."""
    image_position: Ints
    """For each of those, its position among the shared images, or -1."""
    class_position: Ints
    """For each class of the detections, its position in the ground truth, or -1."""

    def require_common_class(self) -> None:
        known = self.truth.classes
        if not len(known) or self.class_position.max(initial=-1) >= 0 or not len(self.detections):
            return
        origin = self.detections.origin
        detected = self.detections.classes
        cause = (
            f"has no class in common with {self.truth.origin}: it has {examples(detected.keys)}, "
            f"against {examples(known.keys)}."
        )
        if origin.has_reader and detected.names and known.names and len(detected) == len(known) == 1:
            rename = rename_value(origin, {detected.names[0]: known.names[0]})
            raise origin.error(cause, "If those are the same class, set {setting}.", "rename", rename, code="mismatch")
        remedy = f"Check {{setting}}, {origin.setting('first_class')} and {origin.setting('rename')}."
        raise origin.error(cause, remedy, "classes", code="mismatch")


@default_code("mismatch")
def plan_join(truth: Plan, detections: Plan) -> Join:
    truth = with_accents_merged(truth)  # Reading does so for files, but not for arrays.
    detections = with_truth_classes(with_accents_merged(detections), truth)
    truth = _in_canonical_order(truth)

    detected_images = detections.images
    image_set_is_pending = waits_for_truth(detections.catalogs)
    truth, detections, image_position = share_images(truth, detections)
    if image_set_is_pending:
        detections = rows_in_image_set(detections)

    class_join = join_classes(truth, detections)
    classes, class_map, unknown_notes = _shared_classes(truth, detections, class_join.position)

    if truth.catalogs.boxes.normalized or detections.catalogs.boxes.normalized:
        images = with_header_sizes(truth.images)
        truth = truth.changed(images=images)
        detections = detections.changed(images=images)
    pair = PairPlan(classes, class_map, _stays_normalized(truth, detections), (*class_join.notes, *unknown_notes))
    return Join(truth, detections, pair, detected_images, image_position, class_join.position)


def _in_canonical_order(truth: Plan) -> Plan:
    """Sorts images and classes by id, or by name: ties and the order of sums depend on it."""
    images = truth.images
    order = id_order(images.ids if images.ids is not None else [path_key(str(name)) for name in images.keys])
    truth = truth.keeping_images(np.array(order, dtype=np.int64))

    classes = truth.classes
    order = id_order(classes.ids if classes.ids is not None else classes.keys)
    new_position = np.argsort(np.array(order, dtype=np.int64))
    merged_ids = {key: int(new_position[position]) for key, position in classes.merged_ids.items()}
    return truth.with_classes(replace(classes.take(order), merged_ids=merged_ids), new_position)


def _stays_normalized(truth: Plan, detections: Plan) -> bool:
    """Boxes are scored in pixels where the known image sizes allow it, and else as fractions."""

    def can_convert(normalized: bool) -> bool:
        sides = [side for side in (truth, detections) if side.catalogs.boxes.normalized != normalized]
        return not any(map(_has_rows_on_unsized_images, sides))

    return not can_convert(normalized=False) and can_convert(normalized=True)


def _has_rows_on_unsized_images(side: Plan) -> bool:
    unsized = np.isnan(side.images.known_sizes()[:, 0])
    return bool(unsized.any() and side.count_by_image()[unsized].any())


def _shared_classes(truth: Plan, detections: Plan, position: Ints) -> tuple[Classes, Ints, list[Note]]:
    """The ground truth's classes and then those that only the detections have, and where each detected class goes."""
    classes = truth.classes
    if position.min(initial=0) >= 0:
        return classes, position, []
    detection_counts = detections.count_by_class()
    unknown = np.flatnonzero((position < 0) & (detection_counts > 0))
    if not len(unknown):
        return classes, position, []
    keys = [detections.classes.keys[label] for label in unknown.tolist()]
    notes = [_unknown_classes_note(keys, int(detection_counts[unknown].sum()), classes)]
    # An id outside a declared list of classes means nothing, and pycocotools drops it too. Under
    # verified labels it may be an ancestor, which a hierarchy gives objects.
    if detections.classes.names is None and classes.names and "present" not in truth.catalogs.tags:
        return classes, position, notes
    class_map = position.copy()
    class_map[unknown] = len(classes) + np.arange(len(keys))
    ids = None if classes.ids is None else [*classes.ids, *keys]
    classes = replace(classes, ids=ids, names=classes.names and [*classes.names, *map(str, keys)])
    return classes if len(classes) else Classes(ids=keys), class_map, notes


def _unknown_classes_note(keys: list[Key], detection_count: int, known: Classes) -> Note:
    described = []
    for key in keys[:3]:
        guess = isinstance(key, str) and nearest(key, known.names or (), cutoff=0.7)
        described.append(quoted(key) + (f" (near {quoted(guess)})" if guess else ""))
    cause = (
        f"The ground truth lacks {{count}}, with {counted(detection_count, 'detection')}: "
        f"{', '.join(described)}{', ...' if len(keys) > 3 else ''}. A class without objects has no AP."
    )
    return Note.of("unknown-classes", len(keys), "detected class", cause)
