"""Columns called x and y, which some tools fill with a box's corner and others with its centre."""

from detbench.hooks.helpers import Origin
from detbench.plugin import InputError, Note


def assume_corner(origin: Origin) -> tuple[Note, ...]:
    """Detections are checked against the ground truth. Nothing would catch a wrong guess about both."""
    if origin.options.box_format:
        return ()
    if origin.role != "detections":
        raise InputError(
            f"{origin}: x and y could be a box's top left corner or its centre. Set "
            f"{origin.setting('box_format', 'xywh')} for the corner, or `cxcywh` for the centre.",
            code="box-format-needed",
        )
    message = f"x and y in {origin} were read as the top left corner. Set {origin.setting('box_format')} to be sure."
    return (Note("corner-assumed", 1, message),)
