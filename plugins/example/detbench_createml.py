"""CreateML JSON for detbench. Its x and y are a box's centre, in pixels."""

from dataclasses import astuple, dataclass

from detbench.plugin import Dataset, Format, Options, Source, hookimpl


@dataclass
class Coordinates:
    x: float
    y: float
    width: float
    height: float


@dataclass
class Annotation:
    label: str
    coordinates: Coordinates
    confidence: float | None = None


@dataclass
class Entry:
    image: str
    annotations: list[Annotation]


def read(source: Source, options: Options) -> Dataset:
    entries = source.json(list[Entry])
    annotations = [box for entry in entries for box in entry.annotations]
    scores = [box.confidence for box in annotations]
    return Dataset.from_arrays(
        image=[entry.image for entry in entries for _ in entry.annotations],
        label=[box.label for box in annotations],
        boxes=[astuple(box.coordinates) for box in annotations],
        box_format="cxcywh",
        score=scores if any(score is not None for score in scores) else None,
        all_images=[entry.image for entry in entries],
    )


def recognize(source: Source) -> bool:
    return all(key in source.head() for key in ('"image"', '"coordinates"'))


@hookimpl
def provide_formats() -> list[Format]:
    return [Format(name="createml", summary="CreateML JSON.", read=read, recognize=recognize)]
