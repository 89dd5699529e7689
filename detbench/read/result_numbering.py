"""Works out how the bare `category_id` of COCO results counts a list of classes.

Ultralytics' `predictions.json` counted from 0 at first. Later releases count from 1, and later ones again add
`file_name`. For the COCO dataset itself, all write COCO's own ids.
"""

from collections.abc import Collection
from dataclasses import replace

import msgspec

from detbench.base.errors import InputError
from detbench.base.wording import examples
from detbench.schema.catalogs import plain_keys
from detbench.schema.notes import Note
from detbench.schema.plan import Plan

COCO_IDS = [number for number in range(1, 91) if number not in (12, 26, 29, 30, 45, 66, 68, 69, 71, 83)]


def is_bare_results(plan: Plan) -> bool:
    """Whether these are COCO results whose class numbers no setting has explained."""
    options = plan.origin.options
    if plan.origin.format != "coco" or not plan.has_scores or plan.classes.names is not None:
        return False
    return options.first_class is None and set(map(type, plain_keys(plan.classes.keys))) == {int}


def has_coco_ids(results: Plan) -> bool:
    """Whether all class numbers are ids of COCO's, and some too high to count its 80 classes."""
    numbers = set(map(int, results.classes.keys))
    return numbers <= set(COCO_IDS) and max(numbers) > len(COCO_IDS)


def counted_from_zero(results: Plan, class_count: int, with_objects: Collection[object] = ()) -> Plan:
    """With class numbers that are indices into `class_count` classes, of which some are known to have objects."""
    numbers = [int(key) for key in results.classes.keys]
    if min(numbers) < 1:
        return results
    from_one = [number - 1 for number in numbers]
    by_coco_id = None
    if class_count == len(COCO_IDS) and set(numbers) <= set(COCO_IDS):
        by_coco_id = [COCO_IDS.index(number) for number in numbers]

    detection_counts = results.count_by_class()

    def on_classes_with_objects(indices: list[int]) -> int:
        """How many detections would be of a class that has objects."""
        return int(detection_counts[[index in with_objects for index in indices]].sum())

    if results.images.names is None and max(numbers) < class_count:  # An early release could have written this.
        if on_classes_with_objects(numbers) < on_classes_with_objects(from_one) == len(results):
            raise _undecided(results)
        return results
    if by_coco_id and (
        max(numbers) > class_count or on_classes_with_objects(by_coco_id) > on_classes_with_objects(from_one)
    ):
        return _renumbered(results, by_coco_id, "as COCO's ids, 1 to 90, for its 80 classes")
    if results.images.names is None and max(numbers) > class_count:
        return results
    # Later advice about `first_class` starts from this value.
    options = msgspec.structs.replace(results.origin.options, first_class=1)
    return _renumbered(results.changed(origin=replace(results.origin, options=options)), from_one, "counted from 1")


def _renumbered(results: Plan, indices: list[int], how: str) -> Plan:
    origin = results.origin
    note = Note.of(
        "class-numbering",
        len(indices),
        "class",
        f"The class numbers of {origin} are read {how}, as Ultralytics writes them.",
        remedy=f"{origin.setting('first_class')} overrides this.",
        setting=origin.config_key("first_class"),
    )
    return results.changed(classes=replace(results.classes, ids=indices)).noted(note)


def _undecided(results: Plan) -> InputError:
    return results.origin.error(
        f"its class numbers ({examples(results.classes.keys)}) could count from 0 or from 1, and only from 1 "
        "do all those classes have objects.",
        "Set {setting} if the first class is 1, as in the predictions.json of recent Ultralytics releases, "
        f"or else {results.origin.setting('first_class', 0)}.",
        "first_class",
        1,
        code="misread-class-numbers",
    )
