"""Reads and writes VOC result files."""

from pathlib import Path

from detbench.hooks.helpers import file_stem
from detbench.plugin import Dataset, Options, Source
from detbench_formats.shared.class_files import read_class_files, write_class_files
from detbench_formats.shared.first_rows import DEVKIT_NAME
from detbench_formats.voc_results import ResultsWriteOptions, result_files


def read(source: Source, options: Options) -> Dataset:
    return read_class_files(source, result_files(source), _class_name, "xmin ymin xmax ymax")


def _class_name(file: str) -> str:
    match = DEVKIT_NAME.fullmatch(file_stem(file))
    return match[1] if match else file_stem(file)


def write(dataset: Dataset, folder: Path, options: ResultsWriteOptions) -> None:
    corners = dataset.in_units(normalized=False).boxes.to("xyxy")
    write_class_files(dataset, folder, corners, options.prefix, _class_name, "voc")
