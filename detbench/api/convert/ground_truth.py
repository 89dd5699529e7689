"""Keeps detections from replacing ground truth. The formats are asked what the files at risk hold."""

import os
from collections import defaultdict
from collections.abc import Collection, Iterable, Set
from pathlib import Path

from detbench.api.convert.target import Target
from detbench.base.errors import InputError
from detbench.hooks.format import Format
from detbench.hooks.registry import Registered, Registry
from detbench.read.load import read_dataset
from detbench.read.recognise import claims_on
from detbench.read.spec import parse_source
from detbench.read.unfinished import annotation_files
from detbench.schema.dataset import Dataset
from detbench.schema.origin import Origin

SETTINGS_SUFFIXES = (".yaml", ".yml")


def may_be_detections(dataset: Dataset) -> bool:
    """A model that found nothing leaves no scores to tell by."""
    return dataset.score is not None or not len(dataset)


def spare_ground_truth_files(names: Iterable[str], earlier: Collection[str], target: Target) -> None:
    """`names` are the files to be replaced or removed, and `earlier` those that a conversion wrote."""
    by_subfolder = defaultdict(list)
    for name in names:
        if not name.lower().endswith(SETTINGS_SUFFIXES):
            by_subfolder[os.path.dirname(name)].append(name)
    for subfolder, group in by_subfolder.items():
        at_risk = {os.path.normpath(target.path / name) for name in group}
        require_detections(target.path / subfolder, target, at_risk, all(name in earlier for name in group))


def require_detections(
    path: Path, target: Target, at_risk: Set[str] = frozenset(), converted_earlier: bool = False
) -> None:
    """Reads a file, or the files `at_risk` in a folder, in each format that claims it, or else in the target's."""

    def read_as(formats: list[Registered[Format]]) -> list[Dataset]:
        datasets = (dataset for entry in formats for dataset in _every_split(path, entry.item.name, target.registry))
        return [dataset for dataset in datasets if path.is_file() or not at_risk.isdisjoint(_files_of(dataset))]

    def is_ground_truth(dataset: Dataset) -> bool:
        if len(dataset):
            return dataset.score is None
        return len(dataset.images) > 0 and not converted_earlier  # Background images are ground truth too.

    claims, _ = claims_on(Origin(path), target.registry)
    datasets = read_as(claims) or read_as([target.entry])
    if not datasets or any(map(is_ground_truth, datasets)):
        problem = "holds ground truth" if datasets else "cannot be read as detections, so it may hold ground truth"
        cause = f"{problem}, which detections never replace, even with --force."
        raise InputError(cause, "exists", place=path, remedy="Nothing was changed. Choose another destination.")


def _files_of(dataset: Dataset) -> Iterable[str]:
    return map(os.path.normpath, annotation_files(dataset))


def _every_split(path: Path, format: str, registry: Registry) -> list[Dataset]:
    """Empty unless the format can read them all."""
    try:
        origin = parse_source({"path": path, "format": format, "duplicates": "keep"}, None, registry)
        dataset = read_dataset(origin, registry)
        other_splits = [split for split in dataset.origin.splits if split != dataset.origin.split]
        return [dataset, *(read_dataset(origin.with_split(split), registry) for split in other_splits)]
    except InputError:
        return []
