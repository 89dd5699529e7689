"""The config's `require`: limits on figures, past which a run fails."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from math import isfinite
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from detbench.base.errors import InputError
from detbench.base.options import parse_value
from detbench.base.wording import unknown

if TYPE_CHECKING:
    from detbench.schema.result import Result

DEEPEST = 6  # The last key of metric.slices.slice.per_class.class.figure.max.
MAXIMUM = ".max"


class Requirement(NamedTuple):
    """A limit on a figure, and the value that the figure had."""

    figure: str
    kind: Literal["minimum", "maximum"]
    limit: float
    value: float | None

    @property
    def met(self) -> bool:
        """An undefined figure meets no requirement."""
        if self.value is None:
            return False
        return self.value >= self.limit if self.kind == "minimum" else self.value <= self.limit

    def failure(self) -> str:
        shown = "undefined" if self.value is None else self.value
        bound = "at least" if self.kind == "minimum" else "at most"
        return f"requirement failed: {self.figure} is {shown}, and must be {bound} {self.limit}"

    def to_dict(self) -> dict[str, object]:
        return {"figure": self.figure, self.kind: self.limit, "value": self.value, "met": self.met}


def parse_requirements(stated: object, metrics: Sequence[str]) -> dict[str, float]:
    limits: dict[str, float] = {}
    for figure, value in _dotted(parse_value(stated, dict[str, Any], "require")):
        key = f"require.{figure}"
        if figure in limits:
            raise InputError("is given twice.", place=key, remedy="Remove one.", setting=key)
        limits[figure] = parse_value(value, float, key)
        if not any(figure.startswith(f"{metric}.") for metric in metrics):
            cause = f"among those chosen, {unknown('metric', figure.split('.')[0], metrics)}"
            raise InputError(cause, place=key, setting=key)
        if not isfinite(limits[figure]):
            raise InputError(f"expected a finite number, got {limits[figure]}.", place=key, setting=key)
    return limits


def _dotted(stated: Mapping[Any, object], prefix: str = "", depth: int = 0) -> Iterator[tuple[str, object]]:
    """`coco: {AP: 0.3}` is `coco.AP: 0.3`."""
    for key, value in stated.items():
        if isinstance(value, Mapping) and value and depth < DEEPEST:
            yield from _dotted(value, f"{prefix}{key}.", depth + 1)
        else:
            yield f"{prefix}{key}", value


def judge(result: Result, require: Mapping[str, float]) -> list[Requirement]:
    figures = result.named_figures() if require else {}
    requirements = []
    for key, limit in require.items():
        figure = key if key in figures else key.removesuffix(MAXIMUM)
        if figure not in figures:
            raise InputError(unknown("figure", figure, figures), "bad-setting", place="require", setting="require")
        if figure == key and _lower_is_better(result, figure):
            cause = "this sets a minimum, but lower is better."
            remedy = f"Write `{figure}: {{max: {limit}}}`."
            raise InputError(cause, "bad-setting", place=f"require.{key}", remedy=remedy, setting=f"require.{key}")
        requirements.append(Requirement(figure, "minimum" if figure == key else "maximum", limit, figures[figure]))
    return requirements


def failures_of(requirements: Sequence[Requirement]) -> list[str]:
    return [requirement.failure() for requirement in requirements if not requirement.met]


def _lower_is_better(result: Result, figure: str) -> bool:
    return any(
        figure.startswith(f"{label}.") and figure.endswith(f".{ending}")
        for label, metric in result.items()
        for ending in metric.lower_is_better
    )
