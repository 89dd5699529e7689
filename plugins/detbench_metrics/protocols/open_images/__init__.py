"""The protocol of the Open Images detection challenge."""

from pathlib import Path
from typing import Annotated

from msgspec import Meta

from detbench.hooks.helpers import deferred
from detbench.plugin import Dataset, FromMatches, Metric, Options, about, hookimpl
from detbench_metrics.shared.federated import is_federated


class OpenImagesOptions(Options):
    iou: Annotated[float, Meta(gt=0, le=1), about("The overlap at which a detection matches.")] = 0.5
    group_weight: Annotated[
        int, Meta(ge=0, le=1), about("1 counts a group-of box as one object; 0 makes it a region to ignore.")
    ] = 1
    hierarchy: Annotated[Path | None, about("The JSON file of the class hierarchy, to expand the ground truth.")] = None


@hookimpl
def provide_metrics() -> list[Metric]:
    steps = {step: deferred(f"{__name__}.metric:{step}") for step in ("prepare", "task", "summarize", "resample")}
    return [
        Metric(
            name="open-images",
            summary="Open Images challenge mAP: verified labels, group-of boxes and the class hierarchy.",
            options=OpenImagesOptions,
            compute=FromMatches(**steps),
            can_ignore=True,
            outcomes=deferred(f"{__name__}.metric:outcomes"),
            is_made_for=_is_open_images,
        )
    ]


def _is_open_images(truth: Dataset) -> bool:
    """Other datasets get converted to its CSV too, but have neither verified labels nor its class ids."""
    has_its_ids = any(str(key).startswith("/m/") for key in truth.classes.ids or ())
    return "present" in truth.tags and (is_federated(truth) or has_its_ids)
