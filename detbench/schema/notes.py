"""What is worth knowing about the input, but did not stop the run."""

from collections.abc import Iterable
from dataclasses import KW_ONLY, dataclass, field, replace
from typing import Any

from detbench.base.wording import counted


@dataclass(frozen=True)
class Note:
    """`Note(code, count, message)` takes a finished message. `Note.of` builds one from parts, which it keeps."""

    code: str
    count: int
    message: str
    _: KW_ONLY
    place: str = field(default="", repr=False)
    """Of the first thing counted."""
    setting: str = field(default="", repr=False)
    """The config key that the remedy names."""
    noun: str = field(default="", repr=False)
    cause: str = field(default="", repr=False)
    remedy: str = field(default="", repr=False)

    @classmethod
    def of(
        cls, code: str, count: int, noun: str, cause: str, *, place: str = "", remedy: str = "", setting: str = ""
    ) -> "Note":
        """In `cause`, `{count}` stands for the count with its noun: "Dropped {count}." gives "Dropped 2 boxes."."""
        parts = [cause.replace("{count}", counted(count, noun), 1), place and f"The first: {place}.", remedy]
        message = " ".join(filter(None, parts))
        return cls(code, int(count), message, place=place, setting=setting, noun=noun, cause=cause, remedy=remedy)

    def with_count(self, count: int) -> "Note":
        """The same note about more rows."""
        if count == self.count:
            return self
        if not self.cause:
            return replace(
                self, count=count, message=f"{self.message} That is in one part; there are {count:,} in all."
            )
        return self.of(
            self.code, count, self.noun, self.cause, place=self.place, remedy=self.remedy, setting=self.setting
        )

    def to_dict(self) -> dict[str, Any]:
        optional = {"place": self.place, "setting": self.setting}
        required = {"code": self.code, "count": self.count, "message": self.message}
        return required | {key: value for key, value in optional.items() if value}


def added_up(notes: Iterable[Note]) -> list[Note]:
    """For notes on separate parts of one dataset: one for each code and noun, in the words of the first."""
    by_code: dict[tuple[str, str], Note] = {}
    for note in notes:
        first = by_code.get((note.code, note.noun))
        by_code[note.code, note.noun] = note if first is None else first.with_count(first.count + note.count)
    return list(by_code.values())
