"""What a report plugin provides."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from detbench.hooks.description import Description

if TYPE_CHECKING:
    from detbench.schema.result import Result


@dataclass(frozen=True, kw_only=True, eq=False)
class Report(Description):
    """A way to show any result."""

    render: Callable[[Result, Any], str]
    """Returns text. The core prints it or, if the options have a `path`, writes it there."""
    suffixes: Sequence[str] = ()
    """The endings of the paths for which `-o` and `result.save` choose it, as in `.html`."""
