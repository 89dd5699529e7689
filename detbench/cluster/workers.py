"""All that the evaluation asks of a cluster."""

from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from typing import Any

from detbench.hooks.source import Progress

Held = Any
"""A value that the workers hold, or will, for as long as this handle or a step that needs it exists."""


class Workers(ABC):
    """Every value comes from a step that can be run again, so the loss of a worker loses nothing."""

    progress: Progress | None = None

    @abstractmethod
    def submit(self, step: Callable[..., object], *arguments: object) -> Held:
        """Has a worker call `step`, with the values in place of what is held: arguments, or items of lists."""

    @abstractmethod
    def fetch(self, held: Held) -> Any:
        """The value, or the error of the step that failed."""

    def count(self) -> int:
        """How many steps can run at once."""
        return 1

    def hold(self, value: object) -> Held:
        """Sends once what many steps need."""
        return self.submit(_as_it_is, value)

    def fetch_each(self, held: Iterable[Held], total: int, what: str) -> Iterator[Any]:
        """The values in order. Steps that `held` submits as it goes stay only a little ahead, so none pile up."""
        coming = iter(held)
        waiting = deque(islice(coming, 2 * self.count() + 2))  # Enough to keep every worker busy.
        for done in range(total):
            if self.progress:
                self.progress(what, done, total)
            waiting.extend(islice(coming, 1))
            yield self.fetch(waiting.popleft())


def _as_it_is(value: object) -> object:
    return value
