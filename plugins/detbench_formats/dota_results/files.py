"""Reads and writes DOTA's result files."""

from pathlib import Path

from detbench.hooks.helpers import file_stem
from detbench.hooks.shapes import RotatedBoxes
from detbench.plugin import Classes, Dataset, Options, Source
from detbench_formats.dota_results import result_files
from detbench_formats.shared.class_files import read_class_files, write_class_files
from detbench_formats.shared.corners import corner_rows
from detbench_formats.shared.first_rows import DOTA_PREFIX


def read(source: Source, options: Options) -> Dataset:
    rows = read_class_files(source, result_files(source), _class_name, "x1 y1 x2 y2 x3 y3 x4 y4")
    rotated = RotatedBoxes(rows.coordinates.reshape(-1, 4, 2))
    return Dataset(
        image=rows.image,
        label=rows.places.file,
        boxes=rotated.enclosing(),
        shapes={"rotated": rotated},
        boxes_derived=True,
        score=rows.score,
        images=rows.images,
        classes=Classes(names=rows.class_names),
        places=rows.places,
    )


def _class_name(file: str) -> str:
    return file_stem(file).removeprefix(DOTA_PREFIX)


def write(dataset: Dataset, folder: Path) -> None:
    write_class_files(dataset, folder, corner_rows(dataset), DOTA_PREFIX, _class_name, "dota")
