"""Where a conversion goes, as the user states it."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from detbench.base.errors import InputError, default_code
from detbench.base.image_names import IMAGE_SUFFIXES
from detbench.base.options import parse_options, reject_unknown, resolve_path, working_folder
from detbench.base.wording import examples
from detbench.base.writing import HIDDEN_PREFIX, is_stream
from detbench.hooks.format import Format
from detbench.hooks.registry import Registered, Registry
from detbench.read.recognise import claims_on
from detbench.report.protection import ANOTHER_PATH
from detbench.schema.geometries import ALL_SHAPES, IN_WORDS
from detbench.schema.origin import FROM_TRUTH, Origin
from detbench.schema.target import WriteOptions


class Target(NamedTuple):
    path: Path
    entry: Registered[Format]
    options: WriteOptions
    force: bool

    @property
    def wanted_shapes(self) -> frozenset[str]:
        return ALL_SHAPES if self.options.shapes is None else frozenset(self.options.shapes)

    @property
    def read_shapes(self) -> frozenset[str]:
        """All or none, unless the user chose: to a reader, a single kind says what ambiguous rows hold."""
        return self.wanted_shapes if self.written_shapes else frozenset()

    @property
    def reads_attributes(self) -> bool:
        return any(entry.startswith(("extras", "metadata")) for entry in self.entry.item.stores)

    @property
    def written_shapes(self) -> frozenset[str]:
        return self.wanted_shapes.intersection(self.entry.item.stores)


@default_code("bad-setting")
def parse_target(given: Mapping[str, Any], registry: Registry, force: bool) -> Target:
    writable = ", ".join(entry.item.name for entry in registry.formats if entry.item.write)
    if not given.get("format"):
        raise InputError("the format to write is missing.", remedy=f"Give --to and one of: {writable}.")
    entry = registry.formats.get(given["format"])
    if entry.item.write is None:
        raise InputError(f"{entry} can be read but not written.", remedy=f"Choose one of: {writable}.")
    kind = entry.item.write_options or WriteOptions
    reject_unknown(given, ["path", "format", *kind.__struct_fields__], f"target ({entry.item.name})")
    with entry.attribute_errors("reading its options"):
        options = parse_options(kind, given, "target")
    if options.ground_truth is not None and (options.classes is not None or options.first_class):
        raise InputError("`target.ground_truth` gives the class ids.", remedy="Leave out `classes` and `first_class`.")
    if options.classes == FROM_TRUTH:
        raise InputError(
            "cannot name a ground truth.",
            place="target.classes",
            remedy="To write its classes, set `target.ground_truth` to its path.",
            setting="target.ground_truth",
        )
    if options.image_extension and f".{options.image_extension.lstrip('.').lower()}" not in IMAGE_SUFFIXES:
        raise InputError(f"expected an extension such as {examples(IMAGE_SUFFIXES)}", place="target.image_extension")
    if unstored := [shape for shape in options.shapes or () if shape not in entry.item.stores]:
        cause = f"{entry.item.name} does not store {IN_WORDS[unstored[0]]}."
        raise InputError(cause, place="target.shapes", remedy="Choose another format.", setting="target.shapes")
    return Target(resolve_path(given["path"], "target.path", working_folder), entry, options, force)


def require_usable(target: Target) -> None:
    """The refusals that need nothing to be read."""
    path = target.path
    is_special = os.path.exists(path) and not (os.path.isfile(path) or os.path.isdir(path))
    if str(path) == "-" or is_special or is_stream(path):
        raise InputError("is not a file or folder.", "bad-path", place=path, remedy=ANOTHER_PATH)
    if os.path.isfile(path) and os.path.realpath(path).lower().endswith(IMAGE_SUFFIXES):
        raise InputError("is an image, and those are never replaced.", "exists", place=path, remedy=ANOTHER_PATH)
    if not target.force and (os.path.isfile(path) or _has_content(path)):
        raise InputError(
            "exists already.",
            "exists",
            place=path,
            remedy="Choose another path, or replace its annotations with --force (`force=True`).",
        )


def _has_content(folder: Path) -> bool:
    """The hidden folder that a killed conversion leaves does not count."""
    _, subfolders, files = next(os.walk(folder), ("", [], []))
    return bool(files) or any(not name.startswith(HIDDEN_PREFIX) for name in subfolders)


def require_annotations(target: Target, registry: Registry) -> None:
    """A slip in the path must not cost a script or a config, even with --force."""
    path = target.path
    if target.entry.item.recognize and path.stat().st_size and not claims_on(Origin(path), registry)[0]:
        raise InputError(
            "does not look like an annotation file, and only those are replaced.",
            "exists",
            place=path,
            remedy="Remove it yourself, or choose another path.",
        )
