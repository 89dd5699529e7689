"""Writes rows of `class [score] left top right bottom`."""

from pathlib import Path

import numpy as np

from detbench.hooks.helpers import quoted
from detbench.plugin import Dataset, InputError
from detbench_formats.shared.bulk_text import difficult_or_crowd, joined_by, number_rows, picked, write_files
from detbench_formats.shared.file_names import image_stems
from detbench_formats.shared.first_rows import LAYOUT_FILE


def write(dataset: Dataset, folder: Path) -> None:
    names = list(map(str, dataset.classes.keys))
    for name in (names[label] for label in np.unique(dataset.label).tolist()):
        if not name or name != " ".join(name.split()) or any(word.startswith('"') for word in name.split()):
            raise InputError(
                f"the class {quoted(name)} would not be read back from a row of text.", remedy="Rename it."
            )
    corners = dataset.in_units(normalized=False).boxes.to("xyxy")
    numbers = corners if dataset.score is None else np.column_stack([dataset.score, corners])
    endings = np.where(difficult_or_crowd(dataset), " difficult\n", "\n").tolist()
    lines = list(map("{} {}{}".format, picked(names, dataset.label), number_rows(numbers), endings))
    files = [f"{stem}.txt" for stem in image_stems(dataset, reserved=["classes"])]
    write_files(folder, files, joined_by(dataset.image, len(files), lines))
    (folder / LAYOUT_FILE).write_text(f"box_format: xyxy\nscores: {str(dataset.score is not None).lower()}\n")
