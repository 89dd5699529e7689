"""Reads what `inspect` shows: every split of a dataset, unless the user has chosen."""

from collections.abc import Mapping
from pathlib import Path

from detbench.api.convert.joining import joined, require_standalone
from detbench.api.convert.sources import declared_splits, read_source, read_stated, split_source
from detbench.api.inspect import Inspection
from detbench.api.inspect.survey import survey
from detbench.base.errors import InputError, MisreadError
from detbench.base.text import pipes_kept
from detbench.base.wording import quoted
from detbench.check.findings import Finding, misread_finding
from detbench.hooks.registry import Registry
from detbench.hooks.source import Progress
from detbench.hooks.splits import usual_name
from detbench.read.load import read_dataset
from detbench.read.shapes import with_shapes
from detbench.report.protection import files_of
from detbench.schema.dataset import Dataset
from detbench.schema.geometries import IN_WORDS


@pipes_kept()
def read_and_survey(
    source: object, registry: Registry, checks: bool, progress: Progress | None = None
) -> tuple[Inspection, list[str | Path | None]]:
    """Also returns the files that were read."""
    stated, stated_truth = split_source(source)
    datasets, failures = _read_splits(stated, stated_truth is not None, registry, progress)
    inputs = [*(file for dataset in datasets for file in files_of(dataset)), *registry.plugin_files]
    findings = [
        Finding("unreadable-split", 1, f"The split {quoted(split)} is not counted. {error}", [])
        for split, error in failures.items()
    ]
    for index, dataset in enumerate(datasets):
        datasets[index], unreadable = _with_held_shapes(dataset, registry, is_fresh=not isinstance(stated, Dataset))
        findings += unreadable
    if stated_truth is not None:
        truth = read_stated(stated_truth, "source.ground_truth", "ground_truth", registry, progress)
        for index, dataset in enumerate(datasets):
            its_truth = _same_split(truth, dataset, registry, progress)
            inputs += files_of(its_truth)
            if dataset.shapes:
                its_truth, _ = _with_held_shapes(its_truth, registry, is_fresh=not isinstance(stated_truth, Dataset))
            datasets[index], misreadings = _joined(dataset, its_truth, registry, checks)
            findings += [*misreadings, *_other_point_count(dataset, its_truth)]
    for dataset in datasets:
        require_standalone(dataset)
    inspection = survey(datasets)
    inspection = inspection._replace(
        findings=list({finding.message: finding for finding in (*findings, *inspection.findings)}.values()),
        notes=[*registry.failures, *inspection.notes],
        splits={**inspection.splits, **dict.fromkeys(failures)},
    )
    return inspection, inputs


def _read_splits(
    stated: object, has_truth: bool, registry: Registry, progress: Progress | None
) -> tuple[list[Dataset], dict[str, InputError]]:
    """The splits that can be read, of which there is at least one, and the error of each other."""
    if not isinstance(stated, Mapping) or stated.get("split") is not None or stated.get("image_set"):
        return [read_source(stated, has_truth, registry, progress)], {}
    read: dict[str | None, Dataset] = {}
    try:
        default = read_source(stated, has_truth, registry, progress)
    except InputError:
        if len(splits := declared_splits(stated, has_truth, registry)) < 2:
            raise
    else:
        if default.origin.split is None:
            return [default], {}
        read[default.origin.split] = default
        splits = declared_splits(stated, has_truth, registry) or [default.origin.split]

    datasets = []
    failures = {}
    for split in splits:
        try:
            if split not in read:
                read[split] = read_source({**stated, "split": split}, has_truth, registry, progress)
            datasets.append(read[split])
        except InputError as error:
            failures[split] = error
    if not datasets:
        raise next((error for split, error in failures.items() if usual_name(split) == "val"), failures[splits[0]])
    return datasets, failures


def _same_split(truth: Dataset, dataset: Dataset, registry: Registry, progress: Progress | None) -> Dataset:
    """The ground truth's split of the dataset's name, unless the user has chosen one."""
    origin = truth.origin
    if origin.options.split is None and dataset.origin.split is not None:
        for split in origin.splits:
            if split != origin.split and usual_name(split) == usual_name(dataset.origin.split):
                return read_dataset(origin.with_split(split), registry, progress)
    return truth


def _with_held_shapes(dataset: Dataset, registry: Registry, is_fresh: bool) -> tuple[Dataset, list[Finding]]:
    """A kind of shape that cannot be read is a finding, since the boxes can still be counted and scored."""
    findings = []
    for shape in sorted(dataset.held_shapes()):
        try:
            dataset = with_shapes(dataset, {shape}, registry, is_fresh)
        except InputError as error:
            findings.append(Finding(error.code, 1, f"The {IN_WORDS[shape]} cannot be read. {error}", []))
    return dataset, findings


def _other_point_count(dataset: Dataset, truth: Dataset) -> list[Finding]:
    try:
        if "keypoints" in dataset.shapes:
            from detbench.measure.shapes import shared_point_count

            shared_point_count(truth, dataset)
    except InputError as error:
        return [Finding(error.code, len(dataset), str(error), [])]
    return []


def _joined(dataset: Dataset, truth: Dataset, registry: Registry, checks: bool) -> tuple[Dataset, list[Finding]]:
    """What the checks would stop a run for is a finding here."""
    try:
        return joined(dataset, truth, registry, checks, take_classes=False, drop=True), []
    except MisreadError as error:
        findings = [] if error.code == "mask-size" else [misread_finding(error, dataset)]  # The survey counts those.
        return joined(dataset, truth, registry, False, take_classes=False, drop=True), findings
