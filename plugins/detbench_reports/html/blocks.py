"""The page's data, in compressed blocks that the browser unpacks only when it needs them."""

import zlib
from base64 import b64encode
from collections.abc import Iterable

import msgspec


def packed(data: object) -> str:
    """Base64 holds nothing that could end a script element, whatever the names in `data`. NaN becomes null."""
    return b64encode(zlib.compress(msgspec.json.encode(data), 4)).decode()


class Blocks:
    def __init__(self) -> None:
        self.texts: list[str] = []

    def add(self, data: object) -> int:
        """Returns the number by which the page's scripts load it."""
        return self.add_text(packed(data))

    def add_text(self, text: str) -> int:
        self.texts.append(text)
        return len(self.texts) - 1


class Allowance:
    """A number of bytes that blocks of one kind share, first come first served."""

    def __init__(self, blocks: Blocks, size: int) -> None:
        self._blocks = blocks
        self.left = size

    def add_first_that_fits(self, versions: Iterable[object]) -> int | None:
        for data in versions if self.left > 0 else ():
            text = packed(data)
            if len(text) <= self.left:
                self.left -= len(text)
                return self._blocks.add_text(text)
        self.left = 0  # Packing more, only to find that it does not fit either, would take long.
        return None
