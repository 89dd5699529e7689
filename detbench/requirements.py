"""The config's `require`: minimum values, below which a run fails."""

from collections.abc import Mapping, Sequence
from math import isfinite
from typing import NamedTuple

from detbench.errors import InputError, unknown
from detbench.options import parse_value
from detbench.schema.result import Result


class Verdict(NamedTuple):
    figure: str
    minimum: float
    value: float | None
    met: bool


def parse_requirements(stated: object, metrics: Sequence[str]) -> dict[str, float]:
    require: dict[str, float] = parse_value(stated, dict[str, float], "require")
    for figure, minimum in require.items():
        if not any(figure.startswith(f"{metric}.") for metric in metrics):
            raise InputError(
                f"require.{figure}: among those chosen, {unknown('metric', figure.split('.')[0], metrics)}"
            )
        if not isfinite(minimum):
            raise InputError(f"require.{figure}: expected a finite number, got {minimum}.")
    return require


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
