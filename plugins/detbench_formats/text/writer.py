"""Writes rows of `class [score] left top right bottom`."""

from pathlib import Path

import numpy as np

from detbench.plugin import Dataset, InputError, quoted
from detbench_formats._file_names import image_stems
from detbench_formats._values import number_text
from detbench_formats.text import LAYOUT_FILE


def write_folder(dataset: Dataset, folder: Path) -> None:
    names = list(map(str, dataset.classes.keys))
    for name in (names[at] for at in np.unique(dataset.label).tolist()):
        if not name or name != " ".join(name.split()) or any(word.startswith('"') for word in name.split()):
            raise InputError(f"the class {quoted(name)} would not be read back from a row of text. Rename it.")
    corners = dataset.in_units(normalized=False).boxes.to("xyxy")
    numbers = corners if dataset.score is None else np.column_stack([dataset.score, corners])
    difficult = dataset.flags("difficult") | dataset.flags("crowd")  # As the VOC metrics treat crowds.
    lines = [
        f"{names[label]} {' '.join(map(number_text, own))}{' difficult' if flag else ''}\n"
        for label, own, flag in zip(dataset.label.tolist(), numbers.tolist(), difficult.tolist(), strict=True)
    ]
    folder.mkdir()
    for stem, rows in zip(image_stems(dataset, reserved=["classes"]), dataset.rows_by_image(), strict=True):
        (folder / f"{stem}.txt").write_text("".join(map(lines.__getitem__, rows.tolist())), encoding="utf-8")
    (folder / LAYOUT_FILE).write_text(f"box_format: xyxy\nscores: {str(dataset.score is not None).lower()}\n")
