"""Writes a dataset in another format. The modules that do the work are imported only once they are needed."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from detbench.api.arguments import Input, PathLike
from detbench.base.errors import InputError
from detbench.base.wording import counted, quoted
from detbench.hooks.registry import Plugins, registry_with
from detbench.schema.dataset import Dataset
from detbench.schema.notes import Note
from detbench.schema.result import SCHEMA_VERSION


class Conversion(NamedTuple):
    """What was written, and the notes of reading, joining and writing it."""

    path: Path
    format: str
    dataset: Dataset
    notes: Sequence[Note]

    def __str__(self) -> str:
        dataset = self.dataset
        rows = counted(len(dataset), "object" if dataset.score is None else "detection")
        catalogs = f"{counted(len(dataset.images), 'image')}, {counted(len(dataset.classes), 'class')}"
        return f"Wrote {rows} ({catalogs}) to {self.path} as {self.format}."

    def to_dict(self) -> dict[str, Any]:
        dataset = self.dataset
        return {
            "schema": SCHEMA_VERSION,
            "source": dataset.origin.stated(),
            "target": {"path": str(self.path), "format": self.format},
            "kind": "ground_truth" if dataset.score is None else "detections",
            "counts": {"boxes": len(dataset), "images": len(dataset.images), "classes": len(dataset.classes)},
            "notes": [note.to_dict() for note in self.notes],
        }


def convert(
    source: Input,
    path: PathLike,
    *,
    format: str,
    force: bool = False,
    checks: bool = True,
    plugins: Plugins = (),
    **options: Any,
) -> Conversion:
    """Reads, checks and writes. `source` may be a mapping of `source.*` keys; `options` are the `target.*` keys."""
    from detbench.api.convert.job import prepare

    return prepare(source, {"path": path, "format": format, **options}, registry_with(plugins), force, checks).run()


def save(
    dataset: Dataset, path: PathLike, *, format: str, force: bool = False, plugins: Plugins = (), **options: Any
) -> list[Note]:
    """Writes a dataset to a file or folder. Returns a note for whatever the format cannot hold, or changes."""
    if not isinstance(dataset, Dataset):
        raise InputError(f"save takes a Dataset first, not {quoted(dataset)}.", remedy="Read files with load().")
    conversion = convert(dataset, path, format=format, force=force, plugins=plugins, **options)
    return [note for note in conversion.notes if note not in dataset.notes]
