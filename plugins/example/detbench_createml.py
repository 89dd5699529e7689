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
    found = [own for entry in entries for own in entry.annotations]
    scores = [own.confidence for own in found]
    return Dataset.from_arrays(
        image=[entry.image for entry in entries for _ in entry.annotations],
        label=[own.label for own in found],
        boxes=[astuple(own.coordinates) for own in found],
        box_format="cxcywh",
        score=scores if any(score is not None for score in scores) else None,
        all_images=[entry.image for entry in entries],
    )


def recognize(source: Source) -> bool:
    return all(key in source.head() for key in ('"image"', '"coordinates"'))


@hookimpl
def provide_formats() -> list[Format]:
    return [Format(name="createml", summary="CreateML JSON.", read=read, recognize=recognize)]
