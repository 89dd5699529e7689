"""supervision's `Detections` and `DetectionDataset`."""

from detbench.hooks.helpers import deferred
from detbench.plugin import Format, InMemory, hookimpl
from detbench_formats.shared.kinds import first_item, is_instance


@hookimpl
def provide_formats() -> list[Format]:
    in_memory = InMemory(
        kinds="supervision's Detections, as {image: detections}, or DetectionDataset",
        recognize=recognize,
        snapshot=deferred("detbench_formats.supervision.detections:snapshot"),
        read=deferred("detbench_formats.supervision.detections:read"),
    )
    summary = "In Python: supervision's DetectionDataset, or Detections that are mapped from or name their images."
    return [Format(name="supervision", summary=summary, in_memory=in_memory, score_advice="Set their `confidence`.")]


def is_detections(value: object) -> bool:
    return is_instance(value, "supervision", "Detections")


def is_dataset(value: object) -> bool:
    return is_instance(value, "supervision", "DetectionDataset")


def recognize(value: object) -> bool:
    return is_dataset(value) or is_detections(value) or is_detections(first_item(value))
