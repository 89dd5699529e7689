"""Lays a written folder over an existing one: wholly or not at all, and harming nothing that is not its own."""

import filecmp
import os
import shutil
import tempfile
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from pathlib import Path

import msgspec

from detbench.converting.record import RECORD_NAME, Record, is_unchanged, read_record, record_of, write_record
from detbench.converting.target import Files, Target, require_not_input
from detbench.errors import InputError, counted, examples
from detbench.image_names import IMAGE_SUFFIXES
from detbench.reading.image_files import folders_below
from detbench.reading.load import read_dataset
from detbench.reading.source import Source
from detbench.reading.spec import parse_source
from detbench.registry import Registry
from detbench.schema.origin import Origin
from detbench.schema.result import Note

REMEDY = "Nothing was changed. Move that away, or choose another destination."


def lay_over(target: Target, write: Callable[[Path], list[Note]], inputs: Files, registry: Registry) -> list[Note]:
    folder, format = Path(os.path.realpath(target.path)), target.entry.item
    with _undoable(folder) as moves:
        draft = moves.scratch / "new" / folder.name
        draft.parent.mkdir()
        notes = write(draft)
        if not draft.is_dir():
            raise InputError(f"{target.path}: is a folder, but {format.name} is one file. Give the file's path.")
        with target.entry.blamed(f"looking at {target.path}"):
            spared = tuple(format.merge(draft, Source(Origin(target.path)), target.options)) if format.merge else ()

        new, earlier = record_of(draft, format.name), read_record(folder)
        stale = _stale(folder, earlier, format.name, new, spared)
        replaced = [name for name in new if os.path.lexists(os.path.join(folder, name))]
        _require_inside(folder, new, target)
        require_not_input((os.path.join(folder, name) for name in (*replaced, *stale)), inputs)
        for name in replaced:
            _require_replaceable(target.path / name, draft / name, name in earlier, target)

        gone = set(stale)
        write_record(draft, {name: entry for name, entry in earlier.items() if name not in gone} | new)
        for name in stale:
            moves.remove(os.path.join(folder, name))
        for name in (*new, RECORD_NAME):
            moves.put(os.path.join(draft, name), os.path.join(folder, name))
        _require_unmixed(folder, new, target, registry)
    message = f"Removed {counted(len(stale), 'file')} of an earlier conversion ({examples(stale)})."
    return [*notes, Note("stale-removed", len(stale), message)] if stale else notes


def _stale(folder: Path, earlier: Record, format: str, new: Record, spared: tuple[str, ...]) -> list[str]:
    """The files of an earlier conversion to this format that nobody has touched since."""
    prefixes = tuple(f"{own}/" for own in spared)
    return sorted(
        name
        for name, (own_format, _, _) in earlier.items()
        if own_format == format
        and name not in new
        and not name.startswith(prefixes)
        and is_unchanged(folder, name, earlier)
        and _is_inside(folder, os.path.dirname(name))
    )


def _is_inside(folder: Path, subfolder: str) -> bool:
    return not subfolder or Path(os.path.realpath(folder / subfolder)).is_relative_to(folder)


def _require_inside(folder: Path, new: Record, target: Target) -> None:
    for subfolder in set(map(os.path.dirname, new)):
        if not _is_inside(folder, subfolder):
            raise InputError(f"{target.path / subfolder}: is a link out of the destination. {REMEDY}", code="exists")


def _require_replaceable(file: Path, draft: Path, written_earlier: bool, target: Target) -> None:
    """A file may bear an annotation file's name by chance, as the notes.txt beside an image notes.jpg does."""
    format = target.entry.item
    if file.is_file() and not file.name.lower().endswith(IMAGE_SUFFIXES):
        if written_earlier or not file.stat().st_size or filecmp.cmp(file, draft, shallow=False):
            return
        with target.entry.blamed(f"looking at {file}"):
            if format.recognize is None or format.recognize(Source(Origin(file))):
                return
    raise InputError(f"{file}: is in the way, and does not look like a {format.name} file. {REMEDY}", code="exists")


def _require_unmixed(folder: Path, new: Collection[str], target: Target, registry: Registry) -> None:
    """Where files of the new ones' kind are left, only the reader can say whether it would take them in."""
    format = target.entry.item
    own = {os.path.normpath(os.path.join(folder, name)) for name in new}
    suffixes = tuple({os.path.splitext(name)[1].lower() for name in new})
    others = (os.path.join(parent, name) for parent, names in folders_below(folder) for name in names)
    if not any(file.lower().endswith(suffixes) and file not in own for file in others):
        return
    shared = {
        key: value
        for key, value in msgspec.structs.asdict(target.options).items()
        if key == "split" or key in format.options.__struct_fields__
    }
    try:
        back = read_dataset(parse_source({"path": folder, "format": format.name, **shared}, None, registry), registry)
    except InputError as error:
        message = f"{target.path}: with the files that are there, it could not be read back ({error}) {REMEDY}"
        raise InputError(message, code="would-mix") from error
    read = back.places.files if back.places else back.origin.files_read
    if foreign := sorted(os.path.relpath(file, folder) for file in set(map(os.path.normpath, read)) - own):
        raise InputError(
            f"{target.path}: holds {counted(len(foreign), 'other annotation file')} ({examples(foreign)}), which "
            "would be read along with the new ones. Only unchanged files of an earlier conversion are removed. "
            "Nothing was changed. Move them away, or choose another destination.",
            code="would-mix",
        )


class _Moves:
    """Changes to a folder, each of which can be taken back."""

    def __init__(self, scratch: Path) -> None:
        self.scratch = scratch
        self._moved: list[tuple[str, str]] = []
        self._made: list[str] = []

    def remove(self, file: str) -> None:
        self._move(file, os.path.join(self.scratch, f"old-{len(self._moved)}-{os.path.basename(file)[-50:]}"))

    def put(self, draft: str, file: str) -> None:
        if os.path.lexists(file):
            if os.path.isfile(file):
                shutil.copymode(file, draft)
            self.remove(file)
        self._make(os.path.dirname(file))
        self._move(draft, file)

    def undo(self) -> None:
        for old, new in reversed(self._moved):
            if not os.path.lexists(old):
                os.rename(new, old)
        for folder in filter(os.path.isdir, reversed(self._made)):
            os.rmdir(folder)

    def _make(self, folder: str) -> None:
        if not os.path.isdir(folder):
            self._make(os.path.dirname(folder))
            self._made.append(folder)
            os.mkdir(folder)

    def _move(self, old: str, new: str) -> None:
        self._moved.append((old, new))  # First, since Ctrl-C may come between the two.
        os.rename(old, new)


@contextmanager
def _undoable(folder: Path) -> Iterator[_Moves]:
    moves = _Moves(Path(tempfile.mkdtemp(prefix=".detbench-", dir=folder)))
    try:
        yield moves
    except BaseException:
        moves.undo()  # Should this fail too, the scratch folder stays: it holds the old files.
        shutil.rmtree(moves.scratch)
        raise
    shutil.rmtree(moves.scratch)
