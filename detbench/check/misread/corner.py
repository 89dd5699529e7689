"""Confirms that a table's bare x and y are the top left corner, as its reader assumed."""

from dataclasses import replace

from detbench.base.errors import MisreadError
from detbench.check.misread.sample import Sample
from detbench.schema.dataset import Dataset

MATCHING_IOU = 0.5  # A box that is read from the wrong point has an IoU of 0.14 with the right one.


def check_corner(detections: Dataset, sample: Sample | None = None) -> None:
    """Without a sample, nothing can confirm it."""
    if not any(note.code == "corner-assumed" for note in detections.notes):
        return
    if sample is not None:
        as_centres = sample.with_boxes(replace(sample.detections.boxes, format="cxcywh"))
        if (sample.best_iou >= MATCHING_IOU).sum() > 3 * (as_centres.best_iou >= MATCHING_IOU).sum():
            return
    doubt = "the ground truth does not confirm the corner" if sample else "there is no ground truth to tell by"
    origin = detections.origin
    raise MisreadError(
        f"x and y could be a box's top left corner or its centre, and {doubt}.",
        "box-format-needed",
        place=origin,
        remedy=f"Set {origin.setting('box_format')} to `xywh` for the corner, or `cxcywh` for the centre.",
        setting=origin.config_key("box_format"),
    )
