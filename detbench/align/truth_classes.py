"""Gives the detections' class numbers the meaning that they have in the ground truth."""

from detbench.base.errors import InputError
from detbench.read.class_options import with_class_options
from detbench.read.result_numbering import COCO_IDS, counted_from_zero, has_coco_ids, is_bare_results
from detbench.schema.origin import FROM_TRUTH
from detbench.schema.plan import Plan


def with_truth_classes(detections: Plan, truth: Plan) -> Plan:
    """Settles the class numbers that only the ground truth can explain.

    Under `classes: ground-truth`, the number n stands for its n-th class. Bare results count a YOLO dataset's classes.
    """
    if truth.origin.options.classes == FROM_TRUTH:
        cause = f"{truth.origin.setting('classes', FROM_TRUTH)} is for detections."
        setting = truth.origin.config_key("classes")
        raise InputError(cause, code="bad-setting", remedy="Give the names instead.", setting=setting)
    origin = detections.origin
    if origin.options.classes != FROM_TRUTH:
        return _as_class_indices(detections, truth)
    if truth.classes.ids is None or (truth.classes.positional and truth.classes.names is None):
        cause = f"has no class order of its own, so {origin.setting('classes', FROM_TRUTH)} would be a guess."
        remedy = "Give the model's class names instead: a list, a names file or a data.yaml."
        raise origin.error(cause, remedy, "classes", code="no-class-names", place=truth.origin)
    names = [str(truth.classes.keys[position]) for position in truth.classes.positions_by_id().values()]
    return with_class_options(detections, dict(enumerate(names)))


def _as_class_indices(detections: Plan, truth: Plan) -> Plan:
    if not (truth.classes.positional and truth.classes.ids and is_bare_results(detections)):
        return detections
    if detections.origin.options.rename:
        return detections
    position_of = truth.classes.positions_by_id()
    object_counts = truth.count_by_class()
    with_objects = {index for index, position in position_of.items() if object_counts[position]}
    class_count = max(map(int, position_of)) + 1
    if truth.classes.names is None and class_count < len(COCO_IDS) and has_coco_ids(detections):
        class_count = len(COCO_IDS)  # Labels without names show only the classes that occur.
    return counted_from_zero(detections, class_count, with_objects)
