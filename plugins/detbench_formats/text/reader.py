"""Reads rows of `class [score] box`. What the rows leave open is asked for, never assumed."""

import re
from collections.abc import Sequence
from itertools import repeat
from typing import get_args

import numpy as np

from detbench.hooks.helpers import Floats, Ints, KeyIndex, Origin, quoted
from detbench.plugin import Boxes, BoxFormat, Classes, Dataset, Images, InputError, Places, Source
from detbench_formats.shared.lines import NUMBER, read_lines, read_numbers
from detbench_formats.shared.subfolders import image_files
from detbench_formats.shared.values import require_one_side
from detbench_formats.text import DIFFICULT, TextOptions, layout_file, row_files

SAMPLED_ROWS = 1_000
ENDS_IN_FRACTION = re.compile(r".*\s(0?\.\d+|1\.0+)")


def read_files(source: Source, options: TextOptions) -> Dataset:
    origin, files = source.origin, row_files(source)
    if not files and not (source.path.is_dir() and not source.files("")):
        raise InputError(f"{source.path}: holds no .txt file. Check {origin.setting('path')}.")
    files, names, notes = image_files(source, files)
    written_format, written_scores = _layout(source)
    stated_scores = written_scores if options.scores is None else options.scores
    lines, places = read_lines(source, files)
    lines = list(map(str.rstrip, lines))
    difficult = np.fromiter(map(str.endswith, map(str.lower, lines), repeat(DIFFICULT)), np.bool_, len(lines))
    rows = lines.copy()
    for row in np.flatnonzero(difficult).tolist():
        rows[row] = rows[row][: -len(DIFFICULT)]

    scored = _has_scores(rows, places, options, origin) if stated_scores is None else stated_scores
    heads = _heads(rows, places, scored, origin)
    numbers = read_numbers(rows, places, last=4 + scored)
    spellings, classes = KeyIndex(), KeyIndex()
    spelling = spellings.positions(heads)
    label = classes.positions(list(map(_class_name, spellings)))[spelling]
    if stated_scores is None:
        _require_no_further_columns(list(classes), label, places, origin)
    if stated_scores is None and scored and options.score_column == "second":
        _require_score_second(numbers, places, origin)
    if stated_scores is None and not scored:
        _require_no_scores(list(classes), label, places, source)

    second = scored and options.score_column == "second"
    boxes = np.ascontiguousarray(numbers[:, 1:] if second else numbers[:, :4])
    box_format = origin.options.box_format or written_format
    if box_format is None and rows:
        raise _open_box_format(boxes, origin)
    return Dataset(
        image=places.file,
        label=label,
        boxes=Boxes(boxes, box_format or "xyxy"),
        images=Images(names=names),
        classes=Classes(names=list(classes)),
        score=numbers[:, 0 if second else 4].copy() if scored else None,
        difficult=difficult,
        notes=notes,
        places=places,
    )


def _layout(source: Source) -> tuple[BoxFormat | None, bool | None]:
    """The box format and whether there are scores, if detbench wrote the files."""
    if (file := layout_file(source)) is None:
        return None, None
    stated = source.yaml(file)
    stated = stated if isinstance(stated, dict) else {}
    if stated.get("box_format") not in get_args(BoxFormat) or stated.get("scores") not in ("true", "false"):
        raise InputError(f"{file}: needs a `box_format`, and `scores: true` or `false`. Correct or remove it.")
    return stated["box_format"], stated["scores"] == "true"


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
    raise InputError(
        f"{places.describe(0)}: in {quoted(rows[0])}, {numbered[0][-5]} could be a score or the end of the class name. "
        f"Set {origin.setting('scores', True)} or `false`."
    )


def _heads(rows: Sequence[str], places: Places, scored: bool, origin: Origin) -> list[str]:
    """What stands before the numbers."""
    count = 4 + scored
    try:
        return [row.rsplit(None, count)[-1 - count] for row in rows]
    except IndexError:
        at = next(at for at, row in enumerate(rows) if len(row.split()) <= count)
        raise InputError(
            f"{places.describe(at)}: expected a class{', a score' if scored else ''} and four numbers, with spaces "
            f"between, got {quoted(rows[at])}. Correct it, or check {origin.setting('format')}."
        ) from None


def _class_name(head: str) -> str:
    name = " ".join(head.split())
    return name[1:-1] if len(name) > 2 and name[0] == name[-1] == '"' else name


def _require_no_further_columns(names: Sequence[str], label: Ints, places: Places, origin: Origin) -> None:
    """Longer rows, such as KITTI's or four corners, would give the last numbers as a box and the rest as its class."""
    for position, name in enumerate(names):
        if len(last := name.split()[1:][-2:]) == 2 and all(map(NUMBER.fullmatch, last)):
            raise InputError(
                f"{places.describe(np.argmax(label == position))}: has more numbers than a score and a box, so its "
                f"class would be {quoted(name)}. Remove the other columns or, if that is a class name, set "
                f"{origin.setting('scores')} to `true` or `false`."
            )


def _require_score_second(numbers: Floats, places: Places, origin: Origin) -> None:
    is_fraction = (numbers >= 0) & (numbers <= 1)
    if is_fraction[:, 4].all() and not is_fraction[:, 0].all() and not is_fraction[:, 1:].all():
        row = int(is_fraction[:, 0].argmin())
        raise InputError(
            f"{places.describe(row)}: the score would be {numbers[row, 0]:g}, while every row ends in a fraction. Set "
            f"{origin.setting('score_column', 'last')} or, if the rows are right so, {origin.setting('scores', True)}."
        )


def _require_no_scores(names: Sequence[str], label: Ints, places: Places, source: Source) -> None:
    """A score in some rows only would make a class of `cat 0.9`."""
    origin = source.origin
    ends_in_score = np.array([bool(ENDS_IN_FRACTION.fullmatch(name)) for name in names], dtype=np.bool_)
    for position, name in enumerate(names):
        if ends_in_score[position]:
            require_one_side(ends_in_score[label], places, source)
            raise InputError(
                f"{places.describe(np.argmax(label == position))}: {quoted(name)} seems to end in a score, which other "
                f"rows lack. Correct the rows or, if that is a class name, set {origin.setting('scores', False)}."
            )


def _open_box_format(boxes: Floats, origin: Origin) -> InputError:
    """The tools of this format differ, and two sides that are misread alike still give a plausible score."""
    inside_out = int((boxes[:, 2:] < boxes[:, :2]).any(axis=1).sum())
    evidence = f"As xyxy, {inside_out:,} of {len(boxes):,} boxes would be inside out."
    fractions = f" None exceeds 1, so set {origin.setting('normalized', True)} too." if (boxes <= 1.001).all() else ""
    return InputError(
        f"{origin}: text files do not say what their four numbers are. Set {origin.setting('box_format')} to `xyxy` "
        f"(left top right bottom), `xywh` (left top width height) or `cxcywh`. {evidence}"
        + ("" if origin.options.normalized else fractions),
        code="box-format-needed",
    )
