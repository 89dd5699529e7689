"""Finds what the paths in a YOLO dataset's files point to."""

import json
import os
import sys
from pathlib import Path


def datasets_dir() -> Path | None:
    """That setting of the user's Ultralytics, if there is one."""
    usual = {"win32": "~/AppData/Roaming", "darwin": "~/Library/Application Support"}.get(sys.platform)
    folder = os.getenv("YOLO_CONFIG_DIR") or usual or os.getenv("XDG_CONFIG_HOME", "~/.config")
    try:
        settings = json.loads(Path(os.path.expanduser(folder), "Ultralytics", "settings.json").read_bytes())
        return Path(settings["datasets_dir"])
    except (OSError, ValueError, LookupError, TypeError):  # Ultralytics resets a damaged file to its defaults.
        return None


def swapped(path: Path, old: str, new: str) -> Path:
    """With the last folder named `old` renamed, as Ultralytics gets from images to labels."""
    parts = list(path.parts)
    if old in parts:
        parts[len(parts) - 1 - parts[::-1].index(old)] = new
    return Path(*parts)


def holds_data(place: Path) -> bool:
    """Whether a list file or an image folder exists, or at least that folder's labels."""
    return os.path.exists(place) or os.path.isdir(swapped(place, "images", "labels"))


def locate(written: str, base: Path, fewest_parts: int = 2) -> Path | None:
    """A path as it is written or, since datasets get moved, the longest tail of it that exists under `base`."""
    parts = Path(written.replace("\\", "/")).parts
    tails = [parts, *(parts[skip:] for skip in range(1, len(parts) - fewest_parts + 1))]
    return next(filter(holds_data, (base.joinpath(*tail) for tail in tails)), None)
