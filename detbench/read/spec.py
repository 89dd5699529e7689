"""One side of an evaluation as a user states it: a path or an object, a format and options."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeGuard

import msgspec

from detbench.base.errors import InputError, default_code
from detbench.base.options import FolderOf, parse_options, reject_unknown, resolve_path, working_folder
from detbench.base.text import is_pipe, read_pipe
from detbench.base.wording import quoted
from detbench.hooks.format import Format
from detbench.hooks.registry import Registered, Registry
from detbench.read.recognise import best_claim, claims_on, require_one_format
from detbench.read.unfinished import require_finished
from detbench.schema.held import Held
from detbench.schema.origin import FROM_TRUTH, Origin, ReadOptions, Role

if TYPE_CHECKING:
    from detbench.schema.dataset import Dataset

COMMON_KEYS = ("path", "format", *ReadOptions.__struct_fields__)


def is_object(value: object) -> bool:
    """Whether it is no path, nor a number or other scalar that YAML made of one."""
    return not isinstance(value, str | os.PathLike | int | float | None)


def is_dataset(value: object) -> "TypeGuard[Dataset]":
    if not is_object(value):  # A config of paths is checked without importing NumPy.
        return False
    from detbench.schema.dataset import Dataset

    return isinstance(value, Dataset)


def as_side(spec: object) -> dict[str, Any]:
    """A side as a mapping with `path`, which is a path, a Dataset or a `Held`. A side may then be parsed repeatedly.

    A mapping is a side's options if it has `path`, and otherwise an object.
    """
    side = dict(spec) if isinstance(spec, Mapping) and "path" in spec else {"path": spec}
    if is_object(side["path"]) and not is_dataset(side["path"]) and not isinstance(side["path"], Held):
        side["path"] = Held(side["path"])
    return side


def each_side(stated: object, registry: Registry) -> list[Any]:
    """Of one side or several. A list is several, unless a format reads it as one, as COCO does a list of results."""
    if not isinstance(stated, Iterable) or isinstance(stated, str | Mapping):
        return [stated]
    from detbench.read.objects import claims_on_object

    held = Held(stated)
    sample = held.sample()
    if isinstance(sample, list | tuple) and not sample:
        return []
    return [held] if claims_on_object(held, registry)[0] else list(held.value)


@default_code("bad-setting")
def parse_source(
    spec: object, role: Role | None, registry: Registry, folder_of: FolderOf = working_folder, key: str = ""
) -> Origin:
    """`spec` is a path, an object, or a mapping with one as `path`, and options. `key` is its config key."""
    section = key or role or "source"
    given = as_side(spec)
    origin = Origin(role=role, options=_common_options(given, section, folder_of), section=key)
    if is_object(given["path"]):
        return _object_origin(origin, given, registry, folder_of)

    path = resolve_path(given["path"], f"{section}.path", folder_of)
    origin = replace(origin, path=path)
    require_finished([path])
    if is_pipe(path):
        origin = replace(origin, piped=read_pipe(path))
    try:
        if origin.piped is None:
            path.stat()
    except OSError as error:
        raise origin.error(f"{str(error.strerror).lower()}.", "Check {setting}.", "path", code="bad-path") from error

    claims: list[Registered[Format]] = []
    if given.get("format"):
        entry = registry.formats.get(given["format"])
    else:
        claims, crashes = claims_on(origin, registry)
        entry = best_claim(origin, claims, crashes, registry)
    if origin.piped and entry.item.file_suffix and not path.suffix:
        cause = f"{entry.item.name} files name their image by their own name, and a pipe has none."
        raise origin.error(cause, "Set {setting} to the file or its folder.", "path", code="bad-path")
    origin = _in_format(origin, entry, registry, given, folder_of)
    if claims:
        require_one_format(origin, claims, registry)
    return replace(origin, format_stated=not claims)


def _object_origin(origin: Origin, given: Mapping[str, Any], registry: Registry, folder_of: FolderOf) -> Origin:
    from detbench.read.objects import format_of_object, take_snapshot, unclaimed_mapping

    held = given["path"] if isinstance(given["path"], Held) else Held(given["path"])
    if (options := unclaimed_mapping(held, registry)) is not None:
        section = origin.side
        of_any_format = [name for entry in registry.formats for name in entry.item.options.__struct_fields__]
        reject_unknown(options, [*COMMON_KEYS, *of_any_format], section)
        key = f"{section}.path"
        raise InputError(f"{key} is missing.", remedy="Set it to the file or folder to read.", setting=key)
    origin = replace(origin, held=held, format_stated=bool(given.get("format")))
    entry = format_of_object(origin, held, given.get("format"), registry)
    origin = _in_format(origin, entry, registry, given, folder_of)  # A typo should fail before a generator is used up.
    take_snapshot(origin, held, entry)
    return origin


def _in_format(
    origin: Origin, entry: Registered[Format], registry: Registry, given: Mapping[str, Any], folder_of: FolderOf
) -> Origin:
    section = origin.side
    reject_unknown(given, [*COMMON_KEYS, *entry.item.options.__struct_fields__], f"{section} ({entry.item.name})")
    with entry.attribute_errors("reading its options"):
        parsed = parse_options(entry.item.options, given, section, folder_of)
    origin = replace(origin, format=entry.item.name, format_options=parsed, score_advice=entry.item.score_advice)
    # Of every format, since such a class means the same once its files have been converted.
    regions = tuple(name for other in registry.formats for name in other.item.region_classes)
    return replace(origin, region_classes=regions)


def _common_options(given: Mapping[str, Any], section: str, folder_of: FolderOf) -> ReadOptions:
    options = parse_options(ReadOptions, given, section, folder_of)
    try:
        "a".encode(options.encoding or "utf-8")
    except (LookupError, ValueError) as error:
        key = f"{section}.encoding"
        cause = f"unknown encoding {quoted(options.encoding)}."
        raise InputError(cause, place=key, remedy="Use a name such as cp1252 or gbk.", setting=key) from error
    if isinstance(options.classes, str | Path) and options.classes != FROM_TRUTH:
        return msgspec.structs.replace(options, classes=resolve_path(options.classes, f"{section}.classes", folder_of))
    return options
