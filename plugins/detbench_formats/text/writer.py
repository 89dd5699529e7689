"""Writes rows of `class [score] left top right bottom`."""

from pathlib import Path

import numpy as np

from detbench.plugin import Dataset
from detbench_formats.shared.bulk_text import (
    class_names,
    difficult_or_crowd,
    joined_by,
    number_rows,
    picked,
    write_files,
)
from detbench_formats.shared.file_names import image_stems
from detbench_formats.shared.first_rows import LAYOUT_FILE


def write(dataset: Dataset, folder: Path) -> None:
    names = class_names(dataset, _is_writable, "would not be read back from a row of text")
    corners = dataset.in_units(normalized=False).boxes.to("xyxy")
    numbers = corners if dataset.score is None else np.column_stack([dataset.score, corners])
    endings = np.where(difficult_or_crowd(dataset), " difficult\n", "\n").tolist()
    lines = list(map("{} {}{}".format, picked(names, dataset.label), number_rows(numbers), endings))
    files = [f"{stem}.txt" for stem in image_stems(dataset, reserved=["classes"])]
    write_files(folder, files, joined_by(dataset.image, len(files), lines))
    (folder / LAYOUT_FILE).write_text(f"box_format: xyxy\nscores: {str(dataset.score is not None).lower()}\n")


def _is_writable(name: str) -> bool:
    words = name.split()
    return bool(words) and name == " ".join(words) and not any(word.startswith('"') for word in words)
