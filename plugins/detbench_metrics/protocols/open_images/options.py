"""The options of the open-images metric."""

from pathlib import Path
from typing import Annotated

from msgspec import Meta

from detbench.plugin import Options, about


class OpenImagesOptions(Options):
    iou: Annotated[float, Meta(gt=0, le=1), about("The overlap at which a detection matches.")] = 0.5
    group_weight: Annotated[
        int, Meta(ge=0, le=1), about("1 counts a group-of box as one object; 0 makes it a region to ignore.")
    ] = 1
    hierarchy: Annotated[Path | None, about("The JSON file of the class hierarchy, to expand the ground truth.")] = None
