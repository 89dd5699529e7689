"""Several models in order, best first."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from math import inf
from typing import Any, NamedTuple

from detbench.api.compare.comparison import Comparison, Difference, ModelsOutcome
from detbench.base.errors import InputError
from detbench.base.options import to_plain
from detbench.base.wording import unknown
from detbench.schema.exhibits import Interval
from detbench.schema.notes import Note
from detbench.schema.result import SCHEMA_VERSION, Result


class Place(NamedTuple):
    """A model's place, by one figure."""

    rank: int
    """From 1. Equal values share a rank."""
    model: str
    value: float | None
    interval: Interval | None
    behind: Difference
    """The best model's figure less this one's."""
    within_noise: bool | None
    """Whether it could be as good as the best. None if that was not tested."""

    def to_dict(self) -> dict[str, Any]:
        behind = {"value": self.behind.value, "interval": to_plain(self.behind.interval)}
        return self._asdict() | {"interval": to_plain(self.interval), "behind": behind}


@dataclass(frozen=True, repr=False)
class Ranking(ModelsOutcome):
    metric: str
    figure: str
    """Of that metric's summary. The models are in its order."""
    comparison: Comparison
    """The best model, as the candidate, against each of the others."""

    @property
    def best(self) -> str:
        return self.comparison.candidate

    @property
    def results(self) -> Mapping[str, Result]:
        """By the model's name, best first."""
        return self.comparison.results

    @property
    def notes(self) -> Sequence[Note]:
        return self.comparison.notes

    @property
    def places(self) -> list[Place]:
        values = [result[self.metric][self.figure] for result in self.results.values()]
        places = []
        for (model, result), value in zip(self.results.items(), values, strict=True):
            if model == self.best:
                behind = Difference(None, None)
            else:
                behind = self.comparison.differences[model][self.metric].summary[self.figure]
            within_noise = None if behind.interval is None else behind.verdict in ("noise", "same")
            interval = result[self.metric].intervals.get(self.figure)
            rank = values.index(value) + 1
            places.append(Place(rank, model, value, interval, behind, model == self.best or within_noise))
        return places

    def as_result(self) -> Result:
        from detbench.api.rank.showing import as_result

        return as_result(self)

    def to_dict(self) -> dict[str, Any]:
        """The ranking JSON."""
        plain = {
            "schema": SCHEMA_VERSION,
            "ranking": [place.to_dict() for place in self.places],
            "sorted_by": f"{self.metric}.{self.figure}",
            "intervals": to_plain(self.comparison.bootstrap),
            "models": {name: result.to_dict() for name, result in self.results.items()},
            "notes": [note.to_dict() for note in self.notes],
        }
        return self.with_gates(plain)


def sorting_figure(result: Result, stated: str | None) -> tuple[str, str]:
    """The metric and its figure. A figure's bare name stands for the first metric that has it."""
    figures = [(label, figure) for label, metric in result.items() for figure in metric]
    for label, figure in figures:
        if stated in (None, figure, f"{label}.{figure}"):
            return label, figure
    cause = unknown("figure", stated, [f"{label}.{figure}" for label, figure in figures])
    raise InputError(cause, "bad-setting", place="sort_by", setting="sort_by")


def best_first(results: Mapping[str, Result], label: str, figure: str) -> list[str]:
    """Models with equal values keep their order, and those with none come last."""

    def loss(model: str) -> float:
        metric = results[model][label]
        value = metric.summary.get(figure)
        return inf if value is None else value if figure in metric.lower_is_better else -value

    return sorted(results, key=loss)
