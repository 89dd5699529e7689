"""The errors that detbench raises."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import SupportsInt

from detbench.base.wording import sentence


class InputError(ValueError):
    """Input or settings that cannot be used.

    Its message is `place: cause remedy`. `code` is stable, unlike the wording; an error that states none gets that of
    the stage in which it arose. `setting` is the config key that the remedy names, such as `detections.box_format`.
    """

    code = "bad-input"

    def __init__(self, cause: str, code: str = "", *, place: object = "", remedy: str = "", setting: str = "") -> None:
        super().__init__(cause)
        self.code = code or self.code
        self.place = str(place)
        self.cause = cause
        self.remedy = remedy
        self.setting = setting

    def __str__(self) -> str:
        return sentence(self.place, self.cause, self.remedy)

    def within(self, place: object, separator: str = ", ") -> "InputError":
        """Puts an outer place, such as a file, before the one that the error knows, such as a row."""
        self.place = f"{place}{separator}{self.place}" if self.place else str(place)
        return self


class MisreadError(InputError):
    """The input is very likely not what it was stated to be."""

    way_on = ""
    """How to go on if the input is right after all."""

    def __str__(self) -> str:
        return f"{super().__str__()} {self.way_on}".rstrip()


class RowError(InputError):
    """A fault in one row of a column that does not know where its rows came from. `rows_placed` adds that."""

    def __init__(self, row: SupportsInt, cause: str, remedy: str = "", code: str = "") -> None:
        super().__init__(cause, code, place=f"row {int(row)}", remedy=remedy)
        self.row = int(row)


@contextmanager
def rows_placed(place_of: Callable[[int], str]) -> Iterator[None]:
    try:
        yield
    except RowError as error:
        raise InputError(error.cause, error.code, place=place_of(error.row), remedy=error.remedy) from None


class ArrayError(InputError):
    """Columns of the wrong shape or type: a fault of the code that built them, not of a file."""

    code = "bad-arrays"


class PluginError(InputError):
    """A fault of a plugin. The message names its package."""

    code = "plugin-fault"


@contextmanager
def default_code(code: str) -> Iterator[None]:
    """Marks a stage, as a block or a decorator. An InputError that leaves it with the general code gets this one.

    One that was raised from another, to add a place to its message, keeps the other's code.
    """
    try:
        yield
    except InputError as error:
        codes = [link.code for link in (error, error.__cause__) if isinstance(link, InputError)]
        error.code = next((given for given in codes if given != InputError.code), code)
        raise
