"""The options of the ultralytics metric, and the rules of each release."""

import re
from math import inf
from typing import Annotated, Literal, NamedTuple

from detbench.hooks.helpers import quoted
from detbench.plugin import Options, about

NEWEST_RELEASE = "8.4.190"


class Rules(NamedTuple):
    credits_unreached_recall: bool
    """Whether precision falls in a line from the last detection to a recall of 1, rather than at once."""
    takes_best_free: bool


class UltralyticsOptions(Options):
    # YAML makes a number of 8.3.
    version: Annotated[str | int | float, about("The release of the ultralytics package to follow.")] = NEWEST_RELEASE
    difficult: Annotated[
        Literal["drop", "count"] | None,
        about("What to do with objects marked difficult. Default: drop; for rotated boxes, count."),
    ] = None

    def __post_init__(self) -> None:
        self.version = str(self.version)
        _rules_of(self.version)

    @property
    def rules(self) -> Rules:
        return _rules_of(str(self.version))

    def difficult_rule(self, geometry: str) -> str:
        """Ultralytics' converter for VOC drops them, and that for DOTA keeps them."""
        return self.difficult or ("count" if geometry == "rotated" else "drop")


def _rules_of(version: str) -> Rules:
    parts = re.fullmatch(r"v?8\.(\d{1,9})(?:\.(\d{1,9}))?", version.strip())
    if not parts:
        raise ValueError(
            f"`version` is {quoted(version)}, but must be a release of the ultralytics package, such as 8.3.100, "
            "and not a model's name or number. `yolo version` prints it."
        )
    minor, patch = parts.groups()
    first, last = (_rules_at(int(minor), int(patch) if patch else end) for end in (0, inf))
    if first != last:
        raise ValueError(
            f"the rules changed within version {version}. Give all three numbers, as `yolo version` prints them."
        )
    return first


def _rules_at(minor: int, patch: float) -> Rules:
    return Rules(credits_unreached_recall=(minor, patch) < (4, 37), takes_best_free=(minor, patch) >= (4, 176))
