"""The command line's `--against`, and what a baseline takes over from the config's `detections`."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from detbench.api.compare.models import as_baseline
from detbench.api.config import Config, RawConfig
from detbench.base.errors import InputError
from detbench.base.options import resolve_path, working_folder
from detbench.base.text import parse_yaml
from detbench.hooks.registry import Registry
from detbench.read.recognise import recognize
from detbench.read.spec import parse_source
from detbench.schema.notes import Note
from detbench.schema.origin import Origin

PREFIX = "against."


def split_assignments(assignments: Sequence[str]) -> tuple[list[str], dict[str, Any]]:
    """The `--set` assignments that are for the config, and the options that the rest give to every baseline."""
    for_config, shared = [], {}
    for assignment in assignments:
        key, equals, text = assignment.partition("=")
        if key.startswith(PREFIX) and equals:
            shared[key.removeprefix(PREFIX)] = parse_yaml(text, f"--set {key}")
        else:
            for_config.append(assignment)
    return for_config, shared


def parse_baselines(
    stated: Sequence[str], shared: Mapping[str, Any], draft: RawConfig, config: Config
) -> tuple[list[Origin], list[Note]]:
    if "path" in shared:
        raise InputError(f"--set {PREFIX}path: give the baselines' paths after --against.")
    origins, notes = [], []
    for text in stated:
        is_mapping = text.startswith("{") and not os.path.lexists(text)
        own = {**shared, **(parse_yaml(text, "--against") if is_mapping else {"path": text})}
        with as_baseline(own.get("path", text)):
            origin, inherited = _parse_baseline(own, draft, config)
        origins.append(origin)
        if inherited:
            message = (
                f"{origin} is read with the candidate's {', '.join(f'`{key}`' for key in inherited)}. "
                f"--set {PREFIX}KEY=VALUE gives the baselines their own."
            )
            notes.append(Note("inherited-options", len(inherited), message))
    return origins, notes


def _parse_baseline(own: Mapping[str, Any], draft: RawConfig, config: Config) -> tuple[Origin, list[str]]:
    """Also returns the keys that it took over."""
    candidate, registry = config.detections, config.registry
    if own.get("format"):
        same_format = own["format"] == candidate.format
    else:
        # A format that had to be stated for the candidate also holds for files that look like it, or like nothing.
        looks = _looks_like(resolve_path(own.get("path"), "path", working_folder), registry)
        same_format = looks in (None, candidate.format) or looks == _looks_like(candidate.path, registry)
    inherited = {
        key: value
        for key, value in draft.values["detections"].items()
        if key not in own and key != "path" and (same_format or _holds_for_any_format(key, value))
    }

    def folder_of(key: str) -> Path:
        return draft.folder_of(key) if key.split(".")[1] in inherited else Path()

    return parse_source({**inherited, **own}, "detections", registry, folder_of), list(inherited)


def _holds_for_any_format(key: str, value: Any) -> bool:
    """Whether an option says what is evaluated, and so must be alike for all models, or how one file is written."""
    if key == "rename":  # Class numbers are a file's own.
        return not any(str(old).isdecimal() for old in value or ())
    return key in ("images", "image_set", "unknown_images")


def _looks_like(path: Path | None, registry: Registry) -> str | None:
    try:
        return recognize(Origin(path, role="detections"), registry).item.name
    except InputError:
        return None
