"""Sets our figures beside those of each metric's reference implementation."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any, NamedTuple

from detbench.base.errors import ArrayError, InputError
from detbench.base.wording import examples
from detbench.hooks.choices import Choice
from detbench.hooks.metric import Fault, Metric, Reference, ReferenceResult
from detbench.hooks.registry import Registry
from detbench.measure.metrics import measure
from detbench.measure.plain import plain_as, plain_figures
from detbench.schema.notes import Note
from detbench.schema.pair import Pair
from detbench.schema.result import SCHEMA_VERSION, Figures, MetricResult


class Comparison(NamedTuple):
    ours: float | None
    reference: float | None
    difference: float | None
    """None if only one of the two is defined."""
    agrees: bool


@dataclass(frozen=True)
class MetricCheck:
    title: str
    reference_name: str
    tolerance: float
    reference: ReferenceResult
    summary: Mapping[str, Comparison]
    per_class: Mapping[str, Mapping[str, Comparison]]

    def comparisons(self) -> Iterator[Comparison]:
        for figures in (self.summary, *self.per_class.values()):
            yield from figures.values()

    @property
    def agrees(self) -> bool:
        return all(comparison.agrees for comparison in self.comparisons())

    def to_dict(self) -> dict[str, Any]:
        def plain(figures: Mapping[str, Comparison]) -> dict[str, Any]:
            return {name: comparison._asdict() for name, comparison in figures.items()}

        return {
            "agrees": self.agrees,
            "reference": {
                "name": self.reference_name,
                "version": self.reference.version,
                "inputs": self.reference.inputs,
            },
            "tolerance": self.tolerance,
            "summary": plain(self.summary),
            "per_class": {name: plain(figures) for name, figures in self.per_class.items()},
            "faults": list(map(asdict, self.reference.faults)),
            "unaided": self.reference.unaided,
        }


@dataclass(frozen=True)
class Crosscheck:
    metrics: Mapping[str, MetricCheck]
    notes: Sequence[Note]

    @property
    def agrees(self) -> bool:
        return all(check.agrees for check in self.metrics.values())

    def __bool__(self) -> bool:
        return self.agrees

    def to_dict(self) -> dict[str, Any]:
        return {
            "schema": SCHEMA_VERSION,
            "agrees": self.agrees,
            "metrics": {name: check.to_dict() for name, check in self.metrics.items()},
            "notes": [note.to_dict() for note in self.notes],
        }


def require_reference(metrics: Sequence[Choice[Metric]], registry: Registry) -> None:
    if not any(metric.registered.item.reference for metric in metrics):
        checkable = [entry.item.name for entry in registry.metrics if entry.item.reference]
        raise InputError(
            f"there is no reference implementation for {', '.join(metric.label for metric in metrics)}. "
            f"Choose a metric that has one, with -m: {', '.join(checkable)}."
        )


def check_against_references(pair: Pair, metrics: Sequence[Choice[Metric]], notes: Sequence[Note]) -> Crosscheck:
    ours = measure(pair, [metric for metric in metrics if metric.registered.item.reference], notes)
    checks, all_notes = {}, list(ours.notes)
    for metric in metrics:
        if reference := metric.registered.item.reference:
            checks[metric.label] = _check(pair, metric, reference, ours[metric.label])
            if left := [name for name in ours[metric.label] if name not in checks[metric.label].summary]:
                message = f"{reference.name} does not give {examples(left)} of {metric.label}: not checked."
                all_notes.append(Note("no-reference", len(left), message))
        else:
            all_notes.append(Note("no-reference", 1, f"{metric.label} has no reference implementation: not checked."))
    return Crosscheck(checks, all_notes)


def _check(pair: Pair, metric: Choice[Metric], reference: Reference, ours: MetricResult) -> MetricCheck:
    with metric.registered.attribute_errors(f"running {reference.name}"):
        theirs = reference.compute(pair, metric.options)
        if not isinstance(theirs, ReferenceResult) or not theirs.summary:
            raise ArrayError("the reference must return a ReferenceResult with at least one figure")
        faults, tolerance = plain_as(list[Fault], theirs.faults, "faults"), float(reference.tolerance)
        unaided = theirs.unaided and plain_figures(theirs.unaided)
        theirs = replace(theirs, faults=faults, unaided=unaided, version=str(theirs.version), inputs=str(theirs.inputs))
        summary = _compare(ours.summary, theirs.summary, tolerance)
        per_class = {
            str(name): _compare(ours.per_class.get(str(name), {}), figures, tolerance)
            for name, figures in theirs.per_class.items()
        }
    return MetricCheck(ours.title, reference.name, tolerance, theirs, summary, per_class)


def _compare(ours: Figures, theirs: Figures, tolerance: float) -> dict[str, Comparison]:
    """Compares every figure that the reference gives."""
    compared = {}
    for name, reference in plain_figures(theirs).items():
        own = ours.get(name)
        if own is None or reference is None:
            difference = 0.0 if own is reference and name in ours else None
        else:
            difference = own - reference
        compared[name] = Comparison(own, reference, difference, difference is not None and abs(difference) <= tolerance)
    return compared
