"""Sets our figures beside those of each metric's reference implementation."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from detbench.api.arguments import Geometries, Input, Metrics
from detbench.api.config import Config, RawConfig
from detbench.api.evaluate import read_pair
from detbench.api.outcome import protect_outputs
from detbench.base.errors import ArrayError, InputError
from detbench.base.wording import examples
from detbench.hooks.choices import Choice
from detbench.hooks.metric import Fault, Metric, Reference, ReferenceResult
from detbench.hooks.registry import Plugins, Registry
from detbench.hooks.source import Progress
from detbench.measure.geometry import pair_for
from detbench.measure.metrics import measure
from detbench.measure.plain import plain_as, plain_figures
from detbench.read.load import read_dataset
from detbench.report.crosscheck import Crosscheck, FigureCheck, MetricCheck
from detbench.report.json_output import write_json
from detbench.report.protection import OutputPath
from detbench.schema.dataset import Dataset
from detbench.schema.geometries import IN_WORDS
from detbench.schema.notes import Note
from detbench.schema.origin import Origin
from detbench.schema.pair import Pair
from detbench.schema.result import Figures, MetricResult


def crosscheck(
    ground_truth: Input | RawConfig,
    detections: Input | None = None,
    metrics: Metrics = None,
    *,
    geometry: Geometries = None,
    checks: bool | None = None,
    plugins: Plugins = (),
    json_path: OutputPath = None,
    progress: Progress | None = None,
) -> Crosscheck:
    """Runs each metric's reference implementation too, and compares the figures. The arguments are those of `run`."""
    # A config's requirements are for `run`, and may name metrics that are left out here.
    raw = RawConfig.of(ground_truth, detections, plugins, metrics=metrics, geometry=geometry, checks=checks, require={})
    config = raw.finish()
    _require_reference(config)
    truth, detected = (_detached_if_changed(side, config.registry) for side in config.sides())
    pair, notes = read_pair(truth, detected, config.registry, config.checks, progress, config.metrics)
    _require_reference_for_geometry(pair, config.metrics)
    protect_outputs(replace(config, reports=[]), [pair], json_path)
    outcome = check_against_references(pair, config.metrics, notes)
    write_json(outcome, json_path)
    return outcome


def _detached_if_changed(side: Dataset | Origin, registry: Registry) -> Dataset | Origin:
    """A reference may read a dataset's files itself, so a dataset that they no longer hold must not point to them."""
    if not isinstance(side, Dataset) or side.origin.path is None:
        return side
    with suppress(InputError):
        if side.has_rows_of(read_dataset(side.origin, registry)):
            return side
    return _detached(side)


def _detached(side: Dataset) -> Dataset:
    return replace(side, origin=replace(side.origin, path=None))


def _require_reference(config: Config) -> None:
    if not any(metric.registered.item.reference for metric in config.metrics):
        checkable = [entry.item.name for entry in config.registry.metrics if entry.item.reference]
        raise InputError(
            f"there is no reference implementation for {', '.join(metric.label for metric in config.metrics)}.",
            remedy=f"Choose a metric that has one, with -m: {', '.join(checkable)}.",
            setting="metrics",
        )


def _require_reference_for_geometry(pair: Pair, metrics: Sequence[Choice[Metric]]) -> None:
    if not any(_reference_for(pair, metric) for metric in metrics):
        known = [reference for metric in metrics if (reference := metric.registered.item.reference)]
        geometries = dict.fromkeys(geometry for reference in known for geometry in reference.geometries)
        raise InputError(
            f"there is no reference implementation for {', '.join(_in_words(pair, metric) for metric in metrics)}.",
            "no-reference",
            remedy=f"Choose a geometry that has one, with -g: {', '.join(geometries)}.",
            setting="geometry",
        )


def check_against_references(pair: Pair, metrics: Sequence[Choice[Metric]], notes: Sequence[Note]) -> Crosscheck:
    references = {metric.label: reference for metric in metrics if (reference := _reference_for(pair, metric))}
    result = measure(pair, [metric for metric in metrics if metric.label in references], notes)
    checks = {}
    all_notes = list(result.notes)
    for metric in metrics:
        if reference := references.get(metric.label):
            checks[metric.label] = _check(_pair_for_reference(pair, metric), metric, reference, result[metric.label])
            if unchecked := [name for name in result[metric.label] if name not in checks[metric.label].summary]:
                cause = f"{reference.name} does not give {examples(unchecked)} of {metric.label}: not checked."
                all_notes.append(Note.of("no-reference", len(unchecked), "figure", cause))
        else:
            cause = f"{_in_words(pair, metric)} has no reference implementation: not checked."
            all_notes.append(Note.of("no-reference", 1, "metric", cause))
    return Crosscheck(checks, all_notes)


def _pair_for_reference(pair: Pair, metric: Choice[Metric]) -> Pair:
    """A reference may read the files itself, and those are not filtered."""
    if metric.filter.classes("regions"):
        cause = "no reference implementation has regions."
        remedy = "Move those classes to `filter.skip`."
        raise InputError(cause, "bad-setting", place="filter.regions", remedy=remedy, setting="filter.regions")
    pair = pair_for(pair, metric)
    if not metric.filter.stated():
        return pair
    return replace(pair, truth=_detached(pair.truth), detections=_detached(pair.detections))


def _reference_for(pair: Pair, metric: Choice[Metric]) -> Reference | None:
    reference = metric.registered.item.reference
    return reference if reference and pair_for(pair, metric).geometry in reference.geometries else None


def _in_words(pair: Pair, metric: Choice[Metric]) -> str:
    """With the geometry, where that is what the reference lacks."""
    if metric.registered.item.reference is None:
        return metric.label
    return f"{metric.label} on {IN_WORDS[pair_for(pair, metric).geometry]}"


def _check(pair: Pair, metric: Choice[Metric], reference: Reference, result: MetricResult) -> MetricCheck:
    with metric.registered.attribute_errors(f"running {reference.name}"):
        expected = reference.compute(pair, metric.options)
        if not isinstance(expected, ReferenceResult) or not expected.summary:
            raise ArrayError("the reference must return a ReferenceResult with at least one figure")
        tolerance = float(reference.tolerance)
        expected = replace(
            expected,
            faults=plain_as(list[Fault], expected.faults, "faults"),
            unaided=expected.unaided and plain_figures(expected.unaided),
            version=str(expected.version),
            inputs=str(expected.inputs),
        )
        summary = _compare(result.summary, expected.summary, tolerance)
        per_class = {
            str(name): _compare(result.per_class.get(str(name), {}), figures, tolerance)
            for name, figures in expected.per_class.items()
        }
    return MetricCheck(result.title, reference.name, tolerance, expected, summary, per_class)


def _compare(figures: Figures, expected: Figures, tolerance: float) -> dict[str, FigureCheck]:
    """Compares every figure that the reference gives."""
    compared = {}
    for name, reference in plain_figures(expected).items():
        value = figures.get(name)
        if value is None or reference is None:
            difference = 0.0 if value is reference and name in figures else None
        else:
            difference = value - reference
        agrees = difference is not None and abs(difference) <= tolerance
        compared[name] = FigureCheck(value, reference, difference, agrees)
    return compared
