"""A glance at the names and first rows of text files, to tell their format. Light enough to import on every run."""

import re
from collections.abc import Sequence
from itertools import takewhile
from pathlib import Path

from detbench.hooks.helpers import file_stem
from detbench.plugin import Source

NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?")
DEVKIT_NAME = re.compile(r"(?:comp\d.*?_)?det_[^_]+_(.+)", re.IGNORECASE)
"""The stem of a VOC result file, with its class."""
DOTA_PREFIX = "Task1_"
"""What stands before the class in the name of a DOTA result file."""
LAYOUT_FILE = "detbench-text.yaml"
"""Written beside plain text rows, to say what they cannot: the box format, and whether there are scores."""


def layout_file(source: Source) -> Path | None:
    file = (source.path if source.path.is_dir() else source.path.parent) / LAYOUT_FILE
    return file if file.is_file() else None


def without_class_list(files: list[str]) -> list[str]:
    """LabelImg keeps a classes.txt among the files of the images."""
    return [file for file in files if file_stem(file).lower() != "classes"]


def has_devkit_name(file: str) -> bool:
    return bool(DEVKIT_NAME.fullmatch(file_stem(file)))


def first_row(source: Source, files: Sequence[str]) -> list[str] | None:
    """The words of the first line that is not blank, for recognising a format."""
    for file in files:
        if text := source.head(file).strip():
            return text.splitlines()[0].replace('"', "").split()
    return None


def is_class_index(word: str) -> bool:
    """As against an image name such as 000001 or 2007_000027."""
    whole, _, decimals = word.partition(".")
    return whole.isdecimal() and len(whole) <= 4 and (bool(decimals) or whole == str(int(whole)))


def is_kitti_row(words: Sequence[str] | None) -> bool:
    """A class name and 14 numbers, or 15 with a score. The second of them, the occlusion, is a small whole number."""
    if words is None or len(words) < 15:
        return False
    numbers = list(takewhile(NUMBER.fullmatch, reversed(words)))[::-1]
    return len(words) > len(numbers) in (14, 15) and float(numbers[1]) in range(-1, 4)


def could_be_results(files: Sequence[str], words: Sequence[str]) -> bool:
    """Whether files with this first row are named after classes, as VOC result files are, and not after images."""
    if has_devkit_name(files[0]) or (file_stem(files[0]).startswith(DOTA_PREFIX) and len(words) >= 10):
        return True
    # `dog 0.9 ...` in 0001.txt has the shape of `0001 0.9 ...` in dog.txt. Images are numbered; classes seldom are.
    numbered_files = sum(map(_has_digit, map(file_stem, files))) > len(files) / 2
    return len(words) == 6 and bool(NUMBER.fullmatch(words[1])) and (_has_digit(words[0]) or not numbered_files)


def _has_digit(name: str) -> bool:
    return any(map(str.isdecimal, name))
