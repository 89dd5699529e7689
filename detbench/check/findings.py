"""What looks wrong in one dataset."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from functools import reduce
from operator import or_
from typing import NamedTuple

import numpy as np

from detbench.base.arrays import Flags
from detbench.base.errors import InputError, MisreadError
from detbench.base.image_names import path_key
from detbench.base.wording import counted, quoted, sentence
from detbench.check.misread import check_shapes_alone
from detbench.check.misread.boxes import check_units
from detbench.read.row_options import negative_sizes
from detbench.schema.dataset import Dataset
from detbench.schema.duplicates import repeated_instances

EXAMPLES = 5
SLACK = 1e-4  # of the image's side: more than files lose by rounding an edge that lies on the border
TYPO_LENGTHS = range(5, 41)  # Shorter words are a letter apart by chance.


class Finding(NamedTuple):
    """Something that looks wrong."""

    code: str
    affected: int
    message: str
    examples: Sequence[str]


def find_faults(splits: Sequence[Dataset]) -> Iterator[Finding]:
    """Class names are compared across the splits. Image names are not, as each split may number its own from 1."""
    for dataset in splits:
        yield from _misreading(dataset)
    yield from _faulty_rows(splits)
    names_by_split = [Counter(dataset.classes.names or ()) for dataset in splits]
    class_names = list(reduce(or_, names_by_split).elements())  # A name that one split declares twice stays twice.
    namesakes = [pair for dataset in splits for pair in _namesakes(dataset.images.names or ())]
    for code, what, pairs in (
        ("similar-class-names", "class names that are alike", _similar_names(class_names)),
        ("same-image-name", "images with one name", namesakes),
    ):
        if pairs:
            examples = [f"{quoted(first)} and {quoted(second)}" for first, second in pairs[:EXAMPLES]]
            yield Finding(code, len(pairs), f"{counted(len(pairs), 'pair')} of {what}.", examples)


def _misreading(dataset: Dataset) -> Iterator[Finding]:
    try:
        if len(dataset):
            check_units(dataset)
            check_shapes_alone(dataset)
    except MisreadError as error:
        yield misread_finding(error, dataset)


def misread_finding(error: InputError, dataset: Dataset) -> Finding:
    """What would stop a run."""
    return Finding("misread", len(dataset), sentence(error.place, error.cause, error.remedy), [])


def _faulty_rows(splits: Sequence[Dataset]) -> Iterator[Finding]:
    counts = Counter[tuple[str, str]]()
    examples: dict[str, list[str]] = defaultdict(list)
    for dataset in splits:
        for code, what, faulty in _row_faults(dataset):
            rows = np.flatnonzero(faulty)
            counts[code, what] += len(rows)
            examples[code] += [_described(dataset, row) for row in rows[:EXAMPLES].tolist()]
    for (code, what), count in counts.items():
        if count:
            yield Finding(code, count, f"{counted(count, 'box')} {what}.", examples[code][:EXAMPLES])


def _row_faults(dataset: Dataset) -> Iterator[tuple[str, str, Flags]]:
    same_box, same_row = _repeats(dataset)
    yield "duplicate-rows", "with the image, class and numbers of an earlier one", same_row
    if dataset.score is None:  # Detectors do give one box several classes.
        yield "conflicting-classes", "in the very place of one of another class", same_box & ~same_row

    _, _, width, height = dataset.boxes.corner_and_size()
    inside_out = negative_sizes(dataset)
    yield "negative-size", "with a negative width or height", inside_out
    yield "zero-size", "with no width or no height", ((width == 0) | (height == 0)) & ~inside_out

    sides = np.ones((1, 2)) if dataset.boxes.normalized else dataset.images.known_sizes()[dataset.image]
    corners = dataset.boxes.to("xyxy").reshape(-1, 2, 2)  # (boxes, low and high, x and y)
    slack = np.nan_to_num(SLACK * sides, nan=0.05)[:, None]  # Where the size is unknown, two borders are still known.
    outside = (corners < -slack) | (corners > sides[:, None] + slack)
    yield "outside-image", "partly or wholly outside the image", np.asarray(outside.any(axis=(1, 2)))
    if dataset.score is not None:
        yield "score-range", "with a score outside 0 to 1", (dataset.score < 0) | (dataset.score > 1)
    if dataset.shapes:
        from detbench.check.shape_findings import shape_faults  # Only now are the other shapes' modules needed.

        yield from shape_faults(dataset)


def _repeats(dataset: Dataset) -> tuple[Flags, Flags]:
    """Whether each row follows one with its image and box, and whether that has its class and score too."""
    same_box, same_row = np.zeros((2, len(dataset)), dtype=np.bool_)
    same_box[repeated_instances([dataset.image, *dataset.boxes.values.T], dataset.shapes.values())] = True
    same_row[dataset.duplicate_rows()] = True
    return same_box, same_row


def _described(dataset: Dataset, row: int) -> str:
    numbers = " ".join(f"{number:g}" for number in dataset.boxes.values[row].tolist())
    score = "" if dataset.score is None else f", score {dataset.score[row]:g}"
    label = quoted(dataset.classes.keys[dataset.label[row]])
    return f"{dataset.place(row)}: {label}, {dataset.boxes.format} {numbers}{score}"


def _namesakes(names: Sequence[str]) -> list[tuple[str, str]]:
    first: dict[str, int] = {}
    first_indices = [first.setdefault(path_key(name), index) for index, name in enumerate(names)]
    return [(names[earlier], names[index]) for index, earlier in enumerate(first_indices) if earlier != index]


def _similar_names(names: Sequence[str]) -> list[tuple[str, str]]:
    """Pairs that differ in case, spacing, a plural or one letter, the surest first.

    Each name is filed under its spellings, so no name is compared with every other.
    """
    folded = [re.sub(r"[\s_-]", "", unicodedata.normalize("NFKC", name).casefold()) for name in names]
    pairs: dict[int, int] = {}
    for spellings in (_singular, _less_one_letter):
        first: dict[str, int] = {}
        for index, name in enumerate(folded):
            for earlier in sorted({first.setdefault(spelling, index) for spelling in spellings(name)} - {index}):
                if _is_one_typo(name, folded[earlier]):
                    pairs.setdefault(index, earlier)
    return [(names[earlier], names[index]) for index, earlier in pairs.items()]


def _singular(name: str) -> list[str]:
    return [name.removesuffix("s") if len(name) > 3 else name]


def _less_one_letter(name: str) -> list[str]:
    """Two names share one of these if a letter was added, changed or swapped. First letters and digits are meant."""
    if len(name) not in TYPO_LENGTHS:
        return [name]
    return [name, *(name[:index] + name[index + 1 :] for index in range(1, len(name)) if name[index].isalpha())]


def _is_one_typo(name: str, other: str) -> bool:
    """Of names that share a spelling: `bagel` and `barge` do, but are two letters apart."""
    return len(name) != len(other) or sum(map(str.__ne__, name, other)) <= 1 or sorted(name) == sorted(other)
