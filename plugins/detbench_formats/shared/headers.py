"""A glance at a file's start: a table's header, or the kind of JSON. Light enough to import on every run."""

import re
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from itertools import groupby, islice
from os.path import dirname
from typing import Annotated, Literal, NamedTuple

from detbench.hooks.helpers import JSON_LINES
from detbench.plugin import Options, Source, about

SUFFIXES = (".csv", ".tsv")
LINES_SUFFIXES = (".jsonl", ".ndjson")
MOST_TITLE_LINES = 30
MOST_JSON_PROBES = 5  # files a folder
JsonKind = Literal["coco-lines", "darknet", "hugging-face", "jsonl", "label-studio", "via"]


class TableOptions(Options):
    decimal: Annotated[
        Literal["point", "comma"] | None, about("The decimal mark, where numbers such as 1,234 leave it open.")
    ] = None


class Header(NamedTuple):
    cells: list[str]
    delimiter: str
    lines_above: int


def table_files(source: Source) -> list[str]:
    """The path itself, whatever its suffix, or the tables in a folder and below it."""
    return source.files_below(*SUFFIXES) if source.path.is_dir() else [str(source.path)]


def possible_headers(text: str) -> Iterator[Header]:
    """Each of the first lines under each delimiter that it holds, since a title may stand above the header."""
    import csv
    import io

    filled = ((above, line) for above, line in enumerate(io.StringIO(text, newline=None)) if line.strip())
    for above, line in islice(filled, MOST_TITLE_LINES):
        for delimiter in sorted(filter(line.count, ",;\t|"), key=line.count, reverse=True):
            cells = next(csv.reader([line.replace("\0", "")], delimiter=delimiter, skipinitialspace=True))
            yield Header([cell.strip() for cell in cells], delimiter, above)


def find_header(source: Source, file: str, fits: Callable[[Sequence[str]], bool]) -> Header | None:
    head = source.head(file)
    if ("\0" in head or head.lstrip().startswith(("{", "[", "<"))) and not file.lower().endswith(SUFFIXES):
        return None
    return next((header for header in possible_headers(head) if fits(header.cells)), None)


def json_kind(source: Source, file: str) -> JsonKind | None:
    """Tells apart the JSON formats whose keys overlap with COCO's and each other's, such as `categories`."""
    return _json_kind(source.head(file), file.lower().endswith(LINES_SUFFIXES))


def json_files_of(kind: JsonKind, source: Source, *suffixes: str) -> list[str]:
    """The path itself, whatever its suffix, or files in a folder and below it. A folder is judged by its first few."""
    files = source.files_below(*suffixes) if source.path.is_dir() else [str(source.path)]
    chosen: list[str] = []
    for _, group in groupby(files, dirname):
        siblings = list(group)
        if any(json_kind(source, file) == kind for file in siblings[:MOST_JSON_PROBES]):
            chosen += (file for file in siblings if json_kind(source, file) == kind)
    return chosen


@lru_cache(maxsize=64)
def _json_kind(head: str, is_named_lines: bool) -> JsonKind | None:
    start = head.lstrip()[:1]
    if start not in ("[", "{"):
        return None

    def has(*keys: str) -> bool:
        return any(f'"{key}"' in head for key in keys)

    if start == "{" and (is_named_lines or re.match(JSON_LINES, head)) and not has("annotations", "licenses"):
        if has("objects"):
            return "hugging-face"
        is_coco = has("image_id", "file_name") and has("category_id", "category_name") and has("bbox", "keypoints")
        if is_coco or has("segmentation"):
            return "coco-lines"
        from detbench_formats.shared.table_layout import is_header

        return "jsonl" if is_header(re.findall(r'"([^"\\]*)"\s*:', head.lstrip().partition("\n")[0])) else None
    if has("bbox", "segmentation", "licenses", "shapes") and not has("from_name", "shape_attributes"):
        return None
    if start == "[" and has("objects"):
        is_empty = has("frame_id") and not re.search(r'"objects"\s*:\s*\[\s*\{', head)
        return "darknet" if has("relative_coordinates") or is_empty else None
    if start == "{" and has("_via_settings", "_via_img_metadata", "shape_attributes", "file_attributes"):
        return None if has("images", "annotations") else "via"
    if has("annotations", "predictions", "completions") and not has("images"):
        return "label-studio" if has("from_name") or (start == "[" and has("result", "data")) else None
    return None
