"""Names the models of a comparison, and aligns each with the one ground truth."""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import takewhile
from pathlib import Path
from typing import NamedTuple

from detbench.base.errors import InputError
from detbench.base.wording import counted, examples
from detbench.check.pairing import align
from detbench.hooks.registry import Registry
from detbench.hooks.source import Progress
from detbench.read.load import read_dataset
from detbench.schema.dataset import Dataset
from detbench.schema.notes import Note
from detbench.schema.origin import Origin
from detbench.schema.pair import Pair

Side = Dataset | Origin
_WORD = re.compile(r"[^/_-]+[/_-]*|[/_-]+")


class Aligned(NamedTuple):
    pair: Pair
    notes: Sequence[Note]


def name_models(models: Sequence[Side], stated: Sequence[str] | None) -> dict[str, Side]:
    """The first model is the candidate."""
    if len(models) < 2:
        raise InputError("against: the list is empty. Give at least one baseline's detections.")
    names = _names_of([(own.origin if isinstance(own, Dataset) else own).path for own in models])
    if stated is not None:
        names = [stated] if isinstance(stated, str) else list(map(str, stated))
        if len(names) != len(models) or len(set(names) - {""}) != len(names):
            raise InputError(
                f"names: expected {len(models)} different names, for the candidate and then "
                f"{counted(len(models) - 1, 'baseline')}, but got {examples(names, 10) or 'none'}."
            )
    return dict(zip(names, models, strict=True))


def _names_of(paths: Sequence[Path | None]) -> list[str]:
    """What tells the paths apart: runs/a/pred.json and runs/b/pred.json are a and b."""
    whole = [Path(os.path.abspath(path)) for path in paths if path is not None]
    if len(whole) == len(paths):
        parts = [own.parts for own in whole]
        ends = [[own.stem if own.is_file() else own.name for own in whole], [own.name for own in whole]]
        folders = ([own[-depth] if depth <= len(own) else "" for own in parts] for depth in range(2, 10))
        tails = (["/".join(own[-depth:]) for own in parts] for depth in range(2, 10))
        for names in (*ends, *folders, *tails):
            if len(set(names) - {""}) == len(names):
                return _without_common_start(names)
    if len(paths) == 2:
        return ["candidate", "baseline"]
    return ["candidate", *(f"baseline{number}" for number in range(1, len(paths)))]


def _without_common_start(names: list[str]) -> list[str]:
    """Only long names are cut, and between words: yolov8n_onnx_640 is onnx_640 beside yolov8n_torch_640."""
    words = [_WORD.findall(name) for name in names]
    common = common_start([own[:-1] for own in words])
    # A bare number would read as a figure.
    while common and not all(re.search(r"[^\W\d_]", "".join(own[common:])) for own in words):
        common -= 1
    return ["".join(own[common:]) for own in words] if max(map(len, names)) > 12 else names


def common_start(lists: Sequence[Sequence[object]]) -> int:
    """How many items all the lists begin with."""
    return sum(1 for _ in takewhile(lambda items: len(set(items)) == 1, zip(*lists, strict=False)))


def align_models(
    ground_truth: Side, models: Mapping[str, Side], registry: Registry, checks: bool, progress: Progress | None = None
) -> dict[str, Aligned]:
    """The ground truth is read once. Each model goes through the checks for misread input."""

    def read(side: Side) -> Dataset:
        return side if isinstance(side, Dataset) else read_dataset(side, registry, progress)

    truth = read(ground_truth)

    def aligned(side: Side) -> Aligned:
        pair, notes = align(truth, read(side), checks)
        return Aligned(pair, [*registry.failures, *notes])

    candidate, *baselines = models
    outcome = {candidate: aligned(models[candidate])}
    for name in baselines:
        with as_baseline(name):
            own = aligned(models[name])
        notes = [Note(note.code, note.count, _as_against(note.message)) for note in own.notes]
        outcome[name] = own._replace(notes=notes)
    return outcome


@contextmanager
def as_baseline(name: object) -> Iterator[None]:
    """Makes an error say which model it is about."""
    try:
        yield
    except InputError as error:
        error.cause, error.remedy = _as_against(error.cause), _as_against(error.remedy)
        error.within(f"baseline {name}", ": ")
        raise


def _as_against(message: str) -> str:
    """A baseline's settings are under `against`. Changing those under `detections` would change the candidate."""
    return message.replace("`detections.", "`against.")
