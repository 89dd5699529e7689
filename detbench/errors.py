"""The errors that detbench raises, and the phrases that their messages share."""

import reprlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import islice

_SHORT = reprlib.Repr()
_SHORT.maxstring, _SHORT.maxother, _SHORT.maxlevel = 100, 100, 2


class InputError(ValueError):
    """Input or settings that cannot be used. The message names the place, the cause and the remedy.

    `code` is stable, unlike the wording. An error that states none gets that of the stage in which it arose.
    """

    code = "bad-input"

    def __init__(self, message: str, code: str = "") -> None:
        super().__init__(message)
        self.code = code or self.code


class MisreadError(InputError):
    """The input is very likely not what it was stated to be."""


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
        codes = [own.code for own in (error, error.__cause__) if isinstance(own, InputError)]
        error.code = next((own for own in codes if own != InputError.code), code)
        raise


def quoted(value: object) -> str:
    """A user's value as it appears in a message."""
    return _SHORT.repr(value)


def examples(values: Iterable[object], limit: int = 3) -> str:
    """The first few values, for a message."""
    first = list(islice(values, limit + 1))
    return ", ".join(map(quoted, first[:limit])) + (", ..." if len(first) > limit else "")


def counted(count: int, noun: str) -> str:
    """`counted(2, "box")` is "2 boxes"."""
    ending = "" if count == 1 else "es" if noun.endswith(("s", "x")) else "s"
    return f"{count:,} {noun}{ending}"


def nearest(word: object, choices: Iterable[str], cutoff: float = 0.5) -> str | None:
    """The choice that is spelt most like `word`, if any comes close."""
    from difflib import get_close_matches

    by_lower_case = {choice.lower(): choice for choice in choices}
    found = get_close_matches(str(word).lower(), by_lower_case, n=1, cutoff=cutoff)
    return by_lower_case[found[0]] if found else None


def unknown(kind: str, word: object, choices: Iterable[str]) -> str:
    """The message for a name that is not among the choices."""
    choices = list(choices)
    guess = nearest(word, choices) or next((choice for choice in choices if str(word) in choice), None)
    hint = f" Did you mean {guess!r}?" if guess else ""
    listed = ", ".join(choices[:25]) + (", ..." if len(choices) > 25 else "")
    return f"unknown {kind} {quoted(word)}.{hint} " + (f"Choices: {listed}." if choices else "There are none.")


def printable(text: str) -> str:
    """Spell out control characters, so that a name from a file cannot steer a terminal."""
    if text.isprintable():
        return text
    return "".join(letter if letter.isprintable() else repr(letter)[1:-1] for letter in text)
