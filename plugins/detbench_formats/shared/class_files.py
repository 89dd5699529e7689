"""Result files as the VOC and DOTA devkits take them: one a class, with rows of an image, a score and coordinates."""

from collections.abc import Callable
from pathlib import Path

import numpy as np

from detbench.hooks.helpers import Floats, deferred, quoted
from detbench.plugin import Boxes, Classes, Dataset, Images, InputError, Source
from detbench_formats.shared.bulk_text import joined_by, number_rows, picked, write_files
from detbench_formats.shared.file_names import image_paths, safe_stems
from detbench_formats.shared.first_rows import has_devkit_name
from detbench_formats.shared.lines import read_lines, read_numbers, text_before_numbers
from detbench_formats.shared.subfolders import no_files, of_one_split
from detbench_formats.shared.values import distinct

rotated_boxes = deferred("detbench.hooks.shapes:RotatedBoxes")


def read_class_files(source: Source, files: list[str], class_name: Callable[[str], str], columns: str) -> Dataset:
    """`class_name` gives a file's class. `columns` names an upright box's four numbers, or a rotated one's eight."""
    files = list(of_one_split(source, files))
    if not files and not (source.path.is_dir() and not any(source.path.iterdir())):
        raise no_files(source, ".txt result")
    names = list(map(class_name, files))
    for position, name in enumerate(names):
        if name in names[:position]:
            cause = f"holds the class {quoted(name)}, and so does {files[names.index(name)]}."
            remedy = "Give the path of a folder with one run's files only."
            raise InputError(cause, place=files[position], remedy=remedy)

    count = 1 + len(columns.split())
    lines, places = read_lines(source, files)
    spellings = text_before_numbers(lines, count, f"`image score {columns}`", places, source.origin)
    image_names, image = distinct(spellings, lambda name: name.strip().strip('"'))
    numbers = read_numbers(lines, places, last=count)
    coordinates = np.ascontiguousarray(numbers[:, 1:])
    shapes = {"rotated": rotated_boxes(coordinates.reshape(-1, 4, 2))} if coordinates.shape[1] == 8 else {}
    return Dataset(
        image=image,
        label=places.file,
        boxes=shapes["rotated"].enclosing() if shapes else Boxes(coordinates, "xyxy"),
        shapes=shapes,
        boxes_derived=bool(shapes),
        score=numbers[:, 0].copy(),
        images=Images(names=image_names),
        classes=Classes(names=names, prefixed=not shapes and all(map(has_devkit_name, files))),
        places=places,
    )


def write_class_files(
    dataset: Dataset,
    folder: Path,
    coordinates: Floats,
    prefix: str,
    class_name: Callable[[str], str],
    truth_format: str,
) -> None:
    if dataset.score is None:
        cause = f"has no scores, and {truth_format}-results holds detections only."
        raise InputError(cause, place=dataset.origin, remedy=f"Use `{truth_format}`.")
    numbers = number_rows(np.column_stack([dataset.score, coordinates]))
    lines = list(map("{} {}\n".format, picked(image_paths(dataset), dataset.image), numbers))
    files = [f"{prefix}{name}.txt" for name in safe_stems(map(str, dataset.classes.keys), "class")]
    for file, name in zip(files, dataset.classes.keys, strict=True):
        if class_name(file) != str(name):
            cause = f"the class {quoted(name)} would not be read back from {quoted(file)}."
            raise InputError(cause, remedy="Rename it.")
    write_files(folder, files, joined_by(dataset.label, len(files), lines))
