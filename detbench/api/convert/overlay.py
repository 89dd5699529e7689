"""Lays a written folder over an existing one: wholly or not at all, and harming nothing that is not its own."""

import filecmp
import os
from collections.abc import Callable, Collection
from pathlib import Path

from detbench.api.convert.changes import all_or_nothing, apply_changes, is_inside
from detbench.api.convert.ground_truth import spare_ground_truth_files
from detbench.api.convert.images import REMEDY, images_in_place, is_converted_link, is_image, require_images_safe
from detbench.api.convert.record import Record, is_unchanged, read_record, record_of, write_record
from detbench.api.convert.target import Target
from detbench.base.errors import InputError
from detbench.base.image_files import folders_below
from detbench.base.wording import counted, examples
from detbench.hooks.source import Source
from detbench.read.unfinished import require_finished
from detbench.report.protection import Files, require_not_input
from detbench.schema.notes import Note
from detbench.schema.origin import Origin
from detbench.schema.target import Written


def lay_over(target: Target, write: Callable[[Path], Written], inputs: Files, writes_detections: bool) -> list[Note]:
    folder = Path(os.path.realpath(target.path))
    format = target.format
    with all_or_nothing(folder) as drafts:
        draft = drafts / folder.name
        notes, _, splits = write(draft)
        if not draft.is_dir():
            cause = f"is a folder, but {format.name} is one file."
            raise InputError(cause, place=target.path, remedy="Give the file's path.")
        with target.entry.attribute_errors(f"looking at {target.path}"):
            spared = tuple(format.merge(draft, Source(Origin(target.path)), target.options)) if format.merge else ()

        new = record_of(draft, format.name)
        earlier = read_record(folder)
        stale = _stale(folder, earlier, format.name, new, spared)
        require_images_safe(folder, draft, new, stale)
        for name in images_in_place(folder, draft, new, earlier):
            (draft / name).unlink()
            del new[name]
        subfolders = set(map(os.path.dirname, new))
        for subfolder in subfolders:
            if not is_inside(folder, subfolder):
                cause = "is a link out of the destination."
                raise InputError(cause, "exists", place=target.path / subfolder, remedy=REMEDY)
        require_finished(folder / subfolder for subfolder in subfolders)

        existing = (name for name in new if os.path.lexists(os.path.join(folder, name)))
        replaced = [name for name in existing if not is_converted_link(folder, name, earlier)]
        removed = [name for name in stale if not is_converted_link(folder, name, earlier)]
        require_not_input((os.path.join(folder, name) for name in (*replaced, *removed)), inputs)
        for name in replaced:
            _require_replaceable(target.path / name, draft / name, name in earlier, target)
        if writes_detections:
            altered = [name for name in replaced if not filecmp.cmp(folder / name, draft / name, shallow=False)]
            spare_ground_truth_files([*altered, *removed], earlier, target)

        gone = set(stale)
        write_record(draft, {name: entry for name, entry in earlier.items() if name not in gone} | new)
        apply_changes(folder, draft, record_of(draft, format.name), stale)
        for split in splits or [""]:
            _require_unmixed(folder, new, split, target)
    cause = f"Removed {{count}} of an earlier conversion ({examples(stale)})."
    return [*notes, Note.of("stale-removed", len(stale), "file", cause)] if stale else list(notes)


def _stale(folder: Path, earlier: Record, format: str, new: Record, spared: tuple[str, ...]) -> list[str]:
    """The files of an earlier conversion to this format that nobody has touched since."""
    prefixes = tuple(f"{subfolder}/" for subfolder in spared)
    return sorted(
        name
        for name, (written_as, _, _) in earlier.items()
        if written_as == format
        and name not in new
        and not name.startswith(prefixes)
        and is_unchanged(folder, name, earlier)
        and is_inside(folder, os.path.dirname(name))
    )


def _require_replaceable(file: Path, draft: Path, written_earlier: bool, target: Target) -> None:
    """A file may bear an annotation file's name by chance, as the notes.txt beside an image notes.jpg does."""
    format = target.format
    if file.is_file() and not is_image(file.name):
        if written_earlier or not file.stat().st_size or filecmp.cmp(file, draft, shallow=False):
            return
        with target.entry.attribute_errors(f"looking at {file}"):
            if format.recognize is None or format.recognize(Source(Origin(file))):
                return
    cause = f"is in the way, and does not look like a {format.name} file."
    raise InputError(cause, "exists", place=file, remedy=REMEDY)


def _require_unmixed(folder: Path, new: Collection[str], split: str, target: Target) -> None:
    """Where files of the new ones' kind are left, only the reader can say whether it would take them in."""
    written = {os.path.normpath(os.path.join(folder, name)) for name in new}
    suffixes = tuple({os.path.splitext(name)[1].lower() for name in new if not is_image(name)})
    files = (os.path.join(parent, name) for parent, names in folders_below(folder) for name in names)
    if not any(file.lower().endswith(suffixes) and file not in written for file in files):
        return
    try:
        dataset = target.read_back(folder, split)
    except InputError as error:
        cause = f"with the files that are there, it could not be read back ({error})"
        raise InputError(cause, "would-mix", place=target.path, remedy=REMEDY) from error
    read = dataset.places.files if dataset.places else dataset.origin.files_read
    if foreign := sorted(os.path.relpath(file, folder) for file in set(map(os.path.normpath, read)) - written):
        others = f"{counted(len(foreign), 'other annotation file')} ({examples(foreign)})"
        cause = f"holds {others}, which would be read along with the new ones."
        remedy = f"Only unchanged files of an earlier conversion are removed. {REMEDY}"
        raise InputError(cause, "would-mix", place=target.path, remedy=remedy)
