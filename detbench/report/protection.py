"""Keeps result JSON and reports from replacing a run's input, or anybody's annotations."""

import os
import re
from collections.abc import Iterable
from itertools import product
from pathlib import Path

from detbench.base.errors import InputError
from detbench.base.image_names import IMAGE_SUFFIXES
from detbench.base.writing import is_stream
from detbench.hooks.registry import Registry, registry_with
from detbench.hooks.source import Source
from detbench.read.recognise import claims_on
from detbench.schema.origin import Origin

STANDARD_OUTPUT = "-"
_RESULT_JSON = re.compile(r'\s*\{\s*"schema":\s*\d+,\s*"(metrics|source|formats|candidate|agrees)"')
_KEY_OF_ANNOTATIONS = re.compile(r'"(annotations?|objects|regions|labels?|b?box(es)?|image\w*|file_?name)"\s*:')
Paths = Iterable[str | Path | None]


def protect_inputs(outputs: Paths, inputs: Paths, registry: Registry | None = None) -> None:
    """Refuses to write over annotations or a file that this run has read, or to write two things to one file."""
    paths = [Path(output) for output in outputs if output and str(output) != STANDARD_OUTPUT]
    files = [path for path in paths if not is_stream(path)]
    targets = [os.path.realpath(file) for file in files]
    for target in targets:
        if targets.count(target) > 1:
            raise InputError(f"{target}: is the path of two outputs. Give each its own.")
    existing = [path for path in paths if os.path.isfile(path)]
    for read, output in product(filter(None, inputs), existing):
        if os.path.isfile(read) and os.path.samefile(read, output):
            raise InputError(f"{read}: is among this run's input, and would be overwritten. Choose another path.")
    for file in files:
        if file in existing and file.stat().st_size:
            _require_no_annotations(file, registry or registry_with(()))


def _require_no_annotations(file: Path, registry: Registry) -> None:
    head = Source(Origin(file)).head()
    if _RESULT_JSON.match(head):  # It has class names for keys, which may mislead a format.
        return
    names = {file, file.resolve()}  # Formats go by the suffix, and a link may have another.
    if _holds_boxes(head) or any(claims_on(Origin(name), registry)[0] for name in names):
        raise InputError(f"{file}: holds annotations, which results never replace. Choose another path.", code="exists")


def _holds_boxes(head: str) -> bool:
    """For files that no installed format claims, such as CreateML's JSON or rows of `a.jpg,10,20,30,40,cat`."""
    if head.lstrip().startswith(("[", "{")):
        return bool(_KEY_OF_ANNOTATIONS.search(head))
    rows = [re.split(r'[,;\s"]+', line) for line in head.splitlines()[:5]]
    names_an_image = any(cell.lower().endswith(IMAGE_SUFFIXES) for cells in rows for cell in cells)
    numbers = max((sum(cell.replace(".", "", 1).isdecimal() for cell in cells) for cells in rows), default=0)
    return numbers >= 4 and names_an_image and not head.lstrip().startswith(("<", "#"))
