"""Makes notes about some of the rows speak of all of them."""

import re
from collections.abc import Iterable

from detbench.base.wording import counted
from detbench.schema.notes import Note


def added_up(shares: Iterable[Iterable[Note]]) -> list[Note]:
    """One note for each code, in the words of the first share that has it."""
    by_code: dict[str, list[Note]] = {}
    for notes in shares:
        for note in notes:
            by_code.setdefault(note.code, []).append(note)
    return [_recounted(notes[0], sum(note.count for note in notes)) for notes in by_code.values()]


def _recounted(note: Note, total: int) -> Note:
    if total == note.count:
        return note
    message, found = re.subn(rf"(?<!\S){note.count:,}(?= )", f"{total:,}", note.message)
    if found != 1 or note.count == 1:  # The wrong number might be replaced, or its noun is singular.
        message = f"{note.message} That is in one share of the images; there are {total:,} in all."
    return Note(note.code, total, message)


def with_detection_count(message: str, rows: int) -> str:
    return re.sub(r"(?<!\S)[\d,]+ detections?\b", counted(rows, "detection"), message, count=1)
