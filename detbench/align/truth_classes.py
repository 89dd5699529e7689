"""Gives the detections' class numbers the meaning that they have in the ground truth."""

from detbench.base.errors import InputError
from detbench.read.class_options import _as_indices_of, apply_class_options
from detbench.schema.dataset import Dataset
from detbench.schema.origin import FROM_TRUTH


def with_truth_classes(detections: Dataset, truth: Dataset) -> Dataset:
    """Settles the class numbers that only the ground truth can explain.

    Under `classes: ground-truth`, the number n stands for its n-th class. Bare results count a YOLO dataset's classes.
    """
    if truth.origin.options.classes == FROM_TRUTH:
        raise InputError(
            f"{truth.origin.setting('classes', FROM_TRUTH)} is for detections. Give the names instead.",
            code="bad-setting",
        )
    if detections.origin.options.classes != FROM_TRUTH:
        return _as_indices_of(detections, truth)
    if truth.classes.ids is None or (truth.classes.positional and truth.classes.names is None):
        raise InputError(
            f"{truth.origin}: has no class order of its own, so {detections.origin.setting('classes', FROM_TRUTH)} "
            "would be a guess. Give the model's class names instead: a list, a names file or a data.yaml.",
            code="no-class-names",
        )
    in_id_order = truth.classes.positions_by_id().values()
    return apply_class_options(detections, {at: str(truth.classes.keys[own]) for at, own in enumerate(in_id_order)})
