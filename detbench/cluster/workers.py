"""All that the evaluation asks of a cluster."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from typing import Any

from detbench.reading.source import Progress

Held = Any
"""A value that the workers hold, or will, for as long as this handle or a step that needs it exists."""


class Workers(ABC):
    """Every value comes from a step that can be run again, so the loss of a worker loses nothing."""

    progress: Progress | None = None

    @abstractmethod
    def submit(self, step: Callable[..., object], *arguments: object) -> Held:
        """Has a worker call `step`, with the values in place of those arguments that are held."""

    @abstractmethod
    def fetch(self, held: Held) -> Any:
        """The value, or the error of the step that failed."""

    def hold(self, value: object) -> Held:
        """Sends once what many steps need."""
        return self.submit(_as_it_is, value)

    def fetch_each(self, held: list[Held], what: str) -> Iterator[Any]:
        """The values in order. Empties the list, so that each is let go once it has been fetched."""
        total = len(held)
        held.reverse()
        while held:
            if self.progress:
                self.progress(what, total - len(held), total)
            yield self.fetch(held.pop())


def _as_it_is(value: object) -> object:
    return value
