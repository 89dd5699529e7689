"""Finds a CSV file and its header, and hands the rows to the reader of tables."""

from collections.abc import Mapping, Sequence

from detbench.plugin import Dataset, InputError, Source
from detbench_formats.csv import CsvOptions
from detbench_formats.shared.headers import Header, find_header, possible_headers, table_files
from detbench_formats.shared.subfolders import only_file
from detbench_formats.shared.table_dataset import table_dataset
from detbench_formats.shared.table_layout import folded, is_header, role_of
from detbench_formats.shared.text_table import read_table


def read(source: Source, options: CsvOptions) -> Dataset:
    columns = options.columns
    if isinstance(columns, list) and {"image", "image_id"}.isdisjoint(map(role_of, columns)) and source.path.is_dir():
        from detbench_formats.csv.per_image import read_per_image

        return read_per_image(source, columns, options.decimal)
    files = table_files(source)
    file = only_file(source, [file for file in files if find_header(source, file, is_header)] or files, "CSV")
    header = _header(source, file, columns)
    table = read_table(source, file, header, options.decimal, has_header=not isinstance(columns, list))
    return table_dataset(table, columns if isinstance(columns, dict) else {})


def _header(source: Source, file: str, columns: Mapping[str, str | None] | Sequence[str] | None) -> Header:
    """The line with the most known names, and of several the widest, for the message about what it lacks."""
    lines = list(possible_headers(source.head(file)))
    if not lines:
        problem = "has no commas, semicolons or tabs between columns" if source.head(file).strip() else "is empty"
        raise InputError(f"the file {problem}.", place=file, remedy="Save it again as CSV, or check the format.")
    if isinstance(columns, Sequence):
        fitting = next((line for line in lines if len(line.cells) == len(columns)), lines[0])
        return Header(list(columns), fitting.delimiter, 0)
    stated_names = {folded(name) for name in (columns or {}).values() if name}

    def known_names(line: Header) -> int:
        return sum(bool(role_of(cell)) or folded(cell) in stated_names for cell in line.cells)

    return max(lines, key=lambda line: (known_names(line), len(line.cells)))
