"""One side of an evaluation as a user states it: a path, a format and options."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import msgspec

from detbench.base.errors import InputError, default_code
from detbench.base.options import FolderOf, parse_options, reject_unknown, resolve_path, working_folder
from detbench.base.text import is_pipe, read_pipe
from detbench.base.wording import quoted
from detbench.hooks.format import Format
from detbench.hooks.registry import Registered, Registry
from detbench.read.recognise import best_claim, claims_on, require_one_format
from detbench.read.unfinished import require_finished
from detbench.schema.origin import FROM_TRUTH, Origin, ReadOptions, Role


@default_code("bad-setting")
def parse_source(
    spec: object, role: Role | None, registry: Registry, folder_of: FolderOf = working_folder, key: str = ""
) -> Origin:
    """`spec` is a path, or a mapping with `path`, `format` and options. `key` is its config key, if not its role."""
    section = key or role or "source"
    given: Mapping[str, Any] = spec if isinstance(spec, Mapping) else {"path": spec}
    common = ["path", "format", *ReadOptions.__struct_fields__]
    if "path" not in given:
        of_any_format = [name for entry in registry.formats for name in entry.item.options.__struct_fields__]
        reject_unknown(given, [*common, *of_any_format], section)
        raise InputError(
            f"{section}.path is missing.", remedy="Set it to the file or folder to read.", setting=f"{section}.path"
        )

    path = resolve_path(given["path"], f"{section}.path", folder_of)
    options = _common_options(given, section, folder_of)
    origin = Origin(path, role=role, options=options, section=key)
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
    reject_unknown(given, [*common, *entry.item.options.__struct_fields__], f"{section} ({entry.item.name})")
    with entry.attribute_errors("reading its options"):
        parsed = parse_options(entry.item.options, given, section, folder_of)
    origin = replace(origin, format=entry.item.name, format_options=parsed, score_advice=entry.item.score_advice)
    origin = replace(origin, region_classes=tuple(entry.item.region_classes))
    if claims:
        require_one_format(origin, claims, registry)
    return replace(origin, format_stated=not claims)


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
