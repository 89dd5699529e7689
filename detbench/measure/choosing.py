"""Turns the config's `metrics` into choices, and says what those need of the readers."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from detbench.base.errors import InputError, default_code
from detbench.base.options import FolderOf, parse_options, parse_value, reject_unknown, working_folder
from detbench.hooks.choices import DEFAULT_METRIC, Choice, choose, split_entries
from detbench.hooks.metric import Metric
from detbench.hooks.registry import Registry
from detbench.schema.filters import Filter
from detbench.schema.geometries import SHAPE_OF, Geometry, GeometryName
from detbench.schema.slices import BUILT_IN_ATTRIBUTES, OBJECT_ID, parse_slices


@default_code("bad-setting")
def choose_metrics(
    given: object,
    registry: Registry,
    folder_of: FolderOf = working_folder,
    geometry: object = None,
    filter: object = None,
    slices: object = None,
) -> list[Choice[Metric]]:
    """None stands for the default metric. `geometry` is one or several, for the metrics that do not name their own."""
    entries = split_entries(DEFAULT_METRIC if given is None else given, "metrics")
    metrics = choose(
        [{name: options} for name, options in entries], registry.metrics, folder_of, Geometry.__struct_fields__
    )
    if given is None:
        metrics = as_defaults(metrics, registry)
    metrics = _in_each_geometry(metrics, [options for _, options in entries], geometry_names(geometry, "geometry"))
    labels = [metric.label for metric in metrics]
    if not labels:
        remedy = f"Name some of: {', '.join(sorted(registry.metrics.by_name))}."
        raise InputError("the list is empty.", place="metrics", remedy=remedy, setting="metrics")
    for label in labels:
        if labels.count(label) > 1:
            remedy = "Give one of them a `name`, as in {name: loose}."
            raise InputError(f"{label!r} appears twice.", place="metrics", remedy=remedy, setting="metrics")
    rules = _parse_filter(filter)
    slicings = parse_slices(slices)
    return [replace(metric, filter=rules, slices=slicings) for metric in metrics]


def as_defaults(metrics: list[Choice[Metric]], registry: Registry) -> list[Choice[Metric]]:
    """Marks the default metric as one that the user did not name."""
    others = [entry.item for entry in registry.metrics]
    return [
        replace(metric, alternatives=others) if metric.registered.item.name == DEFAULT_METRIC else metric
        for metric in metrics
    ]


def _parse_filter(given: object) -> Filter:
    stated = parse_value(given or {}, dict[str, Any], "filter")
    reject_unknown(stated, list(Filter.__struct_fields__), "filter")
    return parse_options(Filter, stated, "filter")


@default_code("bad-setting")
def geometry_names(given: object, key: str) -> list[GeometryName]:
    listed = given if isinstance(given, list | tuple) else [] if given is None else [given]
    return list(dict.fromkeys(parse_value(name, GeometryName, key) for name in listed))


def _in_each_geometry(
    metrics: list[Choice[Metric]], entries: list[dict[str, Any]], for_all: list[GeometryName]
) -> list[Choice[Metric]]:
    """With several geometries in one run, each result's name gets a suffix: coco-box, coco-mask."""
    # An option that a plugin declares itself is the plugin's.
    entries = [
        {key: value for key, value in entry.items() if key not in metric.options.__struct_fields__}
        for metric, entry in zip(metrics, entries, strict=True)
    ]
    names = [
        geometry_names(entry.get("geometry"), f"metrics.{metric.label}.geometry")
        or for_all
        or geometry_names(metric.registered.item.default_geometry, "default_geometry")
        for metric, entry in zip(metrics, entries, strict=True)
    ]
    has_several = len({name for listed in names for name in listed}) > 1
    expanded = []
    for metric, entry, listed in zip(metrics, entries, names, strict=True):
        default = "box" if has_several else None
        for name in (*listed,) or (default,):
            geometry = parse_options(Geometry, entry | {"geometry": name}, f"metrics.{metric.label}")
            needs_suffix = len(listed) > 1 or (has_several and not entry.get("name"))
            expanded.append(
                replace(metric, label=f"{metric.label}-{name}" if needs_suffix else metric.label, geometry=geometry)
            )
    return expanded


def shapes_for(metrics: Sequence[Choice[Metric]], default: str = "box") -> frozenset[str]:
    """The shapes that the readers must be asked for. `default` is for the metrics that name no geometry."""
    return frozenset(SHAPE_OF[metric.geometry.geometry or default] for metric in metrics) - {"box"}


def attributes_for(metrics: Sequence[Choice[Metric]]) -> set[str]:
    """The attributes that the ground truth's reader must be asked for."""
    names = {slicing.attribute for metric in metrics for slicing in metric.slices} - set(BUILT_IN_ATTRIBUTES)
    return names | {OBJECT_ID for metric in metrics if metric.registered.item.needs_ids}


def needs_scores(metric: Choice[Metric]) -> bool:
    return metric.registered.item.needs_scores or metric.filter.min_score is not None or metric.filter.nms is not None
