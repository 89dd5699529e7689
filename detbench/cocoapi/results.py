"""What `loadRes` adds to each result."""

from collections.abc import Container, Iterable
from typing import Any

from detbench.base.errors import ArrayError, InputError
from detbench.base.wording import counted, examples
from detbench.cocoapi.records import BAD_BOX, KEY_OF_SHAPE, Record, required, shape_column
from detbench.schema.catalogs import Key, plain_key


def require_known_images(image_ids: Iterable[Key], known: Container[Key]) -> None:
    unknown = [key for key in image_ids if key not in known and plain_key(key) not in known and str(key) not in known]
    if unknown:
        cause = f"the ground truth lacks {counted(len(unknown), 'image')} of the results ({examples(unknown)})."
        raise InputError(cause, "mismatch", remedy="Check that both are of one split, and use the same image ids.")


def complete(results: list[Record]) -> list[Record]:
    """Adds `id`, `area`, `iscrowd` and `bbox`, in place."""
    for number, result in enumerate(results, 1):
        result["id"] = number
    if results and "caption" not in results[0]:
        for result, area in zip(results, _add_boxes(results), strict=True):
            result["area"] = area
            result["iscrowd"] = 0
    return results


def _add_boxes(results: list[Record]) -> Any:
    """Returns the areas. The first result decides whether they are those of boxes, masks or keypoints."""
    if len(results[0].get("bbox", ())) or results[0].keys().isdisjoint(KEY_OF_SHAPE.values()):
        try:  # Subclasses that score rotated boxes pass five numbers.
            return [box[2] * box[3] for box in required(results, "bbox")]
        except (TypeError, LookupError):
            raise ArrayError(BAD_BOX) from None
    if "segmentation" in results[0]:
        masks = shape_column(required(results, "segmentation"), "mask")
        if not masks.is_rle.all():
            raise ArrayError("results without a `bbox` must have their masks as RLE.", remedy="Use `mask.encode`.")
        for result, box in zip(results, masks.enclosing().values.tolist(), strict=True):
            if not len(result.get("bbox", ())):
                result["bbox"] = box
        return masks.areas().tolist()
    boxes = shape_column(required(results, "keypoints"), "keypoints").enclosing()
    for result, box in zip(results, boxes.values.tolist(), strict=True):
        result["bbox"] = box
    return boxes.areas().tolist()


def add_outlines(results: list[Record]) -> None:
    """A result that has only a box gets that rectangle for its mask."""
    for result in results:
        if "segmentation" not in result and "bbox" in result:
            left, top, width, height = result["bbox"][:4]
            right = left + width
            bottom = top + height
            result["segmentation"] = [[left, top, left, bottom, right, bottom, right, top]]
