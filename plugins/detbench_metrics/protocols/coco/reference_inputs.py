"""What pycocotools is given: the original files where it can read them, else our reading of them."""

import json
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
import numpy as np

from detbench.hooks.helpers import Floats, Origin, plain_keys
from detbench.hooks.shapes import Keypoints
from detbench.plugin import Dataset, Pair, Source
from detbench_metrics.protocols.coco.reference_shapes import NEEDS, image_records, shape_columns
from detbench_metrics.shared.coco_options import CocoOptions

Record = dict[str, Any]
COCO_KEYS = {"id", "image_id", "category_id", "bbox", "score", "area", "iscrowd", "ignore"}
SHAPE_KEYS = {"segmentation", "keypoints", "num_keypoints"}
NO_EFFECT_ON_READING = ("images", "unknown_images")


class Inputs(NamedTuple):
    truth: dict[str, list[Record]]
    results: list[Record]
    class_ids: list[Any]
    """pycocotools' id for each of the pair's classes."""
    description: str
    result_areas: Floats | None = None
    """To take the place of those that `loadRes` works out."""


class _Unfit(Exception):
    """Why the original files will not do."""


def reference_inputs(pair: Pair, options: CocoOptions) -> Inputs:
    try:
        return _originals(pair, options)
    except _Unfit as reason:
        return _converted(pair, options, f"the {NEEDS[pair.geometry].noun} as detbench read them, since {reason}")


def _originals(pair: Pair, options: CocoOptions) -> Inputs:
    if options.difficult == "ignore" and pair.truth.flags("difficult").any():
        raise _Unfit("it has no rule for difficult objects")
    if pair.options.detection_area != "auto":
        raise _Unfit("it has no `detection_area`")
    if pair.geometry == "keypoints" and pair.options.oks_area != "stored":
        raise _Unfit("it has no `oks_area`")
    truth = _load(pair.truth, NEEDS[pair.geometry].truth)
    results = _load(pair.detections, NEEDS[pair.geometry].results)
    if not _loads_as_results(results):
        raise _Unfit("it needs a `bbox` in every result, or in none and then compressed RLE or keypoints")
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


def _loads_as_results(results: list[Record]) -> bool:
    """`loadRes` treats every result as it does the first."""
    if any("bbox" in result for result in results):
        return all(result.get("bbox") for result in results)
    if any("segmentation" in result for result in results):
        masks = [result.get("segmentation") for result in results]
        return all(isinstance(mask, dict) and isinstance(mask.get("counts"), str) for mask in masks)
    return all(result.get("keypoints") for result in results)


def _require_same_meaning(pair: Pair, annotations: list[Record], results: list[Record]) -> None:
    """pycocotools knows only ids and COCO's own keys. detbench also reads names, and other spellings of flags."""
    if all(record.keys() <= COCO_KEYS | SHAPE_KEYS for record in (*annotations, *results)):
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
    source = Source(replace(origin, path=file))
    try:
        document = json.loads(source.read_plain(source.data).decode())  # As pycocotools does.
        msgspec.convert(document, kind)
    except (OSError, ValueError, msgspec.ValidationError) as error:
        raise _Unfit(f"it cannot read {file.name} ({error})") from error
    return document


def _altering_options(origin: Origin) -> list[str]:
    fields = msgspec.structs.fields(origin.options)
    changed = (field.name for field in fields if getattr(origin.options, field.name) != field.default)
    return [name for name in changed if name not in NO_EFFECT_ON_READING]


def _converted(pair: Pair, options: CocoOptions, description: str) -> Inputs:
    truth = pair.truth
    ignored = truth.flags("difficult") & (options.difficult == "ignore")
    if pair.without_shape is not None:
        ignored = ignored | pair.without_shape
    columns = {"id": np.arange(1, len(truth) + 1), "area": truth.areas(), "iscrowd": truth.flags("crowd")}
    if isinstance(keypoints := pair.shapes(truth), Keypoints):
        stated = np.asarray(truth.extras.get("num_keypoints", np.nan), dtype=np.float64)
        columns["num_keypoints"] = np.where(np.isnan(stated), keypoints.labelled.sum(axis=1), stated) * ~ignored
    else:
        columns["area"] = np.where(ignored, -1, truth.areas())  # Outside every size range, and so ignored.
    class_ids = list(range(len(pair.class_names)))
    document = {
        "images": image_records(pair),
        "categories": [{"id": label} for label in class_ids],
        "annotations": _records(pair, truth, **columns),
    }
    results = _records(pair, pair.detections, score=pair.scores)
    return Inputs(document, results, class_ids, description, pair.detection_area)


def _records(pair: Pair, side: Dataset, **more: Any) -> list[Record]:
    arrays = {"image_id": side.image, "category_id": side.label, "bbox": side.boxes.to("xywh"), **more}
    columns = {key: array.tolist() for key, array in arrays.items()} | shape_columns(pair, side)
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
