"""The VOC devkit's result files: one a class, with rows of `image score xmin ymin xmax ymax`."""

import re
from typing import Annotated

from detbench.hooks.helpers import deferred, quoted
from detbench.plugin import Format, Source, WriteOptions, about, hookimpl
from detbench_formats.shared.first_rows import could_be_results, first_row, has_devkit_name, is_class_index, layout_file

NUMBERS = 5


class ResultsWriteOptions(WriteOptions):
    prefix: Annotated[str, about("What stands before the class in a file's name.")] = "comp4_det_test_"

    def __post_init__(self) -> None:
        if not re.fullmatch(r"(comp\d[\w-]*_det_[^\W_]+_)?", self.prefix):
            raise ValueError(f"`prefix` is {quoted(self.prefix)}. Make it like comp3_det_val_, or empty.")


@hookimpl
def provide_formats() -> list[Format]:
    return [
        Format(
            name="voc-results",
            summary="PASCAL VOC devkit result files, one a class.",
            read=deferred("detbench_formats.voc_results.files:read"),
            recognize=recognize,
            write=deferred("detbench_formats.voc_results.files:write"),
            write_options=ResultsWriteOptions,
            stores=["score"],
        )
    ]


def result_files(source: Source) -> list[str]:
    """Below the folder itself, only the devkit's names show that files are results."""
    direct = source.files(".txt")
    return direct + list(filter(has_devkit_name, source.files_below(".txt")[len(direct) :]))


def recognize(source: Source) -> bool:
    files = result_files(source)
    if any(map(has_devkit_name, files)):
        return True
    words = first_row(source, files) or []
    return (
        len(words) == 1 + NUMBERS
        and not is_class_index(words[0])
        and words[-1][-1].isdigit()
        and could_be_results(files, words)
        and not layout_file(source)
    )
