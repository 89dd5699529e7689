"""Where a conversion goes, as the user states it."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from detbench.api.convert.images import is_image
from detbench.base.errors import InputError, default_code
from detbench.base.image_names import IMAGE_SUFFIXES
from detbench.base.options import parse_options, reject_unknown, resolve_path, working_folder
from detbench.base.wording import examples
from detbench.base.writing import HIDDEN_PREFIX, is_stream
from detbench.hooks.format import Format
from detbench.hooks.registry import Registered, Registry
from detbench.read.load import read_dataset
from detbench.read.recognise import claims_on
from detbench.read.spec import parse_source
from detbench.report.protection import ANOTHER_PATH
from detbench.schema.dataset import Dataset
from detbench.schema.geometries import ALL_SHAPES, IN_WORDS
from detbench.schema.origin import FROM_TRUTH, Origin
from detbench.schema.target import WriteOptions


class Target(NamedTuple):
    path: Path
    entry: Registered[Format]
    options: WriteOptions
    force: bool
    registry: Registry

    @property
    def format(self) -> Format:
        return self.entry.item

    @property
    def wanted_shapes(self) -> frozenset[str]:
        return ALL_SHAPES if self.options.shapes is None else frozenset(self.options.shapes)

    @property
    def written_shapes(self) -> frozenset[str]:
        return self.wanted_shapes.intersection(self.format.stores)

    def read_back(self, path: Path, split: str = "") -> Dataset:
        """Reads what was written, with those of the writer's options that the reader has too."""
        keys = ("split", *self.format.options.__struct_fields__)
        options = {key: value for key, value in msgspec.structs.asdict(self.options).items() if key in keys}
        options |= {"split": split} if split else {}
        stated = {"path": path, "format": self.format.name, "duplicates": "keep", **options}
        return read_dataset(parse_source(stated, None, self.registry), self.registry)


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
        remedy = "To write its classes, set `target.ground_truth` to its path."
        cause = "cannot name a ground truth."
        raise InputError(cause, place="target.classes", remedy=remedy, setting="target.ground_truth")
    if options.image_extension and f".{options.image_extension.lstrip('.').lower()}" not in IMAGE_SUFFIXES:
        raise InputError(f"expected an extension such as {examples(IMAGE_SUFFIXES)}", place="target.image_extension")
    if unstored := [shape for shape in options.shapes or () if shape not in entry.item.stores]:
        cause = f"{entry.item.name} does not store {IN_WORDS[unstored[0]]}."
        raise InputError(cause, place="target.shapes", remedy="Choose another format.", setting="target.shapes")
    return Target(resolve_path(given["path"], "target.path", working_folder), entry, options, force, registry)


def require_usable(target: Target) -> None:
    """The refusals that need nothing to be read."""
    path = target.path
    is_special = os.path.exists(path) and not (os.path.isfile(path) or os.path.isdir(path))
    if str(path) == "-" or is_special or is_stream(path):
        raise InputError("is not a file or folder.", "bad-path", place=path, remedy=ANOTHER_PATH)
    if os.path.isfile(path) and is_image(os.path.realpath(path)):
        raise InputError("is an image, and those are never replaced.", "exists", place=path, remedy=ANOTHER_PATH)
    if not target.force and (os.path.isfile(path) or _has_content(path)):
        remedy = "Choose another path, or replace its annotations with --force (`force=True`)."
        raise InputError("exists already.", "exists", place=path, remedy=remedy)


def _has_content(folder: Path) -> bool:
    """The hidden folder that a killed conversion leaves does not count."""
    _, subfolders, files = next(os.walk(folder), ("", [], []))
    return bool(files) or any(not name.startswith(HIDDEN_PREFIX) for name in subfolders)


def require_annotations(target: Target) -> None:
    """A slip in the path must not cost a script or a config, even with --force."""
    path = target.path
    if target.format.recognize and path.stat().st_size and not claims_on(Origin(path), target.registry)[0]:
        cause = "does not look like an annotation file, and only those are replaced."
        raise InputError(cause, "exists", place=path, remedy="Remove it yourself, or choose another path.")
