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
        as_centres = sample.with_boxes(replace(sample.found.boxes, format="cxcywh"))
        if (sample.best >= MATCHING_IOU).sum() > 3 * (as_centres.best >= MATCHING_IOU).sum():
            return
    origin = detections.origin
    raise MisreadError(
        f"{origin}: x and y could be a box's top left corner or its centre, and "
        f"{'the ground truth does not confirm the corner' if sample else 'there is no ground truth to tell by'}. "
        f"Set {origin.setting('box_format')} to `xywh` for the corner, or `cxcywh` for the centre.",
        code="box-format-needed",
    )
