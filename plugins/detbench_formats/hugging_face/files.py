"""Finds the files of one split, and joins them into one table."""

import os
import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from detbench.hooks.helpers import examples, is_split_name
from detbench.plugin import Dataset, InputError, Options, Places, Source
from detbench_formats.hugging_face import line_files
from detbench_formats.shared.json_lines import read_json_lines
from detbench_formats.shared.objects import OBJECTS, class_label_names, objects_dataset
from detbench_formats.shared.subfolders import no_files, of_one_split
from detbench_formats.shared.table import Table, is_text, numbered_rows
from detbench_formats.shared.table_layout import is_header

SHARD = re.compile(r"(.+?)-\d{5}-of-\d{5}.*")
"""The name of a file on the Hub, which begins with its split."""


def has_objects(file: str) -> bool:
    """A table with one row a box may have a column of that name too."""
    from detbench_formats.shared.parquet_file import opened

    with opened(file) as parquet:
        schema = parquet.schema_arrow
    return OBJECTS in schema.names and pa.types.is_nested(schema.field(OBJECTS).type) and not is_header(schema.names)


def read(source: Source, options: Options) -> Dataset:
    files = line_files(source) or source.files_below(".parquet") if source.path.is_dir() else [str(source.path)]
    if not files:
        raise no_files(source, "metadata.jsonl or .parquet")
    tables = [_table(source, file, folder) for file, folder in source.track(list(_of_split(source, files).items()))]
    return objects_dataset(_joined(tables, source))


def _of_split(source: Source, files: Sequence[str]) -> dict[str, str]:
    """The files to read, each with the folder of its images below the split's."""
    split_of = {file: split for file in files if (split := _split_in_name(file))}
    if len(split_of) < len(files) or not source.path.is_dir():
        return of_one_split(source, files)
    if len(folders := set(map(os.path.dirname, files))) > 1:
        names = sorted(os.path.relpath(folder, source.path) for folder in folders)
        cause = f"holds several configurations ({examples(names)})."
        raise source.origin.error(cause, "Set {setting} to the folder of one.", "path", code="bad-path")
    chosen = source.choose_split(dict.fromkeys(split_of.values()))
    return {file: "" for file, split in split_of.items() if split == chosen}


def _split_in_name(file: str) -> str | None:
    stem = os.path.splitext(os.path.basename(file))[0]
    name = shard[1] if (shard := SHARD.fullmatch(stem)) else stem
    is_in_split_folder = is_split_name(os.path.basename(os.path.dirname(file)))
    return name if not is_in_split_folder and (shard or is_split_name(name)) else None


def _table(source: Source, file: str, folder: str) -> Table:
    table = _read_parquet(source, file) if source.head(file).startswith("PAR1") else read_json_lines(source, file)
    if not folder or "file_name" not in table.header or not is_text(table.arrow["file_name"].type):
        return table
    names = pc.binary_join_element_wise(folder, table.arrow["file_name"].cast(pa.string()), "")
    return replace(table, arrow=table.arrow.set_column(table.header.index("file_name"), "file_name", names))


def _read_parquet(source: Source, file: str) -> Table:
    """The pictures' bytes are nearly all of such a file, and are not read."""
    from detbench_formats.shared.parquet_file import opened

    source.files_read.add(file)
    with opened(file) as parquet:
        columns = []
        for field in parquet.schema_arrow:
            if field.name == OBJECTS or not pa.types.is_nested(field.type):
                columns += [] if field.type in (pa.binary(), pa.large_binary()) else [field.name]
            elif pa.types.is_struct(field.type) and field.type.get_field_index("path") >= 0:
                columns.append(f"{field.name}.path")
        arrow = parquet.read(columns).replace_schema_metadata(parquet.schema_arrow.metadata)
        arrow.validate(full=True)  # Text is not checked for UTF-8 as it is read.
    return Table(arrow, source.origin, numbered_rows(file, 1, len(arrow)))


def _joined(tables: Sequence[Table], source: Source) -> Table:
    first = tables[0]
    if len(tables) == 1:
        return first
    files = [table.places.files[0] for table in tables]
    for table, file in zip(tables, files, strict=True):
        if class_label_names(table.arrow.schema) != class_label_names(first.arrow.schema):
            raise InputError(f"names other classes than {files[0]}.", place=file, remedy="Write every part alike.")
    try:
        arrow = pa.concat_tables([table.arrow for table in tables], promote_options="permissive")
    except pa.ArrowException as error:
        cause = f"its files have columns of different types ({error})."
        raise InputError(cause, place=source.path, remedy="Write every part alike.") from error
    file_of_row = np.repeat(np.arange(len(tables)), list(map(len, tables)))
    numbers = np.concatenate([table.places.number for table in tables])
    return Table(arrow, source.origin, Places(files, file_of_row, numbers, first.places.unit))
