"""Turns the tables of pandas, polars and Hugging Face's `datasets` into Arrow tables."""

from contextlib import suppress
from typing import Any

import numpy as np
import pyarrow as pa

from detbench.hooks.helpers import Origin
from detbench.plugin import Places
from detbench_formats.shared.kinds import is_instance
from detbench_formats.shared.table import Table

ROWS_AT_ONCE = 1_000
METADATA = "detbench"
"""The key in a pandas DataFrame's `attrs` that holds the Arrow schema's metadata."""


def as_arrow(value: Any) -> pa.Table:
    """Takes whatever has `column_names`. Pictures are neither decoded nor kept."""
    if is_instance(value, "datasets", "Dataset", "IterableDataset"):
        return _of_hugging_face(value)
    if is_instance(value, "pandas", "DataFrame"):
        return _without_pictures(_of_pandas(value))
    if is_instance(value, "polars", "DataFrame"):
        return _without_pictures(value.to_arrow())
    return _without_pictures(pa.Table.from_batches([value]) if isinstance(value, pa.RecordBatch) else value)


def as_pandas(arrow: pa.Table) -> Any:
    frame = arrow.to_pandas()
    frame.attrs[METADATA] = {key.decode(): text.decode() for key, text in arrow.schema.metadata.items()}
    return frame


def placed(arrow: pa.Table, origin: Origin) -> Table:
    """Rows count from 0, as these libraries count them."""
    return Table(arrow, origin, Places([str(origin)], np.zeros(len(arrow), np.int64), range(len(arrow)), "row"))


def _of_hugging_face(dataset: Any) -> pa.Table:
    """In the format `arrow`, a dataset applies its selection of rows, but no decoding and no transform."""
    if getattr(dataset, "_indices", "unknown") is None:  # No rows are selected, which spares a deep copy.
        return _without_pictures(dataset.data.table)
    batches = [_without_pictures(batch) for batch in dataset.with_format("arrow").iter(ROWS_AT_ONCE)]
    schema = dataset.features.arrow_schema if dataset.features else pa.schema([])
    if not batches:
        return _without_pictures(schema.empty_table())
    arrow = pa.concat_tables(batches, promote_options="permissive").combine_chunks()
    return arrow.replace_schema_metadata(schema.metadata)


def _of_pandas(frame: Any) -> pa.Table:
    columns = [(name, frame.index.get_level_values(name)) for name in frame.index.names if name is not None]
    columns = [(name, cells) for name, cells in columns if name not in frame.columns]
    columns += frame.items()
    arrays = [(str(name), array) for name, cells in columns if (array := _of_series(cells)) is not None]
    names = [name for name, _ in arrays]
    return pa.table([array for _, array in arrays], names=names, metadata=frame.attrs.get(METADATA))


def _of_series(cells: Any) -> pa.Array | None:
    """None for a column of objects that are no numbers, text or lists, such as pictures."""
    with suppress(pa.ArrowException, OverflowError):
        return pa.array(cells.copy(), from_pandas=True)  # Arrow would share the numbers, which may yet be changed.
    values = [None if is_missing else _plain(cell) for cell, is_missing in zip(cells, cells.isna(), strict=True)]
    with suppress(pa.ArrowException, OverflowError):
        return pa.array(values)
    if all(isinstance(value, str | int | float | None) for value in values):
        return pa.array([None if value is None else str(value) for value in values])
    return None


def _plain(cell: Any) -> Any:
    """Tensors become numbers or lists, and paths text."""
    if isinstance(cell, list | tuple):
        return list(map(_plain, cell))
    return cell.tolist() if hasattr(cell, "tolist") else cell.__fspath__() if hasattr(cell, "__fspath__") else cell


def _without_pictures(arrow: pa.Table) -> pa.Table:
    """Of `{"bytes": ..., "path": ...}`, only the path stays."""
    for column, field in reversed(list(enumerate(arrow.schema))):
        if pa.types.is_struct(field.type) and {"bytes", "path"} <= {member.name for member in field.type}:
            paths = arrow[column].flatten()[field.type.get_field_index("path")]
            arrow = arrow.set_column(column, f"{field.name}.path", paths)
        elif field.type in (pa.binary(), pa.large_binary()) and not field.name.lower().endswith(("id", "name")):
            arrow = arrow.remove_column(column)
    return arrow
