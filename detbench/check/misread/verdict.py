"""When evidence is enough to stop a run, and how that is said."""

from collections.abc import Mapping
from math import exp, lgamma, log
from typing import NamedTuple

from detbench.base.arrays import Flags
from detbench.base.errors import MisreadError
from detbench.schema.dataset import Dataset

LUCK = 1e-4  # What sound input would show less often than this is taken as evidence.
Settings = Mapping[str, object]
"""Options of one side, with the values that would correct the mistake."""


class Advice(NamedTuple):
    """A remedy in words, where settings alone would not say it."""

    words: str
    option: str = ""  # the one that the words name


def misread(dataset: Dataset, problem: str, evidence: str, remedy: Settings | Advice, code: str) -> MisreadError:
    origin = dataset.origin
    words, option = remedy if isinstance(remedy, Advice) else advice(dataset, remedy)
    setting = option and origin.config_key(option)
    error = MisreadError(f"{problem}. {evidence}.", code, place=origin, remedy=f"{words}.", setting=setting)
    error.way_on = f"If the input is right as it is, {'set `checks: false`' if origin.path else 'pass `checks=False`'}."
    return error


def advice(dataset: Dataset, settings: Settings, more: str = "") -> Advice:
    """`more` continues the sentence."""
    typed = " and ".join(dataset.origin.setting(option, value) for option, value in settings.items())
    words = f"Set {typed}" if dataset.origin.has_reader else f"Correct the arrays: a file like them would need {typed}"
    return Advice(words + more, next(iter(settings)))


def only(flags: Flags) -> str:
    """The share that is set, to open a sentence."""
    return f"Only {flags.mean():.0%}" if flags.any() else "None"


def far_better(gained: Flags, lost: Flags, min_count: int, min_share: float) -> bool:
    """Whether another reading corrects many of the sampled detections, and spoils next to none."""
    return bool(gained.sum() >= max(min_count, min_share * len(gained), 5 * lost.sum()))


def too_rare(events: int, trials: int, chance: float) -> bool:
    """Whether so few events, each with this chance, are beyond luck: the binomial distribution's lower tail."""

    def log_probability(count: int) -> float:
        log_ways = lgamma(trials + 1) - lgamma(count + 1) - lgamma(trials - count + 1)
        return log_ways + count * log(chance) + (trials - count) * log(1 - chance)

    return events < trials * chance and sum(exp(log_probability(count)) for count in range(events + 1)) < LUCK
