"""When evidence is enough to stop a run, and how that is said."""

import json
import re
from collections.abc import Mapping
from math import exp, lgamma, log
from typing import Any

from detbench.base.arrays import Flags
from detbench.base.errors import MisreadError
from detbench.schema.dataset import Dataset

LUCK = 1e-4  # What sound input would show less often than this is taken as evidence.


def misread(
    dataset: Dataset, problem: str, evidence: str, remedy: str | Mapping[str, object], code: str
) -> MisreadError:
    """`remedy` is advice in words, or the settings that would mend it."""
    origin = dataset.origin
    remedy = remedy if isinstance(remedy, str) else advice(dataset, remedy)
    escape = "set `checks: false`" if origin.path else "pass `checks=False`"
    return MisreadError(f"{origin}: {problem}. {evidence}. {remedy}. If the input is right as it is, {escape}.", code)


def advice(dataset: Dataset, settings: Mapping[str, object]) -> str:
    typed = " and ".join(dataset.origin.setting(key, value) for key, value in settings.items())
    return f"Set {typed}" if dataset.origin.path else f"Correct the arrays: a file like them would need {typed}"


def rename_setting(dataset: Dataset, renames: Mapping[Any, Any]) -> dict[str, object]:
    """`rename` as it can be pasted, with the entries that it has already."""
    entries = {**(dataset.origin.options.rename or {}), **renames}
    pairs = ", ".join(f"{_as_yaml(old)}: {_as_yaml(renames.get(new, new))}" for old, new in entries.items())
    return {"rename": f"{{{pairs}}}"}


def _as_yaml(name: int | str) -> str:
    is_plain = re.fullmatch(r"(?!(?i:yes|no|on|off|true|false|null)$)[^\W\d][\w ./-]*(?<! )", str(name))
    return str(name) if is_plain else json.dumps(name, ensure_ascii=False)


def only(flags: Flags) -> str:
    """The share that is set, to open a sentence."""
    return f"Only {flags.mean():.0%}" if flags.any() else "None"


def far_better(gained: Flags, lost: Flags, fewest: int, share: float) -> bool:
    """Whether another reading mends many of the sampled detections, and spoils next to none."""
    return bool(gained.sum() >= max(fewest, share * len(gained), 5 * lost.sum()))


def too_rare(events: int, trials: int, chance: float) -> bool:
    """Whether so few events, each with this chance, are beyond luck."""
    if events >= trials * chance:
        return False
    logs = (
        lgamma(trials + 1)
        - lgamma(own + 1)
        - lgamma(trials - own + 1)
        + own * log(chance)
        + (trials - own) * log(1 - chance)
        for own in range(events + 1)
    )
    return sum(map(exp, logs)) < LUCK
