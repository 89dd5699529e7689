"""Tables whose log says which Parquet files count. The others hold deleted or overwritten rows."""

import os
from itertools import takewhile
from pathlib import Path

MARKS = {
    "Delta": "_delta_log",
    "Hudi": ".hoodie",
    "Iceberg": "metadata/*.metadata.json",
    "Spark streaming": "_spark_metadata",
}


def logged_table(folder: Path) -> str | None:
    """The kind of table that the folder is, or that it is a partition or the `data` folder of."""
    if not folder.is_dir():
        return None
    folder = Path(os.path.abspath(folder))
    inner = takewhile(lambda part: "=" in part.name or part.name == "data", [folder, *folder.parents])
    roots = [folder, *(part.parent for part in inner)]
    return next((kind for kind, mark in MARKS.items() for root in roots if any(root.glob(mark))), None)
