"""Writes files whole or not at all."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from detbench.align.image_set import waits_for_truth
from detbench.descriptions import Format
from detbench.errors import ArrayError, InputError, counted
from detbench.reading.image_files import with_header_sizes
from detbench.registry import Provided
from detbench.schema.dataset import Dataset
from detbench.schema.origin import FROM_TRUTH
from detbench.schema.result import Note


@contextmanager
def staged(path: Path) -> Iterator[Path]:
    """Yields a path to create. What is made there takes the place of `path` once the block ends without error."""
    try:
        target = Path(os.path.realpath(path))  # A link stays a link.
        target.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".detbench-", dir=target.parent) as scratch:
            draft = Path(scratch, target.name)
            yield draft
            if target.is_file():
                shutil.copymode(target, draft)
            elif target.is_dir() and draft.is_dir():
                target.rmdir()  # Fails unless it is empty.
            os.replace(draft, target)
    except OSError as error:
        raise InputError(f"{path}: cannot be written ({error.strerror}). Choose another path.") from error


def write_text(path: Path, text: str) -> None:
    data = text.encode(errors="backslashreplace")
    if os.path.exists(path) and (
        path.is_char_device() or path.is_fifo()
    ):  # /dev/null or a pipe, which must not be replaced.
        path.write_bytes(data)
        return
    with staged(path) as draft:
        draft.write_bytes(data)


def write_dataset(dataset: Dataset, path: Path, entry: Provided[Format]) -> list[Note]:
    if entry.item.write is None:
        raise InputError(f"{entry} can be read but not written. Choose another format.")
    if os.path.exists(path) and not (path.is_dir() and not any(path.iterdir())):
        raise InputError(f"{path}: exists already. Remove it, or choose another path.")
    if dataset.origin.options.classes == FROM_TRUTH:
        raise InputError(f"{dataset.origin}: `classes: {FROM_TRUTH}` names nothing here. Give the names instead.")
    if waits_for_truth(dataset):
        raise InputError(
            f"{dataset.origin}: has bare image ids, so its `image_set` needs a ground truth. Leave it out."
        )
    dataset = replace(dataset, images=with_header_sizes(dataset.images))
    with staged(path) as draft, entry.blamed(f"writing {path}"):
        entry.item.write(dataset, draft)
        if not draft.exists():
            raise ArrayError("it wrote nothing")
    return [
        Note(
            "not-stored",
            count,
            f"{entry.item.name} does not store `{what}`, which {counted(count, 'row')} had.",
        )
        for what, count in _optional_content(dataset).items()
        if count and what not in entry.item.stores
    ]


def _optional_content(dataset: Dataset) -> dict[str, int]:
    return {
        "score": 0 if dataset.score is None else len(dataset),
        "area": int((dataset.areas() != dataset.boxes.areas()).sum()),
        "crowd": int(dataset.flags("crowd").sum()),
        "difficult": int(dataset.flags("difficult").sum()),
    }
