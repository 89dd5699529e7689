"""Reads rows of `class [score] box`. What the rows leave open is asked for, never assumed."""

import re
from collections.abc import Sequence
from itertools import repeat
from typing import get_args

import numpy as np

from detbench.hooks.helpers import Floats, Ints, Origin, quoted
from detbench.plugin import Boxes, BoxFormat, Classes, Dataset, Images, InputError, Places, Source
from detbench_formats.shared.first_rows import NUMBER, layout_file
from detbench_formats.shared.lines import read_lines, read_numbers, text_before_numbers
from detbench_formats.shared.subfolders import image_files, no_files
from detbench_formats.shared.values import distinct, require_one_side
from detbench_formats.text import DIFFICULT, TextOptions, row_files

SAMPLED_ROWS = 1_000
ENDS_IN_FRACTION = re.compile(r".*\s(0?\.\d+|1\.0+)")


def read(source: Source, options: TextOptions) -> Dataset:
    origin = source.origin
    files = row_files(source)
    if not files and not (source.path.is_dir() and not source.files("")):
        raise no_files(source, ".txt")
    files, names, notes = image_files(source, files)
    written_format, written_scores = _layout(source)
    known_scores = written_scores if options.scores is None else options.scores
    lines, places = read_lines(source, files)
    lines = list(map(str.rstrip, lines))
    difficult = np.fromiter(map(str.endswith, map(str.lower, lines), repeat(DIFFICULT)), np.bool_, len(lines))
    rows = lines.copy()
    for row in np.flatnonzero(difficult).tolist():
        rows[row] = rows[row][: -len(DIFFICULT)]

    scored = _has_scores(rows, places, options, origin) if known_scores is None else known_scores
    second = scored and options.score_column == "second"
    expected = f"a class{', a score' if scored else ''} and four numbers, with spaces between"
    class_names, label = distinct(text_before_numbers(rows, 4 + scored, expected, places, origin), _class_name)
    numbers = read_numbers(rows, places, last=4 + scored)
    if known_scores is None:
        _require_no_further_columns(class_names, label, places, origin)
        if second:
            _require_score_second(numbers, places, origin)
        if not scored:
            _require_no_scores(class_names, label, places, source)

    boxes = np.ascontiguousarray(numbers[:, 1:] if second else numbers[:, :4])
    box_format = origin.options.box_format or written_format
    if box_format is None and rows:
        raise _box_format_needed(boxes, origin)
    return Dataset(
        image=places.file,
        label=label,
        boxes=Boxes(boxes, box_format or "xyxy"),
        images=Images(names=names),
        classes=Classes(names=class_names),
        score=numbers[:, 0 if second else 4].copy() if scored else None,
        difficult=difficult,
        notes=notes,
        places=places,
    )


def _layout(source: Source) -> tuple[BoxFormat | None, bool | None]:
    """The box format and whether there are scores, if detbench wrote the files."""
    if (file := layout_file(source)) is None:
        return None, None
    layout = source.yaml(file)
    layout = layout if isinstance(layout, dict) else {}
    if layout.get("box_format") not in get_args(BoxFormat) or layout.get("scores") not in ("true", "false"):
        cause = "needs a `box_format`, and `scores: true` or `false`."
        raise InputError(cause, place=file, remedy="Correct or remove it.")
    return layout["box_format"], layout["scores"] == "true"


def _has_scores(rows: Sequence[str], places: Places, options: TextOptions, origin: Origin) -> bool:
    """A fifth number from the end is a score, or the end of a name such as `route 66`."""
    sample = [row.replace('"', "").split() for row in rows[:: len(rows) // SAMPLED_ROWS + 1]]
    numbered = [words for words in sample if len(words) > 5 and NUMBER.fullmatch(words[-5])]
    if origin.role == "detections" or not numbered:
        return len(numbered) > len(sample) / 2
    if len(numbered) < len(sample):
        return False
    if options.score_column == "last" or not all(words[-5].isdecimal() for words in numbered):
        return True
    if origin.role == "ground_truth":
        return False
    cause = f"in {quoted(rows[0])}, {numbered[0][-5]} could be a score or the end of the class name."
    raise origin.error(cause, "Set {setting} or `false`.", "scores", True, place=places.describe(0))


def _class_name(head: str) -> str:
    name = " ".join(head.split())
    return name[1:-1] if len(name) > 2 and name[0] == name[-1] == '"' else name


def _require_no_further_columns(names: Sequence[str], label: Ints, places: Places, origin: Origin) -> None:
    """Longer rows, such as KITTI's or four corners, would give the last numbers as a box and the rest as its class."""
    for position, name in enumerate(names):
        if len(last := name.split()[1:][-2:]) == 2 and all(map(NUMBER.fullmatch, last)):
            cause = f"has more numbers than a score and a box, so its class would be {quoted(name)}."
            remedy = "Remove the other columns or, if that is a class name, set {setting} to `true` or `false`."
            raise origin.error(cause, remedy, "scores", place=places.describe(np.argmax(label == position)))


def _require_score_second(numbers: Floats, places: Places, origin: Origin) -> None:
    is_fraction = (numbers >= 0) & (numbers <= 1)
    if is_fraction[:, 4].all() and not is_fraction[:, 0].all() and not is_fraction[:, 1:].all():
        row = int(is_fraction[:, 0].argmin())
        cause = f"the score would be {numbers[row, 0]:g}, while every row ends in a fraction."
        remedy = f"Set {{setting}} or, if the rows are right as they are, {origin.setting('scores', True)}."
        raise origin.error(cause, remedy, "score_column", "last", place=places.describe(row))


def _require_no_scores(names: Sequence[str], label: Ints, places: Places, source: Source) -> None:
    """A score in some rows only would make a class of `cat 0.9`."""
    ends_in_score = np.array([bool(ENDS_IN_FRACTION.fullmatch(name)) for name in names], dtype=np.bool_)[label]
    if ends_in_score.any():
        require_one_side(ends_in_score, places, source)
        row = ends_in_score.argmax()
        cause = f"{quoted(names[label[row]])} seems to end in a score, which other rows lack."
        remedy = "Correct the rows or, if that is a class name, set {setting}."
        raise source.origin.error(cause, remedy, "scores", False, place=places.describe(row))


def _box_format_needed(boxes: Floats, origin: Origin) -> InputError:
    """The tools of this format differ, and two sides that are misread alike still give a plausible score."""
    inside_out = int((boxes[:, 2:] < boxes[:, :2]).any(axis=1).sum())
    remedy = (
        "Set {setting} to `xyxy` (left top right bottom), `xywh` (left top width height) or `cxcywh`. "
        f"As xyxy, {inside_out:,} of {len(boxes):,} boxes would be inside out."
    )
    if (boxes <= 1.001).all() and not origin.options.normalized:
        remedy += f" None exceeds 1, so set {origin.setting('normalized', True)} too."
    cause = "text files do not say what their four numbers are."
    return origin.error(cause, remedy, "box_format", code="box-format-needed")
