"""What a reader is handed: the path, and ways to read it that honour the common options."""

import os
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from detbench.base import text
from detbench.base.errors import InputError
from detbench.base.image_names import image_stem
from detbench.base.processes import map_in_processes
from detbench.base.text import FilePath
from detbench.hooks.splits import choose_split
from detbench.schema.origin import Origin

_CLUTTER = re.compile(r"\.|_*readme(\..*)?\.txt$", re.IGNORECASE)
_HIDDEN_FOLDERS = (".", "__MACOSX", "@eaDir", "lost+found")
MOST_HEADS_KEPT = 256
T = TypeVar("T")
Job = TypeVar("Job")
Progress = Callable[[str, int, int], None]
"""Is told what is being read, how many steps are done and how many there are."""


class Listing(NamedTuple):
    """The names in a folder, in order."""

    files: list[str]
    folders: list[str]


class Source:
    """Methods that take a `file` default to `path` itself."""

    def __init__(self, origin: Origin, progress: Progress | None = None, subfolders: bool = True) -> None:
        self.origin = origin
        self.path = origin.path or Path()
        self._progress = progress
        self._subfolders = subfolders
        self.files_read: set[str] = set()
        self.unread: dict[str, int] = {}
        """What the reader left out, and from how many rows. It is added to `Dataset.unread`."""
        self.split: str | None = None
        self.splits: tuple[str, ...] = ()
        self._heads: dict[str, str] = {}
        self._listings: dict[Path, Listing] = {}
        self._files_by_suffix: dict[tuple[Path, tuple[str, ...]], list[str]] = {}

    def data(self, file: FilePath | None = None) -> bytes:
        return text.read_bytes(self._noted(file))

    def stretch(self, file: FilePath, start: int, stop: int | None = None) -> bytes:
        """Some of a file's bytes."""
        with open(self._noted(file), "rb") as opened:
            opened.seek(start)
            return opened.read(-1 if stop is None else stop - start)

    def text(self, file: FilePath | None = None) -> str:
        return text.read_text(self._noted(file), self.origin.options.encoding, self.origin.config_key("encoding"))

    def head(self, file: FilePath | None = None) -> str:
        """The first few thousand characters, for `recognize`. A folder has none."""
        path = os.fspath(file or self.path)
        if path in self._heads:  # Each format that looks at the file asks again.
            return self._heads[path]
        data = b"" if os.path.isdir(path) else text.read_bytes(path, 8192)
        head = data.decode(text.codec_of(data, self.origin.options.encoding), "replace")
        if len(self._heads) < MOST_HEADS_KEPT:
            self._heads[path] = head
        return head

    def read_copy(self, pieces: Iterable[bytes], name: str, read: Callable[[], T]) -> T:
        """Calls `read` while `path` is a temporary file of this name and content.

        Its error, or the places and notes of its dataset, then name the true path.
        """
        from detbench.hooks.copies import read_copy

        return read_copy(self, pieces, name, read)

    def read_plain(self, read: Callable[[], T]) -> T:
        """For the core: calls `read` while `path` is a plain file or folder, even if a pipe or .gz file was given."""
        if not needs_copy(self.origin):
            return read()
        from detbench.hooks.copies import read_unpacked

        return read_unpacked(self, read)

    def chunks(self, length: int, file: FilePath | None = None) -> Iterator[str]:
        """A large file's text, so many characters at a time. Moves the progress bar."""
        file = self._noted(file)
        codec = text.codec_of(text.read_bytes(file, 4), self.origin.options.encoding)
        size = os.path.getsize(file)
        with open(file, encoding=codec, newline="") as opened:
            try:
                while chunk := opened.read(length):
                    self._advance(os.lseek(opened.fileno(), 0, os.SEEK_CUR), size)
                    yield chunk
            except UnicodeDecodeError:
                self.text(file)  # Raises, with the line.
                raise

    def json(self, kind: type[T], file: FilePath | None = None) -> T:
        """JSON as the given type: dataclasses, msgspec structs, lists, dicts."""
        return text.parse_json(self.text(file), kind, file or self.path)

    def yaml(self, file: FilePath | None = None) -> Any:
        """YAML in which every value is text."""
        return text.parse_yaml(self.text(file), file or self.path, typed=False)

    def files(self, *suffixes: str, folder: Path | None = None) -> list[str]:
        """The paths of a folder's files with these suffixes, in name order, less hidden files and READMEs.

        Where `path` is a file, it is the only one.
        """
        folder = folder or self.path
        if not folder.is_dir():
            return [str(folder)] if folder.is_file() and folder.name.lower().endswith(suffixes) else []
        if (folder, suffixes) not in self._files_by_suffix:  # Each format that looks at the folder asks again.
            prefix = os.path.join(folder, "") if folder.parts else ""
            names = (name for name in self._listing(folder).files if name.lower().endswith(suffixes))
            self._files_by_suffix[folder, suffixes] = [prefix + name for name in names if not _CLUTTER.match(name)]
        return self._files_by_suffix[folder, suffixes].copy()

    def files_below(self, *suffixes: str, folder: Path | None = None) -> list[str]:
        """As `files`, and then those of each subfolder that is not hidden. Links are followed, each folder once."""
        files = []
        seen = set()
        pending = [folder or self.path]
        while pending:
            current = pending.pop()
            if (real_path := os.path.realpath(current)) in seen:
                continue
            seen.add(real_path)
            files += self.files(*suffixes, folder=current)
            if self._subfolders:
                pending += reversed(self.folders(current))
        return files

    def folders(self, folder: Path | None = None) -> list[Path]:
        """A folder's subfolders, in name order, less hidden ones."""
        folder = folder or self.path
        return [folder / name for name in self._listing(folder).folders] if folder.is_dir() else []

    def _listing(self, folder: Path) -> Listing:
        if folder not in self._listings:
            files, folders = [], []
            try:
                with os.scandir(folder) as entries:
                    for entry in entries:
                        if not entry.is_dir():
                            files.append(entry.name)
                        elif not entry.name.startswith(_HIDDEN_FOLDERS):
                            folders.append(entry.name)
            except OSError as error:
                raise InputError(f"cannot be listed ({error.strerror}).", place=folder) from error
            self._listings[folder] = Listing(sorted(files), sorted(folders))
        return self._listings[folder]

    def choose_split(self, available: Iterable[str]) -> str:
        """Tells the core which splits the dataset has, and returns the one to read."""
        self.splits = tuple(available)
        self.split = choose_split(self.splits, self.origin)
        return self.split

    def track(self, items: Sequence[T]) -> Iterable[T]:
        """Loops over items, and moves the progress bar."""
        for done, item in enumerate(items):
            self._advance(done, len(items))
            yield item

    def map(self, function: Callable[[Job], T], jobs: Sequence[Job], seconds: float) -> Iterator[T]:
        """As `map`, but other processes help if the jobs would take one core many `seconds`. Moves the progress bar.

        They get the function and jobs by pickle, and must import the function's module: keep that one light.
        """
        for done, answer in enumerate(map_in_processes(function, jobs, seconds)):
            self._advance(done, len(jobs))
            yield answer

    def _noted(self, file: FilePath | None) -> str:
        path = os.fspath(file or self.path)
        self.files_read.add(path)
        return path

    def _advance(self, done: int, total: int) -> None:
        if self._progress:
            self._progress(str(self.origin.path or self.path), done, total)

    @cached_property
    def image_set(self) -> list[str] | None:
        """The images that the `image_set` option lists."""
        path = self.origin.options.image_set
        if path is None:
            return None
        lines = [line.strip() for line in self.text(path).splitlines() if line.strip()]
        if not lines:
            raise self.origin.error("lists no image.", "Check {setting}.", "image_set", place=path)
        # The devkit's per-class sets have a second column, which says whether the class is present.
        split = [line.rsplit(None, 1) for line in lines]
        if all(len(parts) == 2 and parts[1] in ("1", "0", "-1") for parts in split):
            lines = [parts[0] for parts in split]
        return list(dict.fromkeys(lines))

    def in_image_set(self, files: list[str]) -> list[str]:
        """Of files that are each named after an image, those that need reading."""
        if self.image_set is None:
            return files
        wanted = set(map(image_stem, self.image_set))
        return [file for file in files if image_stem(file_stem(file)) in wanted]


def needs_copy(origin: Origin) -> bool:
    """Whether the path is a pipe or a .gz file."""
    path = origin.path
    if path is None:
        return False
    return origin.piped is not None or text.is_pipe(path) or (path.suffix.lower() == ".gz" and not path.is_dir())


def file_stem(file: str) -> str:
    """As `Path(file).stem`, at a fraction of the cost."""
    name = file.rpartition(os.sep)[2]
    return name.rpartition(".")[0] or name
