"""The options of the COCO protocol, and the figures that follow from them."""

from typing import Annotated, Literal, NamedTuple

import numpy as np
from msgspec import Meta, field

from detbench.plugin import Options, about

ALL_SIZES = (0.0, 1e10)
STANDARD_THRESHOLDS = tuple(np.linspace(0.5, 0.95, 10).tolist())  # The ninth is 0.8999999999999999.
STANDARD_SIZE_RANGES = {"small": (0.0, 32.0**2), "medium": (32.0**2, 96.0**2), "large": (96.0**2, 1e10)}
MOST_THRESHOLDS = 100
MOST_SIZE_RANGES = 20
MOST_LIMITS = 20

Threshold = Annotated[float, Meta(gt=0, le=1)]
Limit = Annotated[int, Meta(ge=1, le=2**31)]


class CocoOptions(Options):
    iou: Annotated[
        Threshold | Annotated[tuple[Threshold, ...], Meta(min_length=1, max_length=MOST_THRESHOLDS)] | None,
        about("IoU thresholds. Default: 0.50 to 0.95 in steps of 0.05."),
    ] = None
    max_detections: Annotated[
        Limit | Annotated[tuple[Limit, ...], Meta(min_length=1, max_length=MOST_LIMITS)],
        about("The most detections of one image and class (maxDets). AP uses the largest."),
    ] = (1, 10, 100)
    size_bands: Annotated[
        dict[str, tuple[float, float]],
        Meta(max_length=MOST_SIZE_RANGES),
        about("Named ranges of area in square pixels, both ends included."),
    ] = field(default_factory=STANDARD_SIZE_RANGES.copy)
    class_agnostic: Annotated[bool, about("Match detections to objects of any class.")] = False
    difficult: Annotated[Literal["count", "ignore"], about("What to do with objects marked difficult.")] = "count"

    def __post_init__(self) -> None:
        for name, (low, high) in self.size_bands.items():
            if name == "all":
                raise ValueError("the size range `all` is always there, and cannot be set. Choose another name.")
            if not 0 <= low < high < float("inf"):
                raise ValueError(f"the size range {name!r} must be [low, high], finite and with 0 <= low < high.")

    @property
    def thresholds(self) -> tuple[float, ...]:
        if self.iou is None:
            return STANDARD_THRESHOLDS
        return tuple(sorted(set(self.iou))) if isinstance(self.iou, tuple) else (self.iou,)

    @property
    def limits(self) -> tuple[int, ...]:
        given = self.max_detections
        return tuple(sorted(set(given))) if isinstance(given, tuple) else (given,)

    def size_ranges(self, normalized: bool) -> dict[str, tuple[float, float]]:
        """Fractions of an image say nothing about size, so they get the first range only."""
        return {"all": ALL_SIZES} | ({} if normalized else self.size_bands)

    def figures(self) -> dict[str, "Figure"]:
        """In pycocotools' order."""
        most = self.limits[-1]
        suffixes = {name: name[0] if name in STANDARD_SIZE_RANGES else f"_{name}" for name in self.size_bands}
        return {
            "AP": Figure("precision", None, "all", most),
            "AP50": Figure("precision", 0.5, "all", most),
            "AP75": Figure("precision", 0.75, "all", most),
            **{f"AP{suffix}": Figure("precision", None, size_range, most) for size_range, suffix in suffixes.items()},
            **{f"AR{limit}": Figure("recall", None, "all", limit) for limit in self.limits},
            **{f"AR{suffix}": Figure("recall", None, size_range, most) for size_range, suffix in suffixes.items()},
        }


class Figure(NamedTuple):
    of: Literal["precision", "recall"]
    threshold: float | None  # None for the mean over all
    size_range: str
    limit: int
