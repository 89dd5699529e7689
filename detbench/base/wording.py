"""The phrases that messages share."""

import reprlib
from collections.abc import Iterable
from itertools import islice

_SHORT = reprlib.Repr()
_SHORT.maxstring, _SHORT.maxother, _SHORT.maxlevel = 100, 100, 2


def sentence(place: str, cause: str, remedy: str) -> str:
    """How errors and notes read. The place and the remedy may be empty."""
    return f"{place}{': ' if place else ''}{cause} {remedy}".rstrip()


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


def nearest(word: object, choices: Iterable[str], cutoff: float = 0.6) -> str | None:
    """The choice that is spelt most like `word`, if any comes close."""
    from difflib import get_close_matches

    by_lower_case = {choice.lower().lstrip("-"): choice for choice in choices}  # Dashes make all flags look alike.
    matches = get_close_matches(str(word).lower().lstrip("-"), by_lower_case, n=1, cutoff=cutoff)
    return by_lower_case[matches[0]] if matches else None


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
