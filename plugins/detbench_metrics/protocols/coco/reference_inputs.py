"""What pycocotools is given: the original files where it can read them, else our reading of them."""

import json
from pathlib import Path
from typing import Annotated, Any, NamedTuple

import msgspec
import numpy as np

from detbench.hooks.helpers import Origin, plain_keys
from detbench.plugin import Dataset, Pair
from detbench_metrics.shared.coco_options import CocoOptions

Record = dict[str, Any]
COCO_KEYS = {"id", "image_id", "category_id", "bbox", "score", "area", "iscrowd", "ignore", "segmentation", "keypoints"}
NO_EFFECT_ON_READING = ("images", "unknown_images")


class Inputs(NamedTuple):
    truth: dict[str, list[Record]]
    results: list[Record]
    class_ids: list[Any]
    """pycocotools' id for each of the pair's classes."""
    description: str


class _Image(msgspec.Struct):
    id: int | str


class _Boxed(msgspec.Struct):
    image_id: int | float | str
    category_id: int | float
    bbox: tuple[float, float, float, float]


class _Result(_Boxed):
    score: float


class _Annotation(_Boxed):
    id: int
    area: float
    iscrowd: int | bool


class _Category(msgspec.Struct):
    id: int


class _Truth(msgspec.Struct):
    """What pycocotools needs of ground truth. It crashes on less, and misreads numbers in quotes."""

    images: Annotated[list[_Image], msgspec.Meta(min_length=1)]
    categories: Annotated[list[_Category], msgspec.Meta(min_length=1)]
    annotations: list[_Annotation]


class _Unfit(Exception):
    """Why the original files will not do."""


def reference_inputs(pair: Pair, options: CocoOptions) -> Inputs:
    try:
        return _originals(pair, options)
    except _Unfit as reason:
        return _converted(pair, options, f"the boxes as detbench read them, since {reason}")


def _originals(pair: Pair, options: CocoOptions) -> Inputs:
    if options.difficult == "ignore" and pair.truth.flags("difficult").any():
        raise _Unfit("it has no rule for difficult objects")
    truth, results = _load(pair.truth, _Truth), _load(pair.detections, list[_Result])
    if results and "caption" in results[0]:
        raise _Unfit("it takes results with a `caption` for captions")
    image_ids = {image["id"] for image in truth["images"]}
    used = {record["image_id"] for record in (*truth["annotations"], *results)}
    respelt = set(map(str, used - image_ids)) & set(map(str, image_ids))
    if len(set(map(type, image_ids))) > 1 or respelt:
        raise _Unfit("the image ids are a mix of numbers and text")
    if not {record["image_id"] for record in results} <= image_ids:
        raise _Unfit("it refuses image ids that the ground truth lacks")
    _require_same_meaning(pair, truth["annotations"], results)
    return Inputs(truth, results, list(pair.truth.classes.ids or ()), "the original files")


def _require_same_meaning(pair: Pair, annotations: list[Record], results: list[Record]) -> None:
    """pycocotools knows only ids and COCO's own keys. detbench also reads names, and other spellings of flags."""
    if all(record.keys() <= COCO_KEYS for record in (*annotations, *results)):
        return  # Any difference is then a fault of the reader, which the check must show.
    detections = pair.detections
    for key, ids, positions in (
        ("image_id", detections.images.ids or (), detections.image),
        ("category_id", detections.classes.ids or (), detections.label),
    ):
        joined_ids = [ids[position] for position in positions.tolist()]
        if plain_keys(joined_ids) != plain_keys(_in_file(key, results, detections)):
            raise _Unfit(f"the results are joined by name, and their `{key}` says otherwise")
    if pair.truth.flags("crowd").tolist() != list(map(bool, _in_file("iscrowd", annotations, pair.truth))):
        raise _Unfit("some crowds are marked under another key than `iscrowd`")


def _in_file(key: str, records: list[Record], dataset: Dataset) -> list[Any]:
    """What the file has under a key, for each row that was kept."""
    numbers = dataset.places.number if dataset.places else range(1, len(records) + 1)
    return [records[number - 1][key] for number in numbers]


def _load(dataset: Dataset, kind: Any) -> Any:
    origin = dataset.origin
    if origin.path is None or origin.format != "coco":
        raise _Unfit("the input is not a pair of COCO files")
    if altered := _altering_options(origin):
        raise _Unfit(f"{origin.setting(altered[0])} alters how they are read")
    file = Path(dataset.places.files[0] if dataset.places else origin.path)
    try:
        document = json.loads(file.read_text(encoding="utf-8"))  # As pycocotools does.
        msgspec.convert(document, kind)
    except (OSError, ValueError, msgspec.ValidationError) as error:
        raise _Unfit(f"it cannot read {file.name} ({error})") from error
    return document


def _altering_options(origin: Origin) -> list[str]:
    fields = msgspec.structs.fields(origin.options)
    changed = (field.name for field in fields if getattr(origin.options, field.name) != field.default)
    return [name for name in changed if name not in NO_EFFECT_ON_READING]


def _converted(pair: Pair, options: CocoOptions, description: str) -> Inputs:
    area = pair.truth.areas()
    if options.difficult == "ignore":
        area = np.where(pair.truth.flags("difficult"), -1, area)  # Outside every size range, and so ignored.
    class_ids = list(range(len(pair.class_names)))
    truth = {
        "images": [{"id": image} for image in range(len(pair.truth.images))],
        "categories": [{"id": label} for label in class_ids],
        "annotations": _records(
            pair.truth, id=np.arange(1, len(area) + 1), area=area, iscrowd=pair.truth.flags("crowd")
        ),
    }
    return Inputs(truth, _records(pair.detections, score=pair.scores), class_ids, description)


def _records(dataset: Dataset, **more: Any) -> list[Record]:
    columns = {
        "image_id": dataset.image,
        "category_id": dataset.label,
        "bbox": dataset.boxes.to("xywh"),
        **more,
    }
    rows = zip(*(column.tolist() for column in columns.values()), strict=True)
    return [dict(zip(columns, row, strict=True)) for row in rows]
