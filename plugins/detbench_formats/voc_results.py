"""The VOC devkit's result files: one a class, with rows of `image score xmin ymin xmax ymax`."""

import re
from pathlib import Path
from typing import Annotated

import numpy as np

from detbench.hooks.helpers import KeyIndex, file_stem, quoted
from detbench.plugin import (
    Boxes,
    Classes,
    Dataset,
    Format,
    Images,
    InputError,
    Options,
    Source,
    WriteOptions,
    about,
    hookimpl,
)
from detbench_formats.shared.lines import (
    DEVKIT_NAME,
    could_be_results,
    first_row,
    is_class_index,
    read_lines,
    read_numbers,
)
from detbench_formats.shared.subfolders import of_one_split
from detbench_formats.text import layout_file

NUMBERS = 5


class ResultsWriteOptions(WriteOptions):
    prefix: Annotated[str, about("What stands before the class in a file's name.")] = "comp4_det_test_"

    def __post_init__(self) -> None:
        if not re.fullmatch(r"(comp\d[\w-]*_det_[^\W_]+_)?", self.prefix):
            raise ValueError(f"`prefix` is {quoted(self.prefix)}. Make it like comp3_det_val_, or empty.")


@hookimpl
def provide_formats() -> list[Format]:
    summary = "PASCAL VOC devkit result files, one a class."
    return [
        Format(
            name="voc-results",
            summary=summary,
            read=read,
            recognize=recognize,
            write=write,
            write_options=ResultsWriteOptions,
            stores=["score"],
        )
    ]


def _has_devkit_name(file: str) -> bool:
    return bool(DEVKIT_NAME.fullmatch(file_stem(file)))


def _result_files(source: Source) -> list[str]:
    """Below the folder itself, only the devkit's names show that files are results."""
    direct = source.files(".txt")
    return direct + list(filter(_has_devkit_name, source.files_below(".txt")[len(direct) :]))


def recognize(source: Source) -> bool:
    files = _result_files(source)
    if any(map(_has_devkit_name, files)):
        return True
    words = first_row(source, files) or []
    return (
        len(words) == 1 + NUMBERS
        and not is_class_index(words[0])
        and words[-1][-1].isdigit()
        and could_be_results(files, words)
        and not layout_file(source)
    )


def read(source: Source, options: Options) -> Dataset:
    files = list(of_one_split(source, _result_files(source)))
    if not files and not (source.path.is_dir() and not any(source.path.iterdir())):
        raise InputError(f"{source.path}: holds no .txt result file. Check {source.origin.setting('path')}.")
    names = [_class_name(file) for file in files]
    for position, name in enumerate(names):
        if name in names[:position]:
            raise InputError(
                f"{files[position]}: holds the class {quoted(name)}, and so does {files[names.index(name)]}. "
                "Give the path of a folder that holds one run's files only."
            )

    lines, places = read_lines(source, files)
    try:
        image_words = [line.rsplit(None, NUMBERS)[-1 - NUMBERS] for line in lines]  # A name may hold spaces.
    except IndexError:
        row = next(row for row, line in enumerate(lines) if len(line.split()) <= NUMBERS)
        raise InputError(
            f"{places.describe(row)}: expected `image score xmin ymin xmax ymax`, got {quoted(lines[row])}. "
            f"Correct it, or check {source.origin.setting('format')}."
        ) from None
    numbers = read_numbers(lines, places, last=NUMBERS)
    spellings, images = KeyIndex(), KeyIndex()
    spelling = spellings.positions(image_words)
    return Dataset(
        image=images.positions([word.strip().strip('"') for word in spellings])[spelling],
        label=places.file,
        boxes=Boxes(np.ascontiguousarray(numbers[:, 1:]), "xyxy"),
        score=numbers[:, 0].copy(),
        images=Images(names=list(images)),
        classes=Classes(names=names, prefixed=all(map(_has_devkit_name, files))),
        places=places,
    )


def _class_name(file: str) -> str:
    found = DEVKIT_NAME.fullmatch(file_stem(file))
    return found[1] if found else file_stem(file)


def write(dataset: Dataset, folder: Path, options: ResultsWriteOptions) -> None:
    from detbench_formats.shared.bulk_text import joined_by, number_rows, picked, write_files
    from detbench_formats.shared.file_names import image_paths, safe_stems

    if dataset.score is None:
        raise InputError(f"{dataset.origin}: has no scores, and voc-results holds detections only. Use `voc`.")
    numbers = number_rows(np.column_stack([dataset.score, dataset.in_units(normalized=False).boxes.to("xyxy")]))
    lines = list(map("{} {}\n".format, picked(image_paths(dataset), dataset.image), numbers))
    files = [f"{options.prefix}{name}.txt" for name in safe_stems(map(str, dataset.classes.keys), "class")]
    for file, name in zip(files, dataset.classes.keys, strict=True):
        if _class_name(file) != str(name):
            raise InputError(f"the class {quoted(name)} would not be read back from {quoted(file)}. Rename it.")
    write_files(folder, files, joined_by(dataset.label, len(files), lines))
