"""Evaluates data that is too large for one machine: survey, join, check, shuffle by image, match, count."""

from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from importlib.util import find_spec
from operator import getitem

from detbench.api.config import Config
from detbench.api.run import run as run_config
from detbench.base.errors import InputError
from detbench.check.pairing import checked_pair
from detbench.cluster.checking import checked_sample
from detbench.cluster.joining import join, survey_sides
from detbench.cluster.matching import measure_share
from detbench.cluster.metric_run import MetricRun, run_of
from detbench.cluster.parts import Parts
from detbench.cluster.row_checks import notes_of
from detbench.cluster.shuffle import shares_of
from detbench.cluster.workers import Held, Workers
from detbench.hooks.source import Progress
from detbench.measure.choosing import shapes_for
from detbench.measure.metrics import check_for_metrics, measure
from detbench.read.unfinished import require_finished
from detbench.schema.pair import Pair
from detbench.schema.result import Result

__all__ = ["evaluate_on_cluster", "run"]


def evaluate_on_cluster(config: Config, progress: Progress | None = None) -> tuple[Pair, Result]:
    """The pair has the joined images and classes, but no rows."""
    assert config.cluster is not None
    runs, sides = plan(config)
    if not find_spec("distributed"):
        remedy = "Install detbench with its extra `cluster`, as in pip install '.[cluster]'."
        raise InputError("it needs Dask.", code="missing-extra", place="cluster", remedy=remedy)
    from detbench.cluster.connection import connected

    with connected(config.cluster, progress) as workers:
        return evaluate_on(workers, config, runs, sides)


run = partial(run_config, on_cluster=evaluate_on_cluster)
"""`detbench.run`, for a config that may name a `cluster`."""


def plan(config: Config) -> tuple[list[MetricRun], list[Parts]]:
    """Refuses what cannot run on a cluster, before one is started."""
    require_finished(origin.path for origin in (config.ground_truth, config.detections) if origin.path)
    runs = [run_of(metric, config) for metric in config.metrics]
    shapes = shapes_for(config.metrics)
    truth = replace(config.ground_truth, shapes=shapes, attributes=any(metric.slices for metric in config.metrics))
    return runs, [Parts.of(origin, config.registry) for origin in (truth, replace(config.detections, shapes=shapes))]


def evaluate_on(workers: Workers, config: Config, runs: list[MetricRun], sides: list[Parts]) -> tuple[Pair, Result]:
    truth, detections = survey_sides(sides, workers, config)
    joined = join(truth, detections)
    sample = checked_sample(joined, truth, detections) if config.checks else None
    joined.require_common_class()  # Only now, since a misreading would explain more.
    pair = checked_pair(joined, truth.loaded(), detections.loaded(), checks=False)
    for run in runs:
        run.prepare(pair)
    if sample is not None:
        check_for_metrics(sample, config.metrics)

    checks = _submit_shares(shares_of(joined, truth, detections, workers), runs, workers)
    checked = list(workers.fetch_each(checks, len(checks), "the shares"))
    notes = notes_of(pair, checked, config.metrics[0].filter)  # Every metric has the same filter.
    metrics = [run.finished(workers) for run in runs]
    result = measure(pair, metrics, [*config.registry.failures, *notes]).without_inputs()
    return pair, replace(result, ground_truth_checksum={})  # That of a pair without rows would match no other.


def _submit_shares(shares: Iterable[list[Held]], runs: list[MetricRun], workers: Workers) -> list[Held]:
    """Gives each run its part of every share, and returns the shares' checks."""
    for run in runs:
        shares = run.survey(shares, workers)
    recipes = workers.hold([run.recipe for run in runs])
    checks = []
    for number, share in enumerate(shares):
        measured = workers.submit(measure_share, recipes, number, *share)
        checks.append(workers.submit(getitem, measured, 0))
        for position, run in enumerate(runs, start=1):
            run.add(workers.submit(getitem, measured, position), share, workers)
    return checks
