"""What plugins provide: small typed descriptions of formats, metrics and reports."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from detbench.options import Options
from detbench.reading.source import Source
from detbench.schema.dataset import Dataset
from detbench.schema.pair import Pair
from detbench.schema.result import Figures, MetricResult, Result

Stored = Literal["score", "area", "crowd", "difficult", "empty-images"]


@dataclass(frozen=True, kw_only=True)
class Description:
    name: str
    summary: str = ""
    options: type[Options] = Options


@dataclass(frozen=True, kw_only=True)
class Format(Description):
    read: Callable[[Source, Any], Dataset]
    """Reads the files as they are written. The core applies the common options afterwards."""
    recognize: Callable[[Source], bool] | None = None
    """A quick look that lets users leave `format` out."""
    find_classes: Callable[[Source, Any], Path | None] | None = None
    """Finds the file of names that belongs to the data: the default for `classes`."""
    score_advice: str = ""
    """How to get scores into this format, for the error about detections that have none."""
    write: Callable[[Dataset, Path], None] | None = None
    """Creates a file or folder at a path that does not exist yet."""
    stores: Sequence[Stored] = ()
    """What the writer keeps besides boxes, images and classes."""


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


@dataclass(frozen=True, kw_only=True)
class Reference:
    """An independent implementation of a metric, for `detbench crosscheck`."""

    name: str
    compute: Callable[[Pair, Any], ReferenceResult]
    tolerance: float = 0.0


@dataclass(frozen=True, kw_only=True)
class Metric(Description):
    compute: Callable[[Pair, Any], MetricResult]
    reference: Reference | None = None


@dataclass(frozen=True, kw_only=True)
class Report(Description):
    render: Callable[[Result, Any], str]
    """Returns text. The core prints it or, if the options have a `path`, writes it there."""
