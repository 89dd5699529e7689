"""One side of an evaluation as a user states it: a path, a format and options."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import msgspec

from detbench.base.errors import InputError, default_code
from detbench.base.options import FolderOf, parse_options, reject_unknown, resolve_path, working_folder
from detbench.base.wording import quoted
from detbench.hooks.format import Format
from detbench.hooks.registry import Registered, Registry
from detbench.hooks.source import Source
from detbench.read.recognise import claims_on as claims_on
from detbench.read.recognise import require_one_format
from detbench.read.unfinished import require_finished
from detbench.schema.origin import FROM_TRUTH, Origin, ReadOptions, Role


@default_code("bad-setting")
def parse_source(
    stated: object, role: Role | None, registry: Registry, folder_of: FolderOf = working_folder, key: str = ""
) -> Origin:
    """`stated` is a path, or a mapping with `path`, `format` and options. `key` is where, if not under its role."""
    where = key or role or "source"
    given: Mapping[str, Any] = stated if isinstance(stated, Mapping) else {"path": stated}
    common = ["path", "format", *ReadOptions.__struct_fields__]
    if "path" not in given:
        of_any_format = [name for entry in registry.formats for name in entry.item.options.__struct_fields__]
        reject_unknown(given, [*common, *of_any_format], where)
        raise InputError(f"{where}.path is missing. Set it to the file or folder to read.")

    path = resolve_path(given["path"], f"{where}.path", folder_of)
    options = _common_options(given, where, folder_of)
    origin = Origin(path, role=role, options=options, section=key)
    require_finished([path])
    try:
        path.stat()
    except OSError as error:
        raise InputError(
            f"{path}: {str(error.strerror).lower()}. Check {origin.setting('path')}.", code="bad-path"
        ) from error

    claims: list[Registered[Format]] = []
    if given.get("format"):
        entry = registry.formats.get(given["format"])
    else:
        claims, crashes = claims_on(origin, registry)
        entry = _best_claim(origin, claims, crashes, registry)
    reject_unknown(given, [*common, *entry.item.options.__struct_fields__], f"{where} ({entry.item.name})")
    with entry.attribute_errors("reading its options"):
        own = parse_options(entry.item.options, given, where, folder_of)
    origin = replace(origin, format=entry.item.name, format_options=own, score_advice=entry.item.score_advice)
    if claims:
        require_one_format(origin, claims, registry)
    return replace(origin, format_stated=not claims)


def _common_options(given: Mapping[str, Any], where: str, folder_of: FolderOf) -> ReadOptions:
    options = parse_options(ReadOptions, given, where, folder_of)
    try:
        "a".encode(options.encoding or "utf-8")
    except (LookupError, ValueError) as error:
        message = f"{where}.encoding: unknown encoding {quoted(options.encoding)}. Use a name such as cp1252 or gbk."
        raise InputError(message) from error
    if isinstance(options.classes, str | Path) and options.classes != FROM_TRUTH:
        return msgspec.structs.replace(options, classes=resolve_path(options.classes, f"{where}.classes", folder_of))
    return options


def recognize(origin: Origin, registry: Registry) -> Registered[Format]:
    return _best_claim(origin, *claims_on(origin, registry), registry)


def _best_claim(
    origin: Origin, claims: list[Registered[Format]], crashes: list[str], registry: Registry
) -> Registered[Format]:
    source = Source(origin)
    highest = max((entry.item.priority for entry in claims), default=0)
    claims = [entry for entry in claims if entry.item.priority == highest]
    if len(claims) == 1:
        return claims[0]

    names = ", ".join(entry.item.name for entry in claims or registry.formats)
    if claims:
        raise InputError(
            f"{source.path}: could be in several formats. Set {origin.setting('format')} to one of: {names}.",
            code="unknown-format",
        )
    if source.path.is_file() and not source.head().strip():
        raise InputError(f"{source.path}: the file is empty. Write or copy it again.", code="bad-file")
    raise InputError(
        f"{source.path}: the format is not recognised. Check the path, or set "
        f"{origin.setting('format')} to one of: {names}."
        + "".join([*crashes, *(f" Note that {note.message}" for note in registry.failures)]),
        code="unknown-format",
    )
