"""What `loadRes` adds to each result."""

from collections.abc import Container, Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from detbench.base.errors import ArrayError, InputError
from detbench.base.wording import counted, examples
from detbench.cocoapi.records import Record, box_column, required, shape_column
from detbench.schema.catalogs import Key, plain_key


def require_known_images(image_ids: Iterable[Key], known: Container[Key]) -> None:
    unknown = [key for key in image_ids if key not in known and plain_key(key) not in known and str(key) not in known]
    if unknown:
        cause = f"the ground truth lacks {counted(len(unknown), 'image')} of the results ({examples(unknown)})."
        raise InputError(cause, "mismatch", remedy="Check that both are of one split, and use the same image ids.")


def complete(results: list[Record]) -> None:
    """Adds `id`, `area`, `iscrowd` and `bbox`, in place. The first result decides where the areas come from."""
    for number, result in enumerate(results, 1):
        result["id"] = number
    if not results or "caption" in results[0]:
        return
    if len(results[0].get("bbox", ())):
        try:
            areas = [width * height for _, _, width, height in required(results, "bbox")]
        except (TypeError, ValueError):  # Subclasses that score rotated boxes pass five numbers.
            areas = _areas_of_longer_boxes(results)
    elif "segmentation" in results[0]:
        masks = shape_column(required(results, "segmentation"), "mask")
        if not masks.is_rle.all():
            raise ArrayError("results without a `bbox` must have their masks as RLE.", remedy="Use `mask.encode`.")
        areas = masks.areas().tolist()
        for result, box in zip(results, masks.enclosing().values.tolist(), strict=True):
            if not len(result.get("bbox", ())):
                result["bbox"] = box
    else:
        key = "keypoints" if "keypoints" in results[0] else "bbox"
        boxes = shape_column(required(results, key), "keypoints").enclosing()
        areas = boxes.areas().tolist()
        for result, box in zip(results, boxes.values.tolist(), strict=True):
            result["bbox"] = box
    for result, area in zip(results, areas, strict=True):
        result["area"] = area
        result["iscrowd"] = 0


def _areas_of_longer_boxes(results: list[Record]) -> list[float]:
    boxes = box_column([{"bbox": np.ravel(box)[:4]} for box in required(results, "bbox")])
    areas: list[float] = (boxes[:, 2] * boxes[:, 3]).tolist()
    return areas


def add_outlines(results: list[Record]) -> None:
    """A result that has only a box gets that rectangle for its mask."""
    for result in results:
        if "segmentation" not in result and "bbox" in result:
            left, top, width, height = result["bbox"][:4]
            right = left + width
            bottom = top + height
            result["segmentation"] = [[left, top, left, bottom, right, bottom, right, top]]


def records_of_array(table: NDArray[Any]) -> list[Record]:
    return [
        {"image_id": int(image), "bbox": box, "score": score, "category_id": int(label)}
        for image, *box, score, label in table.tolist()
    ]
