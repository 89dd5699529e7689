"""Reads and writes VOC result files."""

from pathlib import Path

import numpy as np

from detbench.hooks.helpers import file_stem, quoted
from detbench.plugin import Boxes, Classes, Dataset, Images, InputError, Options, Source
from detbench_formats.shared.bulk_text import joined_by, number_rows, picked, write_files
from detbench_formats.shared.file_names import image_paths, safe_stems
from detbench_formats.shared.lines import DEVKIT_NAME, has_devkit_name, read_lines, read_numbers, text_before_numbers
from detbench_formats.shared.subfolders import no_files, of_one_split
from detbench_formats.shared.values import distinct
from detbench_formats.voc_results import NUMBERS, ResultsWriteOptions, result_files


def read(source: Source, options: Options) -> Dataset:
    files = list(of_one_split(source, result_files(source)))
    if not files and not (source.path.is_dir() and not any(source.path.iterdir())):
        raise no_files(source, ".txt result")
    names = [_class_name(file) for file in files]
    for position, name in enumerate(names):
        if name in names[:position]:
            cause = f"holds the class {quoted(name)}, and so does {files[names.index(name)]}."
            raise InputError(
                cause, place=files[position], remedy="Give the path of a folder with one run's files only."
            )

    lines, places = read_lines(source, files)
    spellings = text_before_numbers(lines, NUMBERS, "`image score xmin ymin xmax ymax`", places, source.origin)
    image_names, image = distinct(spellings, lambda name: name.strip().strip('"'))
    numbers = read_numbers(lines, places, last=NUMBERS)
    return Dataset(
        image=image,
        label=places.file,
        boxes=Boxes(np.ascontiguousarray(numbers[:, 1:]), "xyxy"),
        score=numbers[:, 0].copy(),
        images=Images(names=image_names),
        classes=Classes(names=names, prefixed=all(map(has_devkit_name, files))),
        places=places,
    )


def _class_name(file: str) -> str:
    match = DEVKIT_NAME.fullmatch(file_stem(file))
    return match[1] if match else file_stem(file)


def write(dataset: Dataset, folder: Path, options: ResultsWriteOptions) -> None:
    if dataset.score is None:
        cause = "has no scores, and voc-results holds detections only."
        raise InputError(cause, place=dataset.origin, remedy="Use `voc`.")
    numbers = number_rows(np.column_stack([dataset.score, dataset.in_units(normalized=False).boxes.to("xyxy")]))
    lines = list(map("{} {}\n".format, picked(image_paths(dataset), dataset.image), numbers))
    files = [f"{options.prefix}{name}.txt" for name in safe_stems(map(str, dataset.classes.keys), "class")]
    for file, name in zip(files, dataset.classes.keys, strict=True):
        if _class_name(file) != str(name):
            cause = f"the class {quoted(name)} would not be read back from {quoted(file)}."
            raise InputError(cause, remedy="Rename it.")
    write_files(folder, files, joined_by(dataset.label, len(files), lines))
