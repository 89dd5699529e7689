"""Finds the format of an object in memory, and has that format take its snapshot."""

import os
from collections.abc import Mapping

from detbench.base.errors import InputError, default_code
from detbench.hooks.format import Format
from detbench.hooks.registry import Registered, Registry
from detbench.read.recognise import best_claim, claims_by
from detbench.schema.dataset import Dataset
from detbench.schema.held import Held
from detbench.schema.origin import Origin, ReadOptions


def claims_on_object(held: Held, registry: Registry) -> tuple[list[Registered[Format]], list[str]]:
    """As `claims_on`, for a path."""
    if held.format is not None:
        return [registry.formats.get(held.format)], []
    sample = held.sample()
    return claims_by(lambda format: format.in_memory and format.in_memory.recognize(sample), registry)


def format_of_object(origin: Origin, held: Held, stated: object, registry: Registry) -> Registered[Format]:
    """`stated` is the `format` option, which settles rival claims."""
    if isinstance(held.value, Dataset):
        raise origin.error("has been read already.", "Give it alone, and its options to load().", "path")
    if held.is_used_up():  # Taken for a model that detected nothing, it would score 0.
        raise origin.error("yields nothing. It may be used up.", "Make it anew, or give [] for no detections.", "path")
    claims, crashes = claims_on_object(held, registry)
    if not claims:
        kinds = "; ".join(entry.item.in_memory.kinds for entry in registry.formats if entry.item.in_memory)
        failures = "".join(f" Note that {text}" for text in [*crashes, *(note.message for note in registry.failures)])
        remedy = f"Give a path, a detbench.Dataset (see from_arrays), or one of: {kinds}.{failures}"
        key = f"{origin.side}.path"
        raise InputError(f"no format reads this {held.described()}.", place=key, remedy=remedy, setting=key)
    if not stated:
        return best_claim(origin, claims, crashes, registry)
    entry = registry.formats.get(stated)
    if entry not in claims:
        raise origin.error(f"{entry.item.name} does not read such an object.", "Remove {setting}.", "format")
    return entry


def unclaimed_mapping(held: Held, registry: Registry) -> Mapping[str, object] | None:
    """The object, if it may well be a side's options that lack their `path`."""
    value = held.value
    if not isinstance(value, Mapping) or claims_on_object(held, registry)[0]:
        return None
    is_plain = all(isinstance(item, str | os.PathLike | int | float | None) for item in value.values())
    return value if is_plain or not value.keys().isdisjoint(ReadOptions.__struct_fields__) else None


@default_code("bad-arrays")
def take_snapshot(origin: Origin, held: Held, entry: Registered[Format]) -> None:
    if held.format is not None or entry.item.in_memory is None:
        return
    with entry.attribute_errors(f"reading {origin}"):
        try:
            held.keep(entry.item.name, entry.item.in_memory.snapshot(held.value))
        except InputError as error:
            error.within(origin)
            raise
