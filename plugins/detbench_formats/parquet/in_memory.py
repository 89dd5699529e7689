"""Data frames and Arrow tables with one row a box. Those that detbench made have the columns of its Parquet files."""

from dataclasses import replace

import numpy as np
import pyarrow as pa

from detbench.plugin import Dataset, InputError, Note, Source
from detbench_formats.parquet import ParquetOptions, schema
from detbench_formats.shared.frames import as_pandas, placed
from detbench_formats.shared.table_dataset import nested_table_dataset


def read(arrow: pa.Table, source: Source, options: ParquetOptions) -> Dataset:
    columns = options.columns or {}
    if not arrow.num_columns and source.origin.role == "detections":  # As `DataFrame([])` has it.
        return Dataset.from_arrays(image=[], label=[], boxes=[], score=[], box_format="xyxy")
    if schema.HEADER_KEY in (arrow.schema.metadata or {}):
        dataset = _read_ours(arrow, source, columns)
    else:
        dataset = nested_table_dataset(placed(arrow, source.origin), columns)
    # These two may be views of the user's own columns.
    numbers = {name: column.copy() for name in ("score", "area") if (column := getattr(dataset, name)) is not None}
    return replace(dataset, **numbers)


def _read_ours(arrow: pa.Table, source: Source, stated_columns: dict[str, str | None]) -> Dataset:
    from detbench_formats.parquet.reader import read_table

    try:
        dataset = read_table(arrow, source, stated_columns)
    except pa.ArrowException as error:
        cause = f"a column is not of the type that detbench gave it ({error})."
        raise InputError(cause, place=source.origin, remedy="Correct it.") from error
    was_filtered = arrow.schema.metadata.get(schema.ROWS_KEY) != b"%d" % len(arrow)
    without_rows = len(dataset.images) - int(np.count_nonzero(np.bincount(dataset.image)))
    if not (was_filtered and without_rows and dataset.score is None):
        return dataset
    cause = f"The rows of {source.origin} have changed, but it still lists {{count}} with no row, as backgrounds."
    remedy = f"To leave images out, set {source.origin.setting('image_set')}."
    setting = source.origin.config_key("image_set")
    return dataset.noted(Note.of("images-kept", without_rows, "image", cause, remedy=remedy, setting=setting))


def write(dataset: Dataset, library: str) -> object:
    from detbench_formats.parquet.writer import as_table

    arrow = as_table(dataset)
    return as_pandas(arrow) if library == "pandas" else arrow
