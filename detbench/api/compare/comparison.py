"""One model, the candidate, against one or more baselines."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from detbench.api.outcome import Outcome
from detbench.base.errors import InputError
from detbench.base.options import to_plain
from detbench.measure.interval_settings import Bootstrap
from detbench.schema.exhibits import Interval
from detbench.schema.notes import Note
from detbench.schema.result import SCHEMA_VERSION, Result

Verdict = Literal["better", "worse", "noise", "same", "untested"]


class Difference(NamedTuple):
    """The candidate's figure less a baseline's."""

    value: float | None
    interval: Interval | None

    @property
    def verdict(self) -> Verdict:
        if self.interval is None:
            return "untested"
        low, high = self.interval
        return "better" if low > 0 else "worse" if high < 0 else "same" if low == high else "noise"

    def to_dict(self) -> dict[str, Any]:
        return {"value": self.value, "interval": self.interval and list(self.interval), "verdict": self.verdict}


class Differences(NamedTuple):
    """Of one metric, against one baseline."""

    summary: Mapping[str, Difference]
    per_class: Mapping[str, Mapping[str, Difference]]
    slices: Mapping[str, Mapping[str, Difference]]
    """Of each slice's summary."""

    def to_dict(self) -> dict[str, Any]:
        def plain(figures: Mapping[str, Difference]) -> dict[str, Any]:
            return {figure: difference.to_dict() for figure, difference in figures.items()}

        return {
            "summary": plain(self.summary),
            "per_class": {name: plain(figures) for name, figures in self.per_class.items()},
            "slices": {name: plain(figures) for name, figures in self.slices.items()},
        }


class Test(NamedTuple):
    """A summary figure whose difference has an interval."""

    figure: str  # as `require` names it: coco.AP
    baseline: str
    value: float
    interval: Interval
    verdict: Verdict

    def failure(self, candidate: str) -> str:
        return (
            f"worse: {self.figure} of the candidate {candidate} is {-self.value:.4g} below that of the baseline "
            f"{self.baseline}, beyond noise (interval {self.interval.low:.4g} to {self.interval.high:.4g})"
        )


@dataclass(frozen=True, repr=False)
class Comparison(Outcome):
    """Every difference is the candidate's figure less a baseline's."""

    candidate: str
    results: Mapping[str, Result]
    """By the model's name, the candidate first."""
    differences: Mapping[str, Mapping[str, Differences]]
    """By baseline, then by metric."""
    bootstrap: Bootstrap | None
    notes: Sequence[Note] = ()

    @property
    def baselines(self) -> list[str]:
        return list(self.differences)

    def tests(self) -> Iterator[Test]:
        for baseline, metrics in self.differences.items():
            for metric, differences in metrics.items():
                for figure, change in differences.summary.items():
                    if change.value is not None and change.interval is not None:
                        yield Test(f"{metric}.{figure}", baseline, change.value, change.interval, change.verdict)

    def drops(self) -> list[Test]:
        """The summary figures in which the candidate is worse than a baseline by more than noise.

        Raises InputError if no figure has an interval: an empty list must mean that the candidate passed.
        """
        if not any(self.tests()):
            reasons = [note.message for note in self.notes if note.code in ("no-intervals", "too-few-images")]
            cause = "there is no figure to test for a drop."
            raise InputError(cause, "nothing-to-test", remedy=" ".join(reasons) or "None has an interval.")
        return [test for test in self.tests() if test.verdict == "worse"]

    def as_result(self) -> Result:
        """The comparison as tables, curves and bars, which any report can show."""
        from detbench.api.compare.showing import as_result

        return as_result(self)

    def to_dict(self) -> dict[str, Any]:
        """The comparison JSON."""
        return {
            "schema": SCHEMA_VERSION,
            "candidate": self.candidate,
            "baselines": self.baselines,
            "intervals": to_plain(self.bootstrap),
            "models": {name: result.to_dict() for name, result in self.results.items()},
            "differences": {
                baseline: {label: metric.to_dict() for label, metric in metrics.items()}
                for baseline, metrics in self.differences.items()
            },
            "notes": [note.to_dict() for note in self.notes],
            **super().to_dict(),
        }

    def __repr__(self) -> str:
        return repr(self.as_result())

    def _repr_html_(self) -> str:
        return self.as_result()._repr_html_()
