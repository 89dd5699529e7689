"""The VOC devkit's result files: one a class, with rows of `image score xmin ymin xmax ymax`."""

from pathlib import Path

import numpy as np

from detbench.plugin import (
    Boxes,
    Classes,
    Dataset,
    Format,
    Images,
    InputError,
    KeyIndex,
    Options,
    Source,
    file_stem,
    hookimpl,
    quoted,
)
from detbench_formats._file_names import image_stems, safe_stems
from detbench_formats._lines import DEVKIT_NAME, first_row, is_class_index, read_lines, read_numbers
from detbench_formats._values import number_text

NUMBERS = 5


@hookimpl
def provide_formats() -> list[Format]:
    summary = "PASCAL VOC devkit result files, one a class."
    return [Format(name="voc-results", summary=summary, read=read, recognize=recognize, write=write, stores=["score"])]


def recognize(source: Source) -> bool:
    files = source.files(".txt")
    if any(DEVKIT_NAME.fullmatch(file_stem(file)) for file in files):
        return True
    words = first_row(source, files) or []
    return len(words) == 1 + NUMBERS and not is_class_index(words[0]) and words[-1][-1].isdigit()


def read(source: Source, options: Options) -> Dataset:
    files = source.files(".txt")
    if not files and not (source.path.is_dir() and not any(source.path.iterdir())):
        raise InputError(f"{source.path}: holds no .txt result file. Check {source.origin.setting('path')}.")
    names = [_class_name(file) for file in files]
    for position, name in enumerate(names):
        if name in names[:position]:
            raise InputError(
                f"{files[position]}: holds the class {quoted(name)}, and so does {files[names.index(name)]}. "
                "Keep each run's files in a folder of their own."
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
        classes=Classes(names=names),
        places=places,
    )


def _class_name(file: str) -> str:
    found = DEVKIT_NAME.fullmatch(file_stem(file))
    return found[1] if found else file_stem(file)


def write(dataset: Dataset, folder: Path) -> None:
    if dataset.score is None:
        raise InputError(f"{dataset.origin}: has no scores, and voc-results holds detections only. Use `voc`.")
    stems = image_stems(dataset)
    numbers = np.column_stack([dataset.score, dataset.in_units(normalized=False).boxes.to("xyxy")])
    folder.mkdir()
    for label, name in enumerate(safe_stems(map(str, dataset.classes.keys), "class")):
        rows = np.flatnonzero(dataset.label == label)
        lines = (" ".join([stems[dataset.image[row]], *map(number_text, numbers[row])]) + "\n" for row in rows)
        (folder / f"comp4_det_test_{name}.txt").write_text("".join(lines), encoding="utf-8")
