"""What a metric plugin provides."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

from detbench.hooks.description import Description
from detbench.schema.geometries import GeometryName
from detbench.schema.notes import Note

if TYPE_CHECKING:
    from detbench.base.arrays import Floats
    from detbench.engine import Curves, Matching, Outcomes, Task
    from detbench.engine.resampling import Resampling
    from detbench.schema.dataset import Dataset
    from detbench.schema.pair import Pair
    from detbench.schema.result import Figures, MetricResult


@dataclass(frozen=True)
class Fault:
    """A fault of a reference implementation that this input brings out."""

    code: str
    message: str
    workaround: str = ""
    """Empty where the metric reproduces the fault, so as to give the reference's figures."""


@dataclass(frozen=True)
class ReferenceResult:
    """The reference's figures, with its faults worked around."""

    summary: Figures
    per_class: Mapping[str, Figures] = field(default_factory=dict)
    version: str = ""
    inputs: str = ""
    """What the reference was given, in words."""
    faults: Sequence[Fault] = ()
    unaided: Figures | None = None
    """The summary without the workarounds, if the reference gets that far."""


@dataclass(frozen=True, kw_only=True, eq=False)
class Reference:
    """An independent implementation of a metric, for `detbench crosscheck`."""

    name: str
    compute: Callable[[Pair, Any], ReferenceResult]
    tolerance: float = 0.0
    geometries: Sequence[str] = ("box",)
    """Those that it can score. The pair that it gets says which is wanted."""


@dataclass(frozen=True, kw_only=True, eq=False)
class Stages:
    """A metric that is one run of the engine, in steps. It can then be resampled, and run on a cluster."""

    task: Callable[[Pair, Any], Task]
    """Must treat each image on its own."""
    summarize: Callable[[Curves, Pair, Any], MetricResult]
    """Of the pair it may use the classes, units and origins, but not the rows or images."""
    class_figures: Callable[[Curves, Any], Mapping[str, Floats]]
    """The figures that get intervals, each (classes,), from curves of the first size range alone.

    The summary's figure of the same name is the mean over the classes that are not NaN; `mX` there is `X` per class.
    Each class must be treated on its own: the curves may hold several resamples as further classes.
    """
    notes: Callable[[Pair, Any], Iterable[Note]] = lambda pair, options: ()
    survey: Callable[[Pair, Any], Any] | None = None
    """What `expand` must know of all the images. As `Tally.count`, it gets some of them."""
    expand: Callable[[Pair, Any, Sequence[Any]], tuple[Pair, Sequence[Note]]] = lambda pair, options, _: (pair, ())
    """Adds objects or classes, given every share's survey. The other steps get its pair. Its notes are on the whole."""

    def prepare(self, pair: Pair, options: Any) -> tuple[Pair, Sequence[Note]]:
        """For a pair that has all the images."""
        return self.expand(pair, options, [self.survey(pair, options)] if self.survey else [])

    def compute(self, pair: Pair, options: Any) -> MetricResult:
        from detbench.hooks.sharing import curves_once
        from detbench.schema.pair import counts_of

        pair, notes = self.prepare(pair, options)
        task = self.task(pair, options)
        result = self.summarize(curves_once(task, pair), pair, options)
        return replace(result, counts=counts_of(task, pair.class_names), notes=[*notes, *self.notes(pair, options)])


@dataclass(frozen=True, kw_only=True, eq=False)
class FromMatches:
    """The `compute` of a metric that is a task and a summary of its matches. Equal tasks are matched only once."""

    task: Callable[[Pair, Any], Task]
    summarize: Callable[[Matching, Pair, Any], MetricResult]
    """Must not write to the matching, which other metrics get too."""
    prepare: Callable[[Pair, Any], tuple[Pair, Sequence[Note]]] = lambda pair, options: (pair, ())
    """For a protocol that adds or drops ground truth first. `task` and `summarize` get the pair that it returns."""
    resample: Callable[[Matching, Pair, Any], Resampling] | None = None
    """Gives the metric intervals. `prepare` and `task` must then treat each image on its own, and keep the images."""

    def __call__(self, pair: Pair, options: Any) -> MetricResult:
        from detbench.hooks.sharing import matching_once

        prepared, notes = self.prepare(pair, options)
        matching = matching_once(self.task(prepared, options), prepared)
        result = self.summarize(matching, prepared, options)
        return replace(result, notes=[*notes, *result.notes])


@dataclass(frozen=True, kw_only=True, eq=False)
class Tally:
    """A metric whose figures follow from counts that add up over images. It can then run on a cluster."""

    count: Callable[[Pair, Any], Any]
    """Gets some of the images, or none. What it returns goes to the client, so keep it small and picklable."""
    summarize: Callable[[Sequence[Any], Pair, Any], MetricResult]
    """Gets what `count` returned for each share, and a pair that on a cluster has no rows."""

    def compute(self, pair: Pair, options: Any) -> MetricResult:
        return self.summarize([self.count(pair, options)], pair, options)


@dataclass(frozen=True, kw_only=True, eq=False)
class Metric(Description):
    """A protocol or an analysis."""

    compute: Callable[[Pair, Any], MetricResult]
    reference: Reference | None = None
    stages: Stages | None = None
    tally: Tally | None = None
    geometries: Sequence[str] | None = None
    """Those that it can score. By default all of them if its task comes from `pair.task`, and otherwise `box` alone."""
    default_geometry: GeometryName | None = None
    """The one that it scores when the user names none, for a protocol that is not about boxes."""
    needs_scores: bool = True
    """False lets it have detections without confidence scores. Each then has a score of 1."""
    can_ignore: bool = False
    """Whether it honours the `ignored` objects and `optional` detections that `pair.task` adds to its own.

    Object slices and `filter.regions` need that.
    """
    needs_ids: bool = False
    """True gives it the ground truth's attributes, with each object's annotation id in `extras["id"]`."""
    outcomes: Callable[[Matching, Pair, Any], Outcomes] = lambda matching, pair, options: matching.outcomes()
    """For the match table, if the metric counts otherwise than its task's matching, which has one threshold here."""
    check: Callable[[Pair, Any], None] | None = None
    """Raises MisreadError for input that would give this metric a wrong value. `checks: false` turns it off."""
    is_made_for: Callable[[Dataset], bool] | None = None
    """Whether a ground truth is meant for this protocol. A run that names no metric then stops and asks."""
