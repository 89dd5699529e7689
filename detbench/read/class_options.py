"""Plans `first_class`, `classes` and `rename`, in that order."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from detbench.base.arrays import Flags
from detbench.base.wording import counted, examples, unknown
from detbench.read.result_numbering import counted_from_zero, is_bare_results
from detbench.schema.catalogs import Classes, Key, composed, look_up, plain_key
from detbench.schema.notes import Note
from detbench.schema.plan import Plan


def with_class_options(plan: Plan, names: Mapping[int, str] | None) -> Plan:
    """`names` is what the `classes` option gives."""
    options = plan.origin.options
    if options.first_class:
        ids = [number - options.first_class for number in _class_numbers(plan, "first_class")]
        shifted = Classes(names=list(map(str, ids))) if plan.classes.ids is None else replace(plan.classes, ids=ids)
        plan = plan.changed(classes=shifted)
    if names is not None:
        if plan.images.names is not None and list(names) == list(range(len(names))) and is_bare_results(plan):
            plan = counted_from_zero(plan, len(names))
        plan = _named(plan, names)
    plan = with_accents_merged(plan)
    return _renamed(plan, options.rename) if options.rename else plan


def with_accents_merged(plan: Plan) -> Plan:
    """Merges classes whose names differ only in how Unicode composes them."""
    spellings = Counter(map(composed, set(plan.classes.names or ())))
    to_merge: dict[Key, Key] = {name: name for name, count in spellings.items() if count > 1}
    return _renamed(plan, to_merge) if to_merge else plan


def _class_numbers(plan: Plan, option: str) -> list[int]:
    """The classes' ids or, failing those, their names, as numbers."""
    keys = [plain_key(key) for key in plan.classes.ids or plan.classes.keys]
    if words := [key for key in keys if not isinstance(key, int)]:
        origin = plan.origin
        cause = f"{origin.setting(option)} is for numeric classes, but these are names ({examples(words)})."
        raise origin.error(cause, f"Remove it, or use {origin.setting('rename')}.", option, code="bad-setting")
    return list(map(int, keys))


def _named(plan: Plan, names: Mapping[int, str]) -> Plan:
    numbers = _class_numbers(plan, "classes")
    new_position = look_up(list(names), numbers)
    require_named(plan, new_position < 0, numbers, len(names))
    return plan.with_classes(Classes(list(names), list(names.values()), plan.classes.positional), new_position)


def require_named(plan: Plan, unnamed: Flags, numbers: list[int], name_count: int) -> None:
    """Stops at the first row of an unnamed class. `unnamed` and `numbers` have one entry for each class."""
    if not unnamed.any() or not plan.count_by_class()[unnamed].any():
        return
    origin = plan.origin
    place, label = plan.first(classes=unnamed)
    as_written = numbers[label] + (origin.options.first_class or 0)
    cause = f"class {as_written} has no name among the {counted(name_count, 'class')}."
    if min(numbers) >= 1 and max(numbers) == name_count and not origin.options.first_class:
        remedy = f"If this file counts classes from 1, set {{setting}}. Otherwise check {origin.setting('classes')}."
        raise origin.error(cause, remedy, "first_class", 1, code="no-class-names", place=place)
    remedy = f"Check {origin.setting('first_class')} and {{setting}}."
    raise origin.error(cause, remedy, "classes", code="no-class-names", place=place)


def _renamed(plan: Plan, rename: Mapping[Key, Key]) -> Plan:
    classes = plan.classes
    new_name = {composed(str(old)): composed(str(new)) for old, new in rename.items()}
    old_names = [composed(str(key)) for key in classes.keys]
    names: list[str] = []
    kept: list[int] = []  # Of classes that merge, the first keeps its id.
    new_position = np.empty(len(classes), dtype=np.int64)
    targets = set(new_name.values())
    for position, old in enumerate(old_names):
        name = new_name.get(old, old)
        if name in targets and name in names:
            new_position[position] = names.index(name)
        else:
            new_position[position] = len(names)
            names.append(name)
            kept.append(position)

    ids = None if classes.ids is None else [classes.ids[position] for position in kept]
    still_bare = classes.names is None and all(isinstance(plain_key(name), int) for name in names)
    if still_bare:
        ids = list(map(plain_key, names))
    old_ids = {key: position for position, key in enumerate(classes.ids or ())} | dict(classes.merged_ids)
    merged_ids = {key: int(new_position[position]) for key, position in old_ids.items() if key not in (ids or ())}
    plan = plan.with_classes(Classes(ids, None if still_bare else names, classes.positional, merged_ids), new_position)
    if unused := [old for old in new_name if old not in old_names]:
        hint = unknown("class", unused[0], old_names)
        cause = f"{plan.origin.setting('rename')} changes nothing for {examples(unused)}: {hint}"
        return plan.noted(
            Note.of("unused-rename", len(unused), "name", cause, setting=plan.origin.config_key("rename"))
        )
    return plan
