"""Reads a folder with one headerless table an image, named after it, as VisDrone has them."""

from dataclasses import replace

import numpy as np
import pyarrow as pa

from detbench.hooks.helpers import counted, look_up
from detbench.plugin import Dataset, Images, InputError, Source
from detbench_formats.shared.first_rows import without_class_list
from detbench_formats.shared.headers import SUFFIXES, Header, possible_headers
from detbench_formats.shared.lines import read_lines
from detbench_formats.shared.subfolders import image_files, no_files
from detbench_formats.shared.table import arrow_copy
from detbench_formats.shared.table_dataset import table_dataset
from detbench_formats.shared.text_table import parse_table, width_of


def read_per_image(source: Source, columns: list[str], decimal: str | None) -> Dataset:
    if not (all_files := without_class_list(source.files_below(".txt", *SUFFIXES))):
        raise no_files(source, ".txt or .csv")
    files, names, notes = image_files(source, all_files)
    lines, places = read_lines(source, files)
    delimiter = next((line.delimiter for line in possible_headers("".join(lines[:1]))), ",")
    width = width_of(columns)
    lines = [line.rstrip(f"{delimiter} ") for line in lines]
    for row, line in enumerate(lines):  # Checked here, where the row's own file is known.
        if (count := line.count(delimiter) + 1) != width:
            cause = f"has {counted(count, 'cell')}, not {width}."
            raise source.origin.error(cause, "Correct it, or check {setting}.", "columns", place=places.describe(row))

    header = Header(columns, delimiter, 0)
    data = arrow_copy("\n".join(lines).encode())
    table = parse_table(source, str(source.path), data, header, decimal, has_header=False)
    if len(table) != len(lines):
        raise InputError("a quoted cell runs over several lines.", place=source.path, remedy="Check the quotes.")
    image = pa.array(np.array(names, dtype=object)[places.file], pa.large_string())
    dataset = table_dataset(replace(table, arrow=table.arrow.append_column("image", image), places=places), {})
    # An empty file lists its image too.
    position = look_up([name.strip() for name in names], dataset.images.keys)
    return dataset.reindexed("image", position, images=Images(names=names)).noted(*notes)
