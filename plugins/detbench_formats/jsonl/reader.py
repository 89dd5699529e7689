"""Hands the lines to the reader of tables."""

from detbench.plugin import Dataset, Source
from detbench_formats.jsonl import JsonLinesOptions, line_files
from detbench_formats.shared.json_lines import read_json_lines
from detbench_formats.shared.subfolders import only_file
from detbench_formats.shared.table_dataset import nested_table_dataset


def read(source: Source, options: JsonLinesOptions) -> Dataset:
    table = read_json_lines(source, only_file(source, line_files(source), "JSON Lines"))
    return nested_table_dataset(table, options.columns or {})
