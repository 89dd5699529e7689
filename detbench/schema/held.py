"""An object that a user gave in place of a path."""

from collections.abc import Iterator, Mapping
from itertools import chain, islice
from typing import Any


class Held:
    """A side may be read several times, and a generator runs only once. So all readings share one snapshot."""

    def __init__(self, value: Any) -> None:
        self.value = value
        """The object, until the snapshot takes its place."""
        self.format: str | None = None
        """The format that took the snapshot."""
        self.snapshot: Any = None
        self.kind = type(value).__name__
        self._first: list[Any] | None = None

    def sample(self) -> Any:
        """What recognition sees: the object or, for an iterator, a list of its first item."""
        if not isinstance(self.value, Iterator):
            return self.value
        if self._first is None:
            self._first = list(islice(self.value, 1))
            self.value = chain(self._first, self.value)
        return self._first

    def is_used_up(self) -> bool:
        return isinstance(self.value, Iterator) and not self.sample()

    def keep(self, format: str, snapshot: Any) -> None:
        """Lets go of the object, so that a dataset neither keeps it alive nor pickles it."""
        self.format = format
        self.snapshot = snapshot
        self.value = self._first = None

    def described(self) -> str:
        """Such as `list of str`. Never the repr, which may be huge."""
        sample = self.sample()
        items = sample.values() if isinstance(sample, Mapping) else sample if isinstance(sample, list | tuple) else ()
        return " of ".join([self.kind, *(type(item).__name__ for item in islice(items, 1))])
