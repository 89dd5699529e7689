"""The config's `require`: minimum values, below which a run fails."""

from collections.abc import Iterator, Mapping, Sequence
from math import isfinite
from typing import Any, NamedTuple

from detbench.errors import InputError, unknown
from detbench.options import parse_value
from detbench.schema.result import Result

DEEPEST = 3  # The figure in metric.per_class.class.figure.


class Verdict(NamedTuple):
    figure: str
    minimum: float
    value: float | None
    met: bool

    def failure(self) -> str:
        shown = "undefined" if self.value is None else self.value
        return f"requirement failed: {self.figure} is {shown}, and must be at least {self.minimum}"


def parse_requirements(stated: object, metrics: Sequence[str]) -> dict[str, float]:
    require: dict[str, float] = {}
    for figure, value in _dotted(parse_value(stated, dict[str, Any], "require")):
        if figure in require:
            raise InputError(f"require.{figure}: is given twice. Remove one.")
        minimum = require[figure] = parse_value(value, float, f"require.{figure}")
        if not any(figure.startswith(f"{metric}.") for metric in metrics):
            raise InputError(
                f"require.{figure}: among those chosen, {unknown('metric', figure.split('.')[0], metrics)}"
            )
        if not isfinite(minimum):
            raise InputError(f"require.{figure}: expected a finite number, got {minimum}.")
    return require


def _dotted(stated: Mapping[Any, object], prefix: str = "", depth: int = 0) -> Iterator[tuple[str, object]]:
    """`coco: {AP: 0.3}` is `coco.AP: 0.3`."""
    for key, value in stated.items():
        if isinstance(value, Mapping) and value and depth < DEEPEST:
            yield from _dotted(value, f"{prefix}{key}.", depth + 1)
        else:
            yield f"{prefix}{key}", value


def judge(result: Result, require: Mapping[str, float]) -> list[Verdict]:
    """An undefined figure meets no requirement."""
    figures = result.named_figures() if require else {}
    verdicts = []
    for figure, minimum in require.items():
        if figure not in figures:
            raise InputError(f"require: {unknown('figure', figure, figures)}")
        value = figures[figure]
        verdicts.append(Verdict(figure, minimum, value, value is not None and value >= minimum))
    return verdicts
