"""Values as annotation tools spell them."""

from collections.abc import Sequence

import numpy as np

from detbench.hooks.helpers import Flags, Floats, KeyIndex, file_stem, quoted, valid_sizes
from detbench.plugin import InputError, Places, Source

_FLAG_WORDS = {"": False, "false": False, "no": False, "unspecified": False, "true": True, "yes": True}


def parse_flag(value: object, name: str) -> bool:
    word = "" if value is None else str(value).strip().lower()
    if word in _FLAG_WORDS:
        return _FLAG_WORDS[word]
    return parse_number(word, name) != 0


def parse_number(text: str | None, name: str) -> float:
    """Raises ValueError with a cause and a remedy, for the caller to add the place."""
    try:
        return float(text or "")
    except ValueError:
        remedy = "Write decimals with a point, and nothing between digits" if "," in (text or "") else "Correct it"
        raise ValueError(f"{name} is {quoted(text or '')}, not a number. {remedy}.") from None


def parse_size(text: object) -> float:
    """An image's width or height. Tools leave all sorts there when they do not know it."""
    try:
        return float(str(text))
    except ValueError:
        return float("nan")


def parse_sizes(widths: Sequence[object], heights: Sequence[object]) -> Floats:
    """(images, 2), with NaN where unknown. Few sizes occur, so each is parsed once."""
    spellings = KeyIndex()
    spelling = np.column_stack([spellings.positions(widths), spellings.positions(heights)])
    return valid_sizes(np.array(list(map(parse_size, spellings)), dtype=np.float64)[spelling])


def require_one_side(scored: Flags, places: Places, source: Source) -> None:
    """A folder with the ground truth in one subfolder and detections in another is not one dataset."""
    with_scores, without = (
        {file_stem(str(places.files[number])): number for number in np.unique(places.file[rows]).tolist()}
        for rows in (scored, ~scored)
    )
    for stem in sorted(with_scores.keys() & without.keys()):
        if with_scores[stem] != without[stem]:
            raise InputError(
                f"{places.files[with_scores[stem]]}: has scores, and {places.files[without[stem]]} has none, so they "
                f"seem to be detections and ground truth. Set {source.origin.setting('path')} to the folder of one.",
                code="bad-path",
            )


def attribute_scores(values: Sequence[object], places: Places, source: Source) -> Floats | None:
    """The scores in a labelling tool's attribute. In ground truth they are left from pre-labelling."""
    numbers = np.array(list(map(parse_size, values)), dtype=np.float64)
    require_one_side(~np.isnan(numbers), places, source)
    if source.origin.role == "ground_truth":
        return None
    partly_by_hand = source.origin.role is None and np.isnan(numbers).any()
    return None if partly_by_hand else whole_scores(numbers, places, source)


def whole_scores(score: Floats, places: Places, source: Source) -> Floats | None:
    """The scores, if no row lacks one (NaN). Ground truth may have a few left from pre-labelling."""
    missing, role = np.isnan(score), source.origin.role
    if not (lacking := np.count_nonzero(missing)):
        return score if len(score) else None
    if lacking < len(score):
        require_one_side(~missing, places, source)
        if role == "detections" or (role is None and lacking <= len(score) / 2):
            raise InputError(f"{places.describe(int(missing.argmax()))}: the score is missing or NaN. Correct it.")
        source.unread["score"] = len(score) - int(lacking)
    return None
