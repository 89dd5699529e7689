"""The base of what plugins provide."""

from dataclasses import dataclass

from detbench.base.options import Options


@dataclass(frozen=True, kw_only=True, eq=False)
class Description:
    """What formats, metrics and reports have in common."""

    name: str
    summary: str = ""
    options: type[Options] = Options
