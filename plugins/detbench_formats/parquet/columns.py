"""Turns the columns of a stretch of rows into arrays, whatever types their writer chose."""

from dataclasses import dataclass
from typing import Any

import msgspec
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from detbench.hooks.helpers import Flags, Floats, Ints, quoted
from detbench.plugin import InputError
from detbench_formats.parquet import schema
from detbench_formats.parquet.catalogs import two_names
from detbench_formats.parquet.footers import Footer, damaged, is_text


@dataclass(frozen=True)
class Rows:
    footer: Footer
    table: pa.Table
    number: Ints  # (rows,): each one's place in the file, counted from 1

    def has(self, role: str) -> bool:
        return role in self.footer.columns

    def boxed(self) -> Flags:
        """A row with neither class nor box only lists its image."""
        names = [*self.footer.box, *(own for role, own in self.footer.columns.items() if role.startswith("class_"))]
        if not all(self.table[name].null_count for name in names):
            return np.ones(len(self.table), dtype=np.bool_)
        boxed: Flags = np.logical_or.reduce([self.table[name].is_valid().to_numpy() for name in names])
        return boxed

    def only(self, kept: Flags) -> "Rows":
        return self if kept.all() else Rows(self.footer, self.table.filter(kept), self.number[kept])

    def numbers(self, role: str) -> Floats:
        """NaN where a value is missing."""
        if not self.has(role):
            return np.full(len(self.table), np.nan)
        name = self.footer.columns[role]
        return self._floats(self.table[name], name)

    def flags(self, role: str) -> Flags:
        flags: Flags = np.nan_to_num(self.numbers(role)) != 0
        return flags

    def boxes(self) -> Floats:
        if len(self.footer.box) == 4:
            return np.column_stack([self._floats(self.table[name], name) for name in self.footer.box])
        (name,) = self.footer.box
        try:
            lengths = pc.list_value_length(self.table[name]).to_numpy()
        except pa.ArrowException as error:
            raise self._error(name, f"holds {self.table[name].type}, not lists of four numbers") from error
        if (lengths != 4).any():
            raise self._error(name, "must hold four numbers", int(np.argmax(lengths != 4)))
        return self._floats(pc.list_flatten(self.table[name]), name).reshape(-1, 4)

    def keys(self, kind: str) -> tuple[schema.Listing, Ints]:
        """The distinct images or classes in the order first seen, and each row's position among them."""
        by_id, named = self.has(f"{kind}_id"), self.has(f"{kind}_name")
        encoded = self._key_column(f"{kind}_id" if by_id else f"{kind}_name").dictionary_encode()
        position, distinct = encoded.indices.to_numpy().astype(np.int64), encoded.dictionary.to_pylist()
        if not (by_id and named):
            return (schema.Listing(ids=distinct) if by_id else schema.Listing(names=distinct)), position
        names = self._key_column(f"{kind}_name")
        first_rows = np.searchsorted(np.maximum.accumulate(position), np.arange(len(distinct)))
        own = names.take(first_rows)
        if (row := pc.index(pc.equal(own.take(position), names), False).as_py()) >= 0:
            where = f"{self.footer.file}, row {self.number[row]}"
            raise two_names(where, kind, distinct[position[row]], own[position[row]].as_py(), names[row].as_py())
        return schema.Listing(distinct, own.to_pylist()), position

    def extra(self, name: str) -> NDArray[Any]:
        column: NDArray[Any] = self.table[schema.EXTRA + name].to_numpy()
        if name not in self.footer.header.json_extras:
            return column
        try:
            return np.fromiter(map(msgspec.json.decode, column), object, len(column))
        except (msgspec.DecodeError, TypeError, RecursionError) as error:
            raise damaged(self.footer.file, f"the extra {quoted(name)} is not JSON") from error

    def _floats(self, column: pa.ChunkedArray, name: str) -> Floats:
        try:
            if pa.types.is_decimal(column.type):  # Through text, each becomes the nearest float.
                column = column.cast(pa.string())
            floats: Floats = column.cast(pa.float64()).to_numpy()
        except pa.ArrowException as error:
            raise self._error(name, f"must hold numbers ({error})") from error
        return floats

    def _key_column(self, role: str) -> pa.Array:
        name = self.footer.columns[role]
        column = self.table[name]
        text = is_text(column.type) or role.endswith("_name")
        try:
            column = column.cast(pa.large_string() if text else pa.uint64() if column.type == "uint64" else pa.int64())
        except pa.ArrowException as error:
            raise self._error(name, f"must hold whole numbers or text ({error})") from error
        if column.null_count:
            raise self._error(name, "is empty", pc.index(column.is_null(), True).as_py())
        return column.combine_chunks()

    def _error(self, name: str, problem: str, row: int | None = None) -> InputError:
        where = self.footer.file if row is None else f"{self.footer.file}, row {self.number[row]}"
        return InputError(f"{where}: the column {quoted(name)} {problem}. Correct it.", code="bad-file")
