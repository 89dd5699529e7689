"""Evaluates data that is too large for one machine: survey, join, check, shuffle by image, match, count."""

from importlib.util import find_spec

from detbench.api.config import Config
from detbench.base.errors import InputError
from detbench.cluster.checking import check_reading_of_sample
from detbench.cluster.joining import join
from detbench.cluster.matching import MetricRun
from detbench.cluster.notes import added_up
from detbench.cluster.parts import Parts
from detbench.cluster.shuffle import shares_of
from detbench.cluster.survey import Survey, surveyed
from detbench.cluster.workers import Workers
from detbench.hooks.source import Progress
from detbench.measure.metrics import check_for_metrics, measure
from detbench.read.announcing import announce
from detbench.read.unfinished import require_finished
from detbench.schema.pair import Pair
from detbench.schema.result import Result

__all__ = ["evaluate_on_cluster"]


def evaluate_on_cluster(config: Config, progress: Progress | None = None) -> tuple[Pair, Result]:
    """The pair has the joined images and classes, but no rows."""
    assert config.cluster is not None
    runs, sides = plan(config)
    if not find_spec("distributed"):
        message = "cluster: it needs Dask. Install the extra: pip install 'detbench[cluster]'."
        raise InputError(message, code="missing-extra")
    from detbench.cluster.connection import connected

    with connected(config.cluster, progress) as workers:
        return evaluate_on(workers, config, runs, sides)


def plan(config: Config) -> tuple[list[MetricRun], list[Parts]]:
    """Refuses what cannot run on a cluster, before one is started."""
    require_finished(origin.path for origin in (config.ground_truth, config.detections) if origin.path)
    runs = [MetricRun(metric, config) for metric in config.metrics]
    return runs, [Parts.of(origin, config.registry) for origin in (config.ground_truth, config.detections)]


def _announced_survey(parts: Parts, workers: Workers, config: Config) -> Survey:
    survey = surveyed(parts, workers, config.registry)
    announce(workers.progress, survey.frame, int(survey.image_rows.sum()))
    return survey


def evaluate_on(workers: Workers, config: Config, runs: list[MetricRun], sides: list[Parts]) -> tuple[Pair, Result]:
    truth, detections = (_announced_survey(parts, workers, config) for parts in sides)
    joined = join(truth, detections, workers, config)
    for run in runs:
        run.prepare(joined.pair)
    if config.checks:
        check_for_metrics(check_reading_of_sample(joined, workers, config.registry), config.metrics)

    findings = []
    for number, (share, share_notes) in enumerate(shares_of(joined, workers)):
        findings.append(share_notes)
        for run in runs:
            run.submit(share, number, workers)
    del share  # What is held here stays in the workers' memory.

    truth_notes, detection_notes = zip(*workers.fetch_each(findings, len(findings), "the shares"), strict=True)
    notes = [*config.registry.failures, *added_up(truth_notes), *added_up(detection_notes), *joined.notes]
    metrics = [run.finished(joined.pair, workers) for run in runs]
    return joined.pair, measure(joined.pair, metrics, notes)
