"""Values as annotation tools spell them."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from detbench.hooks.helpers import Flags, Floats, Ints, KeyIndex, factorize, file_stem, quoted, valid_sizes
from detbench.plugin import InputError, Places, Source

Values = Sequence[Any] | NDArray[Any]
_FLAG_WORDS = {"": False, "false": False, "no": False, "unspecified": False, "true": True, "yes": True}


def distinct(values: Values, clean: Callable[[Any], object] | None = None) -> tuple[list[Any], Ints]:
    """The distinct values, and each row's position among them. Those that `clean` makes equal become one."""
    if isinstance(values, np.ndarray):
        keys, position = factorize(values)
    else:
        index = KeyIndex()
        position = index.positions(values)
        keys = list(index)
    if clean is None:
        return keys, position
    cleaned, new_position = distinct(list(map(clean, keys)))
    return cleaned, new_position[position]


def parse_each(
    values: Values, parse: Callable[[Any], object], dtype: type, place_of: Callable[[int], str]
) -> NDArray[Any]:
    """Parses each distinct spelling once. An error gets the place of the first row that has the spelling."""
    spellings, position = distinct(values)
    parsed = []
    for number, spelling in enumerate(spellings):
        try:
            parsed.append(parse(spelling))
        except InputError as error:
            raise error.within(place_of(int(np.argmax(position == number)))) from None
    return np.array(parsed, dtype=dtype)[position]


def parse_flags(values: Values, name: str, place_of: Callable[[int], str]) -> Flags:
    return parse_each(values, lambda value: parse_flag(value, name), np.bool_, place_of)


def parse_flag(value: object, name: str) -> bool:
    word = "" if value is None else str(value).strip().lower()
    if word in _FLAG_WORDS:
        return _FLAG_WORDS[word]
    return parse_number(word, name) != 0


def parse_number(text: str | None, name: str) -> float:
    """The caller adds the place to its error."""
    try:
        return float(text or "")
    except ValueError:
        remedy = "Write decimals with a point, and nothing between digits." if "," in (text or "") else "Correct it."
        raise InputError(f"{name} is {quoted(text or '')}, not a number.", remedy=remedy) from None


def number_or_nan(text: object) -> float:
    """For a value such as an image's width, where tools leave all sorts when they do not know it."""
    try:
        return float(str(text))
    except ValueError:
        return float("nan")


def parse_sizes(widths: Sequence[object], heights: Sequence[object]) -> Floats:
    """(images, 2), with NaN where unknown."""
    sides = [parse_each(side, number_or_nan, np.float64, str) for side in (widths, heights)]
    return valid_sizes(np.column_stack(sides))


def require_one_side(scored: Flags, places: Places, source: Source) -> None:
    """A folder with the ground truth in one subfolder and detections in another is not one dataset."""

    def files_by_stem(rows: Flags) -> dict[str, str]:
        files = [str(places.files[number]) for number in np.unique(places.file[rows]).tolist()]
        return {file_stem(file): file for file in files}

    with_scores = files_by_stem(scored)
    without = files_by_stem(~scored)
    for stem in sorted(with_scores.keys() & without.keys()):
        if with_scores[stem] != without[stem]:
            cause = f"has scores, and {without[stem]} has none: they seem to be detections and ground truth."
            remedy = "Set {setting} to the folder of one."
            raise source.origin.error(cause, remedy, "path", code="bad-path", place=with_scores[stem])


def attribute_scores(values: Values, places: Places, source: Source) -> Floats | None:
    """The scores in a labelling tool's attribute. In ground truth they are left from pre-labelling."""
    numbers = np.array(list(map(number_or_nan, values)), dtype=np.float64)
    require_one_side(~np.isnan(numbers), places, source)
    if source.origin.role == "ground_truth":
        return None
    partly_by_hand = source.origin.role is None and np.isnan(numbers).any()
    return None if partly_by_hand else whole_scores(numbers, places, source)


def whole_scores(score: Floats, places: Places, source: Source) -> Floats | None:
    """The scores, if no row lacks one (NaN). Ground truth may have a few left from pre-labelling."""
    missing = np.isnan(score)
    role = source.origin.role
    if not (lacking := np.count_nonzero(missing)):
        return score if len(score) else None
    if lacking < len(score):
        require_one_side(~missing, places, source)
        if role == "detections" or (role is None and lacking <= len(score) / 2):
            place = places.describe(missing.argmax())
            raise InputError("the score is missing or NaN.", place=place, remedy="Correct it.")
        source.unread["score"] = len(score) - int(lacking)
    return None
