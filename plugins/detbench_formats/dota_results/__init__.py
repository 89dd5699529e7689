"""DOTA's task 1 result files: `Task1_CLASS.txt`, with rows of `image score x1 y1 x2 y2 x3 y3 x4 y4`."""

from detbench.hooks.helpers import deferred, file_stem
from detbench.plugin import Format, Source, hookimpl
from detbench_formats.shared.first_rows import DOTA_PREFIX, NUMBER, could_be_results, first_row, is_class_index
from detbench_formats.shared.priorities import DOTA


@hookimpl
def provide_formats() -> list[Format]:
    return [
        Format(
            name="dota-results",
            summary="DOTA task 1 result files, one a class.",
            read=deferred("detbench_formats.dota_results.files:read"),
            recognize=recognize,
            priority=DOTA,
            write=deferred("detbench_formats.dota_results.files:write"),
            stores=["score", "rotated", "rotated.quadrilaterals"],
        )
    ]


def result_files(source: Source) -> list[str]:
    """Some tools name the files after the class alone."""
    files = source.files(".txt")
    return [file for file in files if DOTA_PREFIX in file and file_stem(file).startswith(DOTA_PREFIX)] or files


def recognize(source: Source) -> bool:
    """Images may have names like Task1_a too, so the first row must fit."""
    if not (files := result_files(source)):
        return False
    has_prefix = file_stem(files[0]).startswith(DOTA_PREFIX)
    if (words := first_row(source, files)) is None:
        return has_prefix
    if len(words) < 10 or not all(map(NUMBER.fullmatch, words[-9:])):
        return False
    if is_class_index(words[0]):  # It could be YOLO's, whose coordinates are fractions.
        return has_prefix and max(map(float, words[-8:])) > 2
    return has_prefix or (len(words) == 10 and could_be_results(files, words[:6]))
