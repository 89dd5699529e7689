"""Gives a result's match table, and writes it for `--matches`."""

from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from detbench.api.arguments import PathLike
from detbench.api.config import Config, not_on_cluster
from detbench.base.csv_text import CsvColumn, csv_blocks
from detbench.base.errors import InputError
from detbench.base.writing import write_bytes
from detbench.hooks.registry import Plugins, Registry, registry_with
from detbench.measure.match_table.outcomes import steps_of
from detbench.read.attributes import with_truth_attributes
from detbench.schema.result import MetricResult, Result

if TYPE_CHECKING:
    import pyarrow as pa

SUFFIXES = (".csv", ".parquet")


def matches_of(result: MetricResult, iou: float | None, plugins: Plugins) -> "pa.Table":
    return _table(result, iou, registry_with(plugins))


def check_matches(config: Config, path: PathLike) -> None:
    """For the moment before reading, so that nothing is done in vain."""
    if Path(path).suffix.lower() not in SUFFIXES:
        remedy = f"End the path with {' or '.join(SUFFIXES)}."
        raise InputError("its suffix names no table.", "bad-setting", place=path, remedy=remedy, setting="--matches")
    if config.cluster is not None:
        raise not_on_cluster("--matches cannot be written on one.", "Leave it out, or")
    steps_of(config.metrics[0])


def write_matches(result: Result, config: Config, path: PathLike) -> None:
    """The table of the first metric, at its first threshold."""
    table = _table(result[config.metrics[0].label], None, config.registry)
    write_bytes(Path(path), _as_csv(table) if Path(path).suffix.lower() == ".csv" else _as_parquet(table))


def _table(result: MetricResult, iou: float | None, registry: Registry) -> "pa.Table":
    from detbench.measure.match_table.table import match_table

    if result.source is None:
        cause = (
            "this result has no match table, since it does not hold its input: it is a slice, was pickled, "
            "or comes from an Evaluator, a cluster or `without_inputs`."
        )
        remedy = "Take the table from a result of `evaluate`, or of `evaluator.compute(keep_inputs=True)`."
        raise InputError(cause, "no-matches", remedy=remedy)
    pair, metric = result.source
    return match_table(with_truth_attributes(pair, registry), metric, iou)


def _as_csv(table: "pa.Table") -> bytes:
    import pyarrow as pa

    def cells(column: pa.Array) -> CsvColumn:
        if pa.types.is_floating(column.type):
            return np.asarray(column.to_numpy(zero_copy_only=False))
        if column.null_count == len(column):
            return np.full(len(column), np.nan)
        encoded = column.dictionary_encode(null_encoding="encode")
        return encoded.dictionary.to_pylist(), encoded.indices.to_numpy()

    return b"".join(csv_blocks((name, cells(table[name].combine_chunks())) for name in table.column_names))


def _as_parquet(table: "pa.Table") -> bytes:
    import pyarrow as pa
    import pyarrow.parquet as pq

    sink = pa.BufferOutputStream()
    pq.write_table(table, sink)
    return bytes(sink.getvalue())
