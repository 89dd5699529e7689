"""How intervals are computed, as a user states it."""

from collections.abc import Mapping
from typing import Annotated, Any

from msgspec import Meta

from detbench.base.errors import InputError
from detbench.base.options import Options, parse_options, reject_unknown
from detbench.base.wording import quoted

Intervals = bool | Mapping[str, Any]
"""Whether to compute intervals, or their settings: `{"resamples": 200}`."""


class Bootstrap(Options):
    resamples: Annotated[int, Meta(ge=10, le=1_000_000)] = 1000
    confidence: Annotated[float, Meta(ge=0.5, le=0.9999)] = 0.95
    seed: Annotated[int, Meta(ge=0)] = 0

    @property
    def level(self) -> str:
        return f"{100 * self.confidence:g}%"


def parse_bootstrap(given: object, where: str = "intervals") -> Bootstrap | None:
    if isinstance(given, bool):
        return Bootstrap() if given else None
    if not isinstance(given, Mapping):
        cause = f"expected True, False or settings as in {{'resamples': 200}}, got {quoted(given)}."
        raise InputError(cause, place=where, setting=where)
    reject_unknown(given, list(Bootstrap.__struct_fields__), where)
    return parse_options(Bootstrap, given, where)
