"""The options of the COCO protocol, and the figures that follow from them."""

from typing import Annotated, ClassVar, Literal, NamedTuple

from msgspec import Meta, structs

from detbench.plugin import Options, about

ALL_SIZES = (0.0, 1e10)
STANDARD_THRESHOLDS = (0.5, 0.55, 0.6, 0.65, 0.7, 0.75, 0.8, 0.85, 0.8999999999999999, 0.95)  # As np.linspace rounds.
STANDARD_SIZE_RANGES = {"small": (0.0, 32.0**2), "medium": (32.0**2, 96.0**2), "large": (96.0**2, 1e10)}
MOST_THRESHOLDS = 100
MOST_SIZE_RANGES = 20
MOST_LIMITS = 20

Threshold = Annotated[float, Meta(gt=0, le=1)]
Limit = Annotated[int, Meta(ge=1, le=2**31)]


class CocoOptions(Options):
    standard_limits: ClassVar[tuple[int, ...]] = (1, 10, 100)
    standard_bands: ClassVar[tuple[str, ...]] = ("small", "medium", "large")

    iou: Annotated[
        Threshold | Annotated[tuple[Threshold, ...], Meta(min_length=1, max_length=MOST_THRESHOLDS)] | None,
        about("IoU thresholds. Default: 0.50 to 0.95 in steps of 0.05."),
    ] = None
    max_detections: Annotated[
        Limit | Annotated[tuple[Limit, ...], Meta(min_length=1, max_length=MOST_LIMITS)] | None,
        about(
            "The most detections of one image and class (maxDets). AP uses the largest. "
            "Default: 1, 10 and 100; for keypoints, 20."
        ),
    ] = None
    size_bands: Annotated[
        Annotated[dict[str, tuple[float, float]], Meta(max_length=MOST_SIZE_RANGES)] | None,
        about(
            "Named ranges of area in square pixels, both ends included. "
            "Default: COCO's small, medium and large; for keypoints, the last two."
        ),
    ] = None
    class_agnostic: Annotated[bool, about("Match detections to objects of any class.")] = False
    difficult: Annotated[Literal["count", "ignore"], about("What to do with objects marked difficult.")] = "count"

    def __post_init__(self) -> None:
        for name, (low, high) in self.bands.items():
            if name == "all":
                raise ValueError("the size range `all` is always there, and cannot be set. Choose another name.")
            if not 0 <= low < high < float("inf"):
                raise ValueError(f"the size range {name!r} must be [low, high], finite and with 0 <= low < high.")

    def for_geometry(self, geometry: str) -> "CocoOptions":
        return KeypointOptions(**structs.asdict(self)) if geometry == "keypoints" else self

    @property
    def thresholds(self) -> tuple[float, ...]:
        if self.iou is None:
            return STANDARD_THRESHOLDS
        return tuple(sorted(set(self.iou))) if isinstance(self.iou, tuple) else (self.iou,)

    @property
    def limits(self) -> tuple[int, ...]:
        given = self.max_detections or self.standard_limits
        return tuple(sorted(set(given))) if isinstance(given, tuple) else (given,)

    @property
    def bands(self) -> dict[str, tuple[float, float]]:
        if self.size_bands is None:
            return {name: STANDARD_SIZE_RANGES[name] for name in self.standard_bands}
        return self.size_bands

    def size_ranges(self, normalized: bool) -> dict[str, tuple[float, float]]:
        """Fractions of an image say nothing about size, so they get the first range only."""
        return {"all": ALL_SIZES} | ({} if normalized else self.bands)

    def figures(self) -> dict[str, "Figure"]:
        """In pycocotools' order."""
        most = self.limits[-1]
        suffixes = {name: name[0] if name in STANDARD_SIZE_RANGES else f"_{name}" for name in self.bands}
        return {
            "AP": Figure("precision", None, "all", most),
            "AP50": Figure("precision", 0.5, "all", most),
            "AP75": Figure("precision", 0.75, "all", most),
            **{f"AP{suffix}": Figure("precision", None, size_range, most) for size_range, suffix in suffixes.items()},
            **self._recalls_of_all_sizes(),
            **{f"AR{suffix}": Figure("recall", None, size_range, most) for size_range, suffix in suffixes.items()},
        }

    def _recalls_of_all_sizes(self) -> dict[str, "Figure"]:
        return {f"AR{limit}": Figure("recall", None, "all", limit) for limit in self.limits}


class KeypointOptions(CocoOptions):
    """The same options, with the defaults and figures that COCO has for keypoints."""

    standard_limits = (20,)
    standard_bands = ("medium", "large")

    def _recalls_of_all_sizes(self) -> dict[str, "Figure"]:
        *lower_limits, most = self.limits
        return {
            # AR50 is taken here: it names a threshold.
            **{f"AR_top{limit}": Figure("recall", None, "all", limit) for limit in lower_limits},
            "AR": Figure("recall", None, "all", most),
            "AR50": Figure("recall", 0.5, "all", most),
            "AR75": Figure("recall", 0.75, "all", most),
        }


class Figure(NamedTuple):
    of: Literal["precision", "recall"]
    threshold: float | None  # None for the mean over all
    size_range: str
    limit: int
