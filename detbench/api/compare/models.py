"""What `compare` and `rank` do with their models: name, align and measure them, and judge the leading one."""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from itertools import takewhile
from pathlib import Path
from typing import NamedTuple, TypeVar

from detbench.api.arguments import PathLike
from detbench.api.compare.comparison import ModelsOutcome
from detbench.api.compare.stored import Stored
from detbench.api.config import Config
from detbench.api.evaluate import read_side, read_sides, scored_for
from detbench.api.outcome import published
from detbench.base.errors import InputError
from detbench.base.wording import counted, examples
from detbench.check.pairing import align
from detbench.hooks.choices import Choice
from detbench.hooks.deferred import deferred
from detbench.hooks.metric import Metric
from detbench.hooks.source import Progress
from detbench.measure.choosing import shapes_for
from detbench.measure.gates import failures_of, judge
from detbench.measure.geometry import default_geometry, with_geometry_of
from detbench.measure.metrics import measure
from detbench.report.protection import OutputPath
from detbench.schema.dataset import Dataset
from detbench.schema.notes import Note
from detbench.schema.origin import Origin
from detbench.schema.pair import Pair
from detbench.schema.result import Result

Model = Dataset | Origin
OutcomeT = TypeVar("OutcomeT", bound=ModelsOutcome)
_WORD = re.compile(r"[^/_-]+[/_-]*|[/_-]+")


class Aligned(NamedTuple):
    pair: Pair
    notes: Sequence[Note]


def name_models(models: Sequence[Model | Stored], stated: Sequence[str] | None) -> dict[str, Model | Stored]:
    """The first model is the candidate."""
    if len(models) < 2:
        remedy = "Give at least one baseline's detections."
        raise InputError("the list is empty.", place="against", remedy=remedy, setting="against")
    baselines = ["baseline"] if len(models) == 2 else [f"baseline{number}" for number in range(1, len(models))]
    order = f"for the candidate and then {counted(len(baselines), 'baseline')}"
    return dict(zip(names_for(models, stated, order) or ["candidate", *baselines], models, strict=True))


def names_for(models: Sequence[Model | Stored], stated: Sequence[str] | None, order: str) -> list[str]:
    """The stated names, or those that the paths give, or none. `order` says whom the stated names are for."""
    if stated is None:
        return _names_of([(model.origin if isinstance(model, Dataset) else model).path for model in models])
    names = [stated] if isinstance(stated, str) else list(map(str, stated))
    if len(names) != len(models) or len(set(names) - {""}) != len(names):
        cause = f"expected {len(models)} different names, {order}, but got {examples(names, 10) or 'none'}."
        raise InputError(cause, place="names", setting="names")
    return names


def _names_of(paths: Sequence[Path | None]) -> list[str]:
    """What tells the paths apart: runs/a/pred.json and runs/b/pred.json are a and b."""
    absolute = [Path(os.path.abspath(path)) for path in paths if path is not None]
    if len(absolute) == len(paths):
        ends = [[path.stem if path.is_file() else path.name for path in absolute], [path.name for path in absolute]]
        depths = range(2, 10)
        folders = ([path.parts[-depth] if depth <= len(path.parts) else "" for path in absolute] for depth in depths)
        tails = (["/".join(path.parts[-depth:]) for path in absolute] for depth in depths)
        for names in (*ends, *folders, *tails):
            if len(set(names) - {""}) == len(names):
                return _without_common_start(names)
    return []


def _without_common_start(names: list[str]) -> list[str]:
    """Only long names are cut, and between words: yolov8n_onnx_640 is onnx_640 beside yolov8n_torch_640."""
    words = [_WORD.findall(name) for name in names]
    by_position = zip(*(name_words[:-1] for name_words in words), strict=False)
    common = len(list(takewhile(lambda alike: len(set(alike)) == 1, by_position)))
    # A bare number would read as a figure.
    while common and not all(re.search(r"[^\W\d_]", "".join(name_words[common:])) for name_words in words):
        common -= 1
    return ["".join(name_words[common:]) for name_words in words] if max(map(len, names)) > 12 else names


def align_models(
    models: Mapping[str, Model], config: Config, progress: Progress | None, role: str
) -> dict[str, Aligned]:
    """The ground truth is read once. Each model goes through the checks for misread input.

    An error calls a model by its `role` and name, but for the candidate of baselines.
    """
    registry = config.registry
    truth, candidate = read_sides(config.sides()[0], next(iter(models.values())), registry, progress, config.metrics)
    shapes = shapes_for(config.metrics, default_geometry(truth, candidate))
    aligned: dict[str, Aligned] = {}
    for name, model in models.items():
        side = replace(model, ground_truth=truth.origin) if isinstance(model, Origin) else model
        with naming_model(name, role) if aligned or role != "baseline" else nullcontext():
            detections = read_side(side, registry, progress, shapes) if aligned else candidate
            detections = scored_for(config.metrics, truth, detections)
            pair, notes = align(truth, detections, config.checks, registry=registry)
        aligned[name] = Aligned(pair, [*registry.failures, *notes])
    return aligned


def measure_models(
    models: Mapping[str, Aligned], metrics: Sequence[Choice[Metric]]
) -> tuple[list[Choice[Metric]], dict[str, Result]]:
    """Every model is scored in the geometry of the first. Also gives the metrics, held to that geometry."""
    first, *_ = models.values()
    metrics = [with_geometry_of(first.pair, metric) for metric in metrics]
    return metrics, {name: measure(model.pair, metrics, model.notes) for name, model in models.items()}


def concluded(
    outcome: OutcomeT,
    results: Mapping[str, Result],
    models: Mapping[str, Aligned],
    config: Config,
    json_path: OutputPath,
    matches_path: PathLike | None,
) -> OutcomeT:
    """Judges the first of the `results` by `require`, and writes the reports, the JSON and that model's matches."""
    name, result = next(iter(results.items()))
    requirements = judge(result, config.require)
    outcome = replace(outcome, requirements=requirements, failures=[*failures_of(requirements), *outcome.failures])
    shown = outcome.as_result() if config.reports else result
    outcome = published(outcome, shown, config, models[name].pair, json_path, name)
    if matches_path is not None:
        deferred("detbench.api.matches:write_matches")(result, config, matches_path)
    return outcome


@contextmanager
def naming_model(name: object, role: str = "baseline") -> Iterator[None]:
    """Makes an error say which model it is about."""
    try:
        yield
    except InputError as error:
        error.within(f"{role} {name}", ": ")
        raise
