"""Keeps text from being read as Markdown.

Backslashes are not enough: GitHub finds mentions, references and emoji after it has removed them. It leaves code alone.
"""

import re
from html import escape

from detbench.hooks.helpers import Cell
from detbench_reports.shared import visible

LONGEST_CELL = 200
LONGEST_PROSE = 2000
MARKUP = re.compile(
    r"""[\\`*\[\]<&|~$@#]
    | (?<![^\W_])_ | _(?![^\W_])  # Inside a word an underscore is plain.
    | :// | www\. | GH-\d
    | :(?!\d+:)[\w+-]+: | :(100|1234):  # emoji
    """,
    re.VERBOSE | re.IGNORECASE,
)


def cell(value: Cell) -> str:
    text = _shortened(visible(value), LONGEST_CELL)
    return _code(text).replace("|", r"\|") if isinstance(value, str) and MARKUP.search(text) else text


def prose(text: str) -> str:
    """For the middle of a line. What stands in backticks stays code."""

    def word(match: re.Match[str]) -> str:
        return _code(match[1]) if match[1] else _code(match[0]) if MARKUP.search(match[0]) else match[0]

    return re.sub(r"`([^`]+)`(?=[.,;:)]*(?: |$))|[^ ]+", word, _shortened(visible(text), LONGEST_PROSE))


def inside_html(text: str) -> str:
    """For a line of HTML, in which Markdown is not read but mentions are."""
    words = _shortened(visible(text), LONGEST_PROSE).split(" ")
    return " ".join(f"<code>{escape(word)}</code>" if MARKUP.search(word) else escape(word) for word in words)


def _shortened(text: str, length: int) -> str:
    """Keeps both ends, since paths differ at the end."""
    return text if len(text) <= length else f"{text[: length // 2]}…{text[-((length - 1) // 2) :]}"


def _code(text: str) -> str:
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    space = " " if text.strip("` ") != text else ""
    return f"{fence}{space}{text}{space}{fence}"
