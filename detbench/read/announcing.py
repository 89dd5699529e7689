"""The line with which a command says what it has read."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from detbench.base.wording import counted
from detbench.hooks.source import Progress

if TYPE_CHECKING:
    from detbench.schema.dataset import Dataset


@dataclass(frozen=True)
class Announcer:
    """A `Progress` that is also told of each dataset once it is read. Only the command line makes one."""

    tell: Callable[[str], None]
    bar: Progress | None = None

    def __call__(self, what: str, done: int, total: int) -> None:
        if self.bar:
            self.bar(what, done, total)


def unannounced(progress: Progress | None) -> Progress | None:
    """Only the progress bar, for a reading that may not be the final one."""
    return progress.bar if isinstance(progress, Announcer) else progress


def announce(progress: Progress | None, dataset: Dataset, box_count: int | None = None) -> None:
    """`box_count` is for a cluster, where the dataset stands for rows that are elsewhere."""
    if not isinstance(progress, Announcer):
        return
    origin = dataset.origin
    side = (origin.role or "source").replace("_", " ")
    split = "" if origin.split is None else f", split {origin.split}"
    images = counted(len(dataset.images), "image")
    boxes = counted(len(dataset) if box_count is None else box_count, "box")
    progress.tell(f"{side}: {origin} ({origin.format}{split}): {images}, {boxes}")
