"""KITTI's object labels: one file an image, with rows of a class, 14 numbers and perhaps a score."""

from detbench.hooks.helpers import deferred
from detbench.plugin import Format, Source, hookimpl
from detbench_formats.shared.lines import first_row, is_kitti_row, layout_file, without_class_list
from detbench_formats.shared.priorities import PLAIN_TEXT
from detbench_formats.shared.subfolders import files_of_format

REGION_CLASS = "DontCare"
UNKNOWN_ATTRIBUTES = {"truncated": -1, "occluded": -1, "alpha": -10}
"""The columns between the class and the box, and the devkit's values for "not known"."""


@hookimpl
def provide_formats() -> list[Format]:
    return [
        Format(
            name="kitti",
            summary="KITTI object labels and results, one txt an image.",
            read=deferred("detbench_formats.kitti.files:read"),
            recognize=recognize,
            priority=PLAIN_TEXT + 1,
            file_suffix=".txt",
            region_classes=[REGION_CLASS],
            score_advice="Add the score to each row, as a 16th column.",
            write=deferred("detbench_formats.kitti.files:write"),
            stores=["score", "empty-images", *(f"extras.{name}" for name in UNKNOWN_ATTRIBUTES)],
        )
    ]


def label_files(source: Source) -> list[str]:
    return without_class_list(files_of_format(source, ".txt", lambda file: is_kitti_row(first_row(source, [file]))))


def recognize(source: Source) -> bool:
    return is_kitti_row(first_row(source, label_files(source))) and not layout_file(source)
