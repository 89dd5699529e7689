"""KITTI's object labels: one file an image, with rows of a class, 14 numbers and perhaps a score."""

import os
from itertools import groupby, islice

from detbench.hooks.helpers import deferred
from detbench.plugin import Format, Source, hookimpl
from detbench_formats.shared.first_rows import first_row, is_kitti_row, layout_file, without_class_list
from detbench_formats.shared.priorities import PLAIN_TEXT
from detbench_formats.shared.subfolders import MOST_PROBES, files_of_format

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
    """Lists of images such as train.txt may lie above the labels' folder."""

    def fits(file: str) -> bool:
        return is_kitti_row(first_row(source, [file]))

    files = without_class_list(files_of_format(source, ".txt", fits))
    at_top = without_class_list(source.files(".txt"))
    are_others = len(at_top) < len(files) and first_row(source, at_top) and not any(map(fits, at_top))
    return files[len(at_top) :] if are_others else files


def recognize(source: Source) -> bool:
    """Each folder is judged by its first row."""
    folders = groupby(source.files_below(".txt"), os.path.dirname)
    first_rows = (first_row(source, without_class_list(list(islice(files, MOST_PROBES)))) for _, files in folders)
    return any(map(is_kitti_row, first_rows)) and not layout_file(source)
