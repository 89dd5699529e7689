"""The config's `filter`: what is left out before any metric."""

from math import isfinite
from typing import Annotated, Any

import msgspec

from detbench.base.options import Options, about, to_plain

ClassKey = str | int
ClassKeys = ClassKey | tuple[ClassKey, ...]
MOST_NAMED = 5
IN_REGION = "in_region"
"""The attribute that flags the detections in one of the `regions`."""


class Filter(Options):
    min_score: Annotated[float | None, about("Drop the detections with a lower confidence score.")] = None
    nms: Annotated[
        Annotated[float, msgspec.Meta(gt=0, le=1)] | None,
        about("Non-maximum suppression within each class, above this IoU."),
    ] = None
    only: Annotated[ClassKeys | None, about("Keep only these classes, on both sides.")] = None
    skip: Annotated[ClassKeys | None, about("Leave these classes out, on both sides.")] = None
    regions: Annotated[
        ClassKeys | None, about("Classes whose boxes mark places where a detection of any class is no FP.")
    ] = None

    def __post_init__(self) -> None:
        if self.min_score is not None and not isfinite(self.min_score):
            raise ValueError(f"`min_score` must be a finite number, not {self.min_score}.")
        if self.only == ():
            raise ValueError("`only` is empty, which would leave no class. Name some, or remove it.")

    def classes(self, option: str) -> tuple[ClassKey, ...]:
        """Those that `only`, `skip` or `regions` names."""
        given = getattr(self, option)
        return () if given is None else given if isinstance(given, tuple) else (given,)

    def stated(self) -> dict[str, Any]:
        """The options that are set."""
        return {name: value for name, value in to_plain(self).items() if value not in (None, [])}

    def in_words(self) -> str:
        """For titles. Empty where nothing is filtered."""
        parts = []
        if self.min_score is not None:
            parts.append(f"detections from score {self.min_score:g}")
        if self.nms is not None:
            parts.append(f"NMS at {self.nms:g}")
        for option, words in {"only": "only", "skip": "without", "regions": "ignoring regions of"}.items():
            if names := self.classes(option):
                listed = "/".join(map(str, names)) if len(names) <= MOST_NAMED else f"{len(names)} classes"
                parts.append(f"{words} {listed}")
        return ", ".join(parts)
