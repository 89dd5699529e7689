"""The config's `require`: limits on figures, past which a run fails."""

from collections.abc import Iterator, Mapping, Sequence
from math import isfinite
from typing import Any, Literal, NamedTuple

from detbench.base.errors import InputError
from detbench.base.options import parse_value
from detbench.base.wording import unknown
from detbench.schema.result import Result

DEEPEST = 4  # The last key of metric.per_class.class.figure.max.
MAXIMUM = ".max"


class Verdict(NamedTuple):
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
    figures = result.named_figures() if require else {}
    verdicts = []
    for key, limit in require.items():
        figure = key if key in figures else key.removesuffix(MAXIMUM)
        if figure not in figures:
            raise InputError(f"require: {unknown('figure', figure, figures)}", "bad-setting")
        if figure == key and _lower_is_better(result, figure):
            message = f"require.{figure}: this sets a minimum, but lower is better. Write `{figure}: {{max: {limit}}}`."
            raise InputError(message, "bad-setting")
        verdicts.append(Verdict(figure, "minimum" if figure == key else "maximum", limit, figures[figure]))
    return verdicts


def _lower_is_better(result: Result, figure: str) -> bool:
    return any(
        figure.startswith(f"{name}.") and figure.endswith(f".{own}")
        for name, metric in result.items()
        for own in metric.lower_is_better
    )
