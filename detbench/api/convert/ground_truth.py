"""Keeps detections from replacing ground truth. The formats are asked what the files at risk hold."""

import os
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from detbench.api.convert.target import Target
from detbench.base.errors import InputError
from detbench.hooks.registry import Registry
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


def spare_ground_truth_file(target: Target, registry: Registry) -> None:
    if target.path.stat().st_size:
        _require_detections(target.path, [target.path], target, registry, converted_earlier=False)


def spare_ground_truth_files(
    names: Iterable[str], earlier: Collection[str], target: Target, registry: Registry
) -> None:
    """`names` are the files to be replaced or removed, and `earlier` those that a conversion wrote."""
    by_subfolder = defaultdict(list)
    for name in names:
        if not name.lower().endswith(SETTINGS_SUFFIXES):
            by_subfolder[os.path.dirname(name)].append(name)
    for subfolder, group in by_subfolder.items():
        files = [target.path / name for name in group]
        converted_earlier = all(name in earlier for name in group)
        _require_detections(target.path / subfolder, files, target, registry, converted_earlier)


def _readings(path: Path, format: str, registry: Registry) -> Iterator[Dataset]:
    """Every split, as far as the format can read them."""
    with suppress(InputError):
        origin = parse_source({"path": path, "format": format, "duplicates": "keep"}, None, registry)
        dataset = read_dataset(origin, registry)
        other_splits = [split for split in dataset.origin.splits if split != dataset.origin.split]
        yield from [dataset, *(read_dataset(origin.with_split(split), registry) for split in other_splits)]


def _require_detections(
    path: Path, files: list[Path], target: Target, registry: Registry, converted_earlier: bool
) -> None:
    """Reads `path` in each format that claims it or, if none of those reads the files, in the one to be written."""
    at_risk = set(map(os.path.normpath, files))

    def read_in(formats: list[str]) -> list[Dataset]:
        datasets = (dataset for format in formats for dataset in _readings(path, format, registry))
        return [dataset for dataset in datasets if path.is_file() or reads_files_at_risk(dataset)]

    def reads_files_at_risk(dataset: Dataset) -> bool:
        return not at_risk.isdisjoint(map(os.path.normpath, annotation_files(dataset)))

    def is_ground_truth(dataset: Dataset) -> bool:
        if len(dataset):
            return dataset.score is None
        return len(dataset.images) > 0 and not converted_earlier  # Background images are ground truth too.

    claims, _ = claims_on(Origin(path), registry)
    readings = read_in([entry.item.name for entry in claims]) or read_in([target.entry.item.name])
    if any(map(is_ground_truth, readings)):
        problem = "holds ground truth"
    elif not readings:
        problem = "cannot be read as detections, so it may hold ground truth"
    else:
        return
    raise InputError(
        f"{problem}, which detections never replace, even with --force.",
        "exists",
        place=path,
        remedy="Nothing was changed. Choose another destination.",
    )
