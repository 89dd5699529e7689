"""A comparison's baselines as the user states them, and what they take over from the config's `detections`."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from detbench.api.compare.models import Model, naming_model
from detbench.api.compare.stored import Stored, as_stored
from detbench.api.config import Config, RawConfig
from detbench.base.errors import InputError
from detbench.base.options import FolderOf, resolve_path, working_folder
from detbench.base.text import pipes_kept
from detbench.hooks.registry import Registry
from detbench.read.objects import format_of_object
from detbench.read.recognise import recognize
from detbench.read.spec import as_side, each_side, is_object, parse_source
from detbench.schema.dataset import Dataset
from detbench.schema.held import Held
from detbench.schema.notes import Note
from detbench.schema.origin import Origin

SECTION = "against"  # Advice must name a baseline's settings here: those under `detections` change the candidate.


@pipes_kept()
def parse_baselines(
    against: object, config: Config, inherit_from: RawConfig | None
) -> tuple[list[Model | Stored], list[Note]]:
    """`against` is one dataset, path, object or mapping, or several."""
    baselines: list[Model | Stored] = []
    notes = []
    for stated in each_side(against, config.registry):
        if stored := as_stored(stated):
            baselines.append(stored)
            continue
        if isinstance(stated, Dataset):
            origin = replace(stated.origin, section=SECTION if stated.origin.has_reader else "")
            baselines.append(replace(stated, origin=origin))
            continue
        options = as_side(stated)
        with naming_model(len(baselines) + 1 if is_object(options["path"]) else options["path"]):
            inherited = _inherited_options(options, inherit_from, config) if inherit_from else {}
            folder_of = _folders_of(inherited, inherit_from) if inherit_from else working_folder
            origin = parse_source({**inherited, **options}, "detections", config.registry, folder_of, SECTION)
        baselines.append(origin)
        if inherited:
            cause = f"{origin} is read with the candidate's {', '.join(f'`{key}`' for key in inherited)}."
            remedy = f"--set {SECTION}.KEY=VALUE gives the baselines their own."
            notes.append(Note.of("inherited-options", len(inherited), "option", cause, remedy=remedy, setting=SECTION))
    return baselines, notes


def _folders_of(inherited: Mapping[str, Any], raw: RawConfig) -> FolderOf:
    """An inherited path starts where it does for the candidate."""
    folders = {f"{SECTION}.{key}": raw.folder_of(f"detections.{key}") for key in inherited}
    return lambda key: folders.get(key, Path())


def _inherited_options(options: Mapping[str, Any], raw: RawConfig, config: Config) -> dict[str, Any]:
    candidate = config.detections
    registry = config.registry
    if options.get("format"):
        same_format = options["format"] == candidate.format
    elif isinstance(held := options["path"], Held):
        entry = format_of_object(Origin(section=SECTION, held=held), held, None, registry)
        same_format = entry.item.name == candidate.format
    else:
        # A format that had to be stated for the candidate also holds for files that look like it, or like nothing.
        looks = _looks_like(resolve_path(options.get("path"), f"{SECTION}.path", working_folder), registry)
        alike = (None, _looks_like(candidate.path, registry, candidate.piped)) if candidate.path else ()
        same_format = looks in (candidate.format, *alike)
    return {
        key: value
        for key, value in raw.values["detections"].items()
        if key not in options and key != "path" and (same_format or _holds_for_any_format(key, value))
    }


def _holds_for_any_format(key: str, value: Any) -> bool:
    """Whether an option says what is evaluated, and so must be alike for all models, or how one file is written."""
    if key == "rename":  # Class numbers are a file's own.
        return not any(str(old).isdecimal() for old in value or ())
    return key in ("images", "image_set", "unknown_images")


def _looks_like(path: Path | None, registry: Registry, piped: bytes | None = None) -> str | None:
    try:
        return recognize(Origin(path, role="detections", piped=piped), registry).item.name
    except InputError:
        return None
