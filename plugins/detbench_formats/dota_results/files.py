"""Reads and writes DOTA's result files."""

from pathlib import Path

from detbench.hooks.helpers import file_stem
from detbench.plugin import Dataset, Options, Source
from detbench_formats.dota_results import result_files
from detbench_formats.shared.class_files import read_class_files, write_class_files
from detbench_formats.shared.corners import corner_rows
from detbench_formats.shared.first_rows import DOTA_PREFIX


def read(source: Source, options: Options) -> Dataset:
    return read_class_files(source, result_files(source), _class_name, "x1 y1 x2 y2 x3 y3 x4 y4")


def _class_name(file: str) -> str:
    return file_stem(file).removeprefix(DOTA_PREFIX)


def write(dataset: Dataset, folder: Path) -> None:
    write_class_files(dataset, folder, corner_rows(dataset), DOTA_PREFIX, _class_name, "dota")
