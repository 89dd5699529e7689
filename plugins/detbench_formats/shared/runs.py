"""Chooses between the two outputs that the folder of a `yolo val` run may hold."""

from typing import Literal

from detbench.plugin import Source
from detbench_formats.shared.first_rows import first_row


def run_output(source: Source) -> Literal["labels", "json"] | None:
    """The labels if they have scores: they need no image sizes, and tell a/1.png from b/1.png. None for other paths."""
    labels = source.path / "labels"
    if source.origin.role == "ground_truth" or not labels.is_dir() or (source.path / "images").is_dir():
        return None
    if not any(file.endswith("predictions.json") for file in source.files(".json")):
        return None
    words = first_row(source, source.files(".txt", folder=labels)) or []
    return "labels" if len(words) == 6 else "json"
