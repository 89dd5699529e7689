"""What a format plugin provides."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from detbench.base.processes import Jobs
from detbench.hooks.description import Description
from detbench.hooks.source import Source
from detbench.schema.notes import Note

if TYPE_CHECKING:
    from detbench.schema.dataset import Dataset
    from detbench.schema.target import WriteOptions


@dataclass(frozen=True, kw_only=True, eq=False)
class InMemory:
    """How a format reads objects that are given in place of a path."""

    kinds: str
    """What it takes, for the error about an object that no format reads: "a pandas DataFrame"."""
    recognize: Callable[[Any], bool]
    """Sees every object, so it must be quick and import no library. For an iterator, it gets a list of one item."""
    snapshot: Callable[[Any], Any]
    """Called once. It takes from the object what `read` needs, in a form that can be pickled, and changes nothing."""
    read: Callable[[Any, Source, Any], Dataset]
    """`read(snapshot, source, options)` is as `Format.read`. It may be called again, for other shapes or splits."""
    write: Callable[[Dataset, str], Any] | None = None
    """`write(dataset, library)` serves `Dataset.to_arrow` and `to_pandas`. Only the format `dataframe` is asked."""


def _read_no_files(source: Source, options: Any) -> Dataset:
    cause = f"{source.origin.format} reads only objects in memory."
    raise source.origin.error(cause, "Remove {setting}.", "format", code="bad-setting")


@dataclass(frozen=True, kw_only=True, eq=False)
class Format(Description):
    """A way to read boxes, and perhaps to write them."""

    read: Callable[[Source, Any], Dataset] = _read_no_files
    """Reads the files as they are written. The core applies the common options afterwards."""
    in_memory: InMemory | None = None
    """For objects. A format that has this needs no `read`."""
    recognize: Callable[[Source], bool] | None = None
    """A quick look that lets users leave `format` out."""
    priority: int = 0
    """Of several formats that recognise a path, the highest is read, unless another has files there for other images.

    Formats that often lie beside another as a by-product, such as tables, are below 0.
    """
    file_suffix: str = ""
    """For a format with one file an image, named after it: those files' suffix in lower case, such as `.xml`."""
    find_classes: Callable[[Source, Any], Path | None] | None = None
    """Finds the file of names that belongs to the data: the default for `classes`."""
    jobs: Callable[[Source, Any], Jobs | None] | None = None
    """`jobs(source, options)` gives what `read` will pass to `Source.map`, so that helpers can begin before it does."""
    parts: Callable[[Source, Any], Sequence[Callable[[], Dataset]]] | None = None
    """For a cluster: functions that can be pickled, each reading a bounded part of the rows, in the order of `read`."""
    region_classes: Sequence[str] = ()
    """Classes that mark no objects but places to leave out, such as KITTI's `DontCare`, in any letter case."""
    score_advice: str = ""
    """How to get scores into this format, for the error `no-scores`. `{section}` stands for the config's section."""
    write: Callable[..., object] | None = None
    """`write(dataset, path)` creates a file or folder at a path that does not exist yet. It may return a `Written`."""
    write_options: type[WriteOptions] | None = None
    """The writer's own options. It is then called as `write(dataset, path, options)`."""
    merge: Callable[[Path, Source, Any], Iterable[str]] | None = None
    """`merge(draft, existing, options)` fits a written folder to the one that it is about to be laid over.

    It returns the subfolders in which an earlier conversion's files are to stay, such as those of other splits.
    """
    review: Callable[[Source, Any], Iterable[Note]] | None = None
    """`review(written, options)` says what a ground truth still lacks, once it is in its place."""
    stores: Sequence[str] = ()
    """What the writer keeps besides boxes, images and classes: any of `STORABLE`, `extras.NAME` and `tags.NAME`.

    Shapes are fitted to this before the writer gets them. `mask` alone means one polygon a row, and `rotated` alone
    means rectangles.
    """

    @property
    def reads_files(self) -> bool:
        return self.read is not _read_no_files
