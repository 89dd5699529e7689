"""The names that annotation tools give to flags and scores. Every reader uses this one vocabulary."""

import re
from functools import lru_cache

SPELLINGS = {
    "score": "score confidence conf confidencescore probability prob",
    "crowd": "crowd iscrowd isgroupof groupof",
    "difficult": "difficult isdifficult",
}
"""Each column of a dataset, and its names in lower case with only letters and digits."""
_COLUMN_OF = {spelling: column for column, spellings in SPELLINGS.items() for spelling in spellings.split()}


def folded(name: str) -> str:
    """`Is_Crowd` is `iscrowd`."""
    return re.sub(r"[\W_]", "", name.casefold())


@lru_cache(maxsize=1024)
def meaning_of(name: str) -> str:
    """`score`, `crowd` or `difficult` for any of their spellings. Another name is only folded."""
    return _COLUMN_OF.get(folded(name), folded(name))
