"""Keeps what detbench writes from replacing a run's input, or anybody's annotations."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable
from contextlib import suppress
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING

from detbench.base.errors import InputError
from detbench.base.image_names import IMAGE_SUFFIXES
from detbench.base.writing import is_stream
from detbench.hooks.registry import Registry
from detbench.hooks.source import Source
from detbench.read.recognise import RESULT_JSON, claims_on
from detbench.schema.origin import Origin

if TYPE_CHECKING:
    from detbench.schema.dataset import Dataset

STANDARD_OUTPUT = "-"
ANOTHER_PATH = "Choose another path."
_KEY_OF_ANNOTATIONS = re.compile(r'"(annotations?|objects|regions|labels?|b?box(es)?|image\w*|file_?name)"\s*:')
_RESULT_HEADERS = (
    "image,image_id,class,score,outcome,object_id,iou,nearest_class,",  # the match table
    "row,image,class,left,top,right,bottom,score,verdict,",  # worst-images.detections
    "row,image,class,left,top,right,bottom,verdict,",  # worst-images.objects
    "image,issue,suspicion,",  # label-issues.issues
    "image,mistakes,missed,false,hits",  # worst-images.images
)

OutputPath = str | os.PathLike[str] | None
Files = Iterable[str | Path | None]


def output_file(path: OutputPath) -> Path | None:
    """None if the text goes to standard output."""
    return Path(path) if path and str(path) != STANDARD_OUTPUT else None


def files_of(dataset: Dataset) -> list[str | Path | None]:
    """Every file that the dataset was read from."""
    return [dataset.origin.path, *dataset.origin.files_read, *(dataset.images.files or ())]


def protect_inputs(outputs: Iterable[OutputPath], inputs: Files, registry: Registry) -> None:
    """Refuses to write over annotations or a file that this run has read, or to write two things to one file."""
    paths = list(filter(None, map(output_file, outputs)))
    files = [path for path in paths if not is_stream(path)]
    targets = [os.path.realpath(file) for file in files]
    for target in targets:
        if targets.count(target) > 1:
            raise InputError("is the path of two outputs.", place=target, remedy="Give each its own.")
    require_not_input(filter(os.path.isfile, paths), chain(inputs, registry.plugin_files), code="bad-input")
    for file in files:
        if os.path.isfile(file) and file.stat().st_size:
            _require_no_annotations(file, registry)


def require_not_input(outputs: Iterable[str | Path], inputs: Files, code: str = "exists") -> None:
    """Compares the files themselves, and so sees through links."""
    at_risk = set(map(_identity, outputs)) - {None}
    for file in filter(None, inputs if at_risk else ()):
        if _identity(file) in at_risk:
            raise InputError(
                "is among this run's input, and would be overwritten.", code, place=file, remedy=ANOTHER_PATH
            )


def _identity(file: str | Path) -> tuple[int, int] | None:
    try:
        status = os.stat(file)
    except (OSError, ValueError):
        return None
    return status.st_dev, status.st_ino


def _require_no_annotations(file: Path, registry: Registry) -> None:
    head = Source(Origin(file)).head()
    if RESULT_JSON.match(head):  # It has class names for keys, which may mislead a format.
        return
    if _is_result_table(file, head):
        return
    names = {file, file.resolve()}  # Formats go by the suffix, and a link may have another.
    if _holds_boxes(head) or any(claims_on(Origin(name), registry)[0] for name in names):
        raise InputError("holds annotations, which results never replace.", "exists", place=file, remedy=ANOTHER_PATH)


def _is_result_table(file: Path, head: str) -> bool:
    """One that an earlier run wrote has boxes too, and is a result all the same."""
    header = head
    if file.suffix.lower() == ".parquet":
        import pyarrow as pa
        import pyarrow.parquet as pq

        with suppress(pa.ArrowException, OSError), file.open("rb") as stream:
            header = ",".join(pq.read_schema(stream).names)
    return header.startswith(_RESULT_HEADERS)


def _holds_boxes(head: str) -> bool:
    """For files that no installed format claims, such as CreateML's JSON or rows of `a.jpg,10,20,30,40,cat`."""
    if head.lstrip().startswith(("[", "{")):
        return bool(_KEY_OF_ANNOTATIONS.search(head))
    rows = [re.split(r'[,;\s"]+', line) for line in head.splitlines()[:5]]
    names_an_image = any(cell.lower().endswith(IMAGE_SUFFIXES) for cells in rows for cell in cells)
    numbers = max((sum(cell.replace(".", "", 1).isdecimal() for cell in cells) for cells in rows), default=0)
    return numbers >= 4 and names_an_image and not head.lstrip().startswith(("<", "#"))
