"""Opens a Parquet file, with one clear error for whatever is wrong with it."""

from collections.abc import Iterator
from contextlib import contextmanager

import pyarrow as pa
import pyarrow.parquet as pq

from detbench.plugin import InputError

REWRITE = "Write or copy it again."


@contextmanager
def opened(file: str) -> Iterator[pq.ParquetFile]:
    try:
        with open(file, "rb") as data:  # Given a path, pyarrow would take some names for URLs.
            yield pq.ParquetFile(data, page_checksum_verification=True)
    except (OSError, pa.ArrowException, UnicodeDecodeError) as error:
        reason = str(getattr(error, "strerror", None) or error).strip().partition("\n")[0].rstrip(".")
        raise InputError(f"cannot be read as Parquet ({reason}).", "bad-file", place=file, remedy=REWRITE) from error
