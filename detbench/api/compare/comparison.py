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

Verdict = Literal["better", "worse", "noise", "same", "untested", "tolerated"]
OPPOSITE: dict[Verdict, Verdict] = {"better": "worse", "worse": "better"}
ROUNDING = 1e-12  # 0.3 - 0.29 is a little over 0.01.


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


class JudgedDifference(Difference):
    """One whose interval does not give the verdict: it has none, or lower is better."""

    verdict: Verdict = "untested"

    @classmethod
    def of(cls, difference: Difference, verdict: Verdict, lower_is_better: bool) -> "JudgedDifference":
        """`verdict` is the one that holds where higher is better."""
        judged = cls(*difference)
        judged.verdict = OPPOSITE.get(verdict, verdict) if lower_is_better else verdict
        return judged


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
    """A summary figure whose difference has a verdict."""

    figure: str  # as `require` names it: coco.AP
    baseline: str
    value: float
    interval: Interval | None
    """None against a stored result."""
    verdict: Verdict

    def failure(self, candidate: str, tolerance: float = 0.0) -> str:
        limits = []
        if self.interval is not None:
            limits.append(f"noise (interval {self.interval.low:.4g} to {self.interval.high:.4g})")
        if tolerance or self.interval is None:
            limits.append(f"the tolerance of {tolerance:g}")
        change = f"{abs(self.value):.4g} {'below' if self.value < 0 else 'above'}"
        return (
            f"worse: {self.figure} of the candidate {candidate} is {change} that of the baseline {self.baseline}, "
            f"beyond {' and '.join(limits)}"
        )


class ModelsOutcome(Outcome):
    """The outcome of `compare` or `rank`."""

    def as_result(self) -> Result:
        """As tables, curves and bars, which any report can show."""
        raise NotImplementedError

    def __repr__(self) -> str:
        return repr(self.as_result())

    def _repr_html_(self) -> str:
        return self.as_result()._repr_html_()


@dataclass(frozen=True, repr=False)
class Comparison(ModelsOutcome):
    """Every difference is the candidate's figure less a baseline's."""

    candidate: str
    results: Mapping[str, Result]
    """By the model's name, the candidate first."""
    differences: Mapping[str, Mapping[str, Differences]]
    """By baseline, then by metric."""
    bootstrap: Bootstrap | None
    notes: Sequence[Note] = ()
    tolerance: float = 0.0

    @property
    def baselines(self) -> list[str]:
        return list(self.differences)

    def tests(self) -> Iterator[Test]:
        for baseline, metrics in self.differences.items():
            for metric, differences in metrics.items():
                for figure, change in differences.summary.items():
                    if change.value is not None and change.verdict != "untested":
                        yield Test(f"{metric}.{figure}", baseline, change.value, change.interval, change.verdict)

    def drops(self) -> list[Test]:
        """The summary figures in which the candidate is worse than a baseline by more than noise and the tolerance.

        Raises InputError if no figure was tested against some baseline: an empty list must mean a pass.
        """
        if {test.baseline for test in self.tests()} != set(self.baselines):
            reasons = [note.message for note in self.notes if note.code in ("no-intervals", "too-few-images")]
            cause = "there is no figure to test for a drop."
            raise InputError(cause, "nothing-to-test", remedy=" ".join(reasons) or "None has an interval.")
        worse = (test for test in self.tests() if test.verdict == "worse")
        return [test for test in worse if abs(test.value) > self.tolerance + ROUNDING]

    def as_result(self) -> Result:
        from detbench.api.compare.showing import as_result

        return as_result(self)

    def to_dict(self) -> dict[str, Any]:
        """The comparison JSON."""
        plain = {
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
            "tolerance": self.tolerance,
        }
        return self.with_gates(plain)
