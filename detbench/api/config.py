"""The config, with the changes that the command line or a function's keywords lay over it."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from msgspec import Meta

from detbench.api.arguments import PathLike
from detbench.base.errors import InputError, default_code
from detbench.base.options import Options, about, parse_options, parse_value, reject_unknown, resolve_path
from detbench.base.text import parse_yaml, read_text
from detbench.base.wording import quoted, unknown
from detbench.hooks.choices import DEFAULT_METRIC, DEFAULT_REPORT, Choice, choose, report_for, split_entries
from detbench.hooks.metric import Metric
from detbench.hooks.registry import Plugins, Registry, as_plugin_list, is_plugin_file, registry_with
from detbench.hooks.report import Report
from detbench.measure.choosing import as_defaults, choose_metrics
from detbench.measure.gates import parse_requirements
from detbench.read.spec import as_side, is_dataset, is_object, parse_source
from detbench.schema.origin import Origin, Role

if TYPE_CHECKING:
    from detbench.schema.dataset import Dataset

SIDES = ("ground_truth", "detections")
LISTS = {"metrics": DEFAULT_METRIC, "reports": DEFAULT_REPORT}
KEYS = (*SIDES, *LISTS, "geometry", "filter", "slices", "require", "checks", "plugins", "cluster")
CONFIG_SUFFIXES = (".yaml", ".yml")
EXPECTED_INPUTS = "one YAML config, or two paths (ground truth, then detections)"
IN_MEMORY = "its workers cannot be given a dataset or a plugin that is in memory."


class ClusterOptions(Options):
    address: Annotated[str | None, about("A Dask scheduler. Without one, workers are started on this machine.")] = None
    workers: Annotated[Annotated[int, Meta(ge=1)] | None, about("How many to start; by default one a CPU.")] = None
    memory: Annotated[str | None, about("The limit of each worker that is started, such as 2GB.")] = None

    def __post_init__(self) -> None:
        if self.address is not None and (self.workers or self.memory):
            raise ValueError("`workers` and `memory` are for a local cluster. Remove them, or `address`.")
        if self.address is not None and not self.address.strip():
            raise ValueError("`address` is empty. Set it to a scheduler, as in tcp://HOST:8786.")


@dataclass(frozen=True, eq=False, repr=False)
class Config:
    """A config whose values are checked."""

    registry: Registry
    ground_truth: Origin
    detections: Origin
    metrics: list[Choice[Metric]]
    reports: list[Choice[Report]]
    require: dict[str, float]
    checks: bool
    plugins: list[Any]
    cluster: ClusterOptions | None
    file: Path | None
    datasets: Mapping[str, Dataset]
    """The sides that are in memory already."""

    def __post_init__(self) -> None:
        if self.cluster is not None and (self.ground_truth.held or self.detections.held):
            raise not_on_cluster(IN_MEMORY, "Give paths, or")

    def sides(self) -> tuple[Dataset | Origin, Dataset | Origin]:
        return self.datasets.get("ground_truth", self.ground_truth), self.datasets.get("detections", self.detections)


@dataclass(eq=False, repr=False)
class RawConfig:
    """A config as it was typed, before its values are checked."""

    values: dict[str, Any]
    file: Path | None = None
    typed_keys: list[str] = field(default_factory=list)
    """Dotted keys whose values did not come from the file, and whose paths start at the working folder."""
    further_plugins: list[object] = field(default_factory=list)
    names_metrics: bool = field(init=False)

    def __post_init__(self) -> None:
        self.names_metrics = self.values.get("metrics") is not None
        for key in KEYS:
            self._expand(key)

    @classmethod
    @default_code("bad-setting")
    def of(cls, first: object, detections: object = None, plugins: Plugins = (), **overrides: object) -> RawConfig:
        """From two sides, or from a config alone: a file or a mapping. An override that is not None replaces a key."""
        if detections is not None:
            config = cls({"ground_truth": first, "detections": detections})
        elif isinstance(first, RawConfig):
            config = first
        elif isinstance(first, Mapping):
            config = cls(dict(first))
        elif isinstance(first, str | os.PathLike) and str(first).lower().endswith(CONFIG_SUFFIXES):
            config = cls.read(Path(first))
        else:
            got = f"one {type(first).__name__}" if is_object(first) else quoted(first)
            raise InputError(f"expected {EXPECTED_INPUTS}, but got only {got}.")
        config.further_plugins += as_plugin_list(plugins)
        for key, value in overrides.items():
            if value is not None:
                config._replace(key, value)
        return config

    @classmethod
    @default_code("bad-setting")
    def read(cls, file: Path) -> RawConfig:
        values = parse_yaml(read_text(file), file)
        if not isinstance(values, dict):
            problem = "is empty" if values is None else "is not a mapping of keys to values"
            raise InputError(f"{problem}.", place=file, remedy="A config needs `ground_truth` and `detections`.")
        if "names" in values and not set(SIDES) & set(values):
            raise InputError(
                "is a dataset's file, not a config.", place=file, remedy="Give the detections' path after it."
            )
        try:
            return cls(values, file)
        except InputError as error:
            error.within(file, ": ")
            raise

    def folder_of(self, key: str) -> Path:
        typed = any(f"{key}.".startswith(f"{typed_key}.") for typed_key in self.typed_keys)
        return Path() if typed or self.file is None else self.file.parent

    @default_code("bad-setting")
    def use_metrics(self, stated: Sequence[str]) -> None:
        """Replaces the metrics. One that the config names keeps its options."""
        self.names_metrics = True
        configured = {_label(entry): entry for entry in self.values["metrics"]}
        self.values["metrics"] = [configured.get(text) or parse_yaml(text, "-m") for text in stated]
        self._expand("metrics")

    def _replace(self, key: str, value: object) -> None:
        self.typed_keys.append(key)
        self.names_metrics |= key == "metrics"
        self.values[key] = value
        self._expand(key)

    @default_code("bad-setting")
    def set(self, assignment: str) -> None:
        """Carries out `KEY=VALUE`."""
        dotted, equals, text = assignment.partition("=")
        if not equals:
            raise InputError("expected KEY=VALUE, as in detections.classes=voc.names.", place=f"--set {assignment}")
        self.put(dotted, parse_yaml(text, f"--set {dotted}"))

    @default_code("bad-setting")
    def put(self, dotted: str, value: object) -> None:
        """A metric or report that the key names is added if it is not among those chosen."""
        top, *path = dotted.split(".")
        if not path or top not in KEYS:
            self._replace(top, value)
            return
        self.typed_keys.append(dotted)
        self.names_metrics |= (top, path[0]) == ("metrics", DEFAULT_METRIC)
        if top == "cluster" and self.values.get(top) is None:
            self.values[top] = {}
        holder = self.values.get(top)
        if top == "require":
            path = [".".join(path)]
        elif top in LISTS:
            holder = self._entry(top, path[0])
            path[0] = next(iter(holder))  # The plugin's name, where the user gave the entry's label.
        for key in path[:-1]:
            if isinstance(holder, dict):
                # A copy, since a YAML anchor may share the mapping with the other side.
                holder[key] = dict(holder[key]) if isinstance(holder.get(key), dict) else {}
                holder = holder[key]
        if not isinstance(holder, dict):
            raise InputError(f"`{top}` has no keys inside it.", place=f"--set {dotted}", remedy="Set it as a whole.")
        holder[path[-1]] = value
        self._expand(top)

    def _entry(self, top: str, label: str) -> dict[str, Any]:
        entries: list[dict[str, Any]] = self.values[top]
        labels = list(map(_label, entries))
        if label in labels:
            return entries[labels.index(label)]
        installed = getattr(self.registry(), top).by_name
        if label not in installed:
            raise InputError(
                unknown(top[:-1], label, dict.fromkeys([*labels, *installed])), place=f"--set {top}.{label}"
            )
        entries.append({label: {}})
        return entries[-1]

    @default_code("bad-setting")
    def set_on_metrics(self, option: str, value: object, flag: str) -> None:
        """For every chosen metric that has the option."""
        metrics = self.registry().metrics
        entries = [
            entry for entry in self.values["metrics"] if option in metrics.get(*entry).item.options.__struct_fields__
        ]
        if not entries:
            labels = ", ".join(map(_label, self.values["metrics"]))
            raise InputError(f"no chosen metric has the option `{option}` ({labels}).", place=flag, remedy="Remove it.")
        for entry in entries:
            (name,) = entry
            entry[name] = {**entry[name], option: value}

    @default_code("bad-setting")
    def add_output(self, path: PathLike) -> None:
        """Adds the report that the path's suffix names. It takes over the options of such a report in the config."""
        name = report_for(path, self.registry())
        configured: dict[str, Any] = next((entry[name] for entry in self.values["reports"] if name in entry), {})
        options = {key: value for key, value in configured.items() if key not in ("name", "table")}
        label = name if name not in map(_label, self.values["reports"]) else f"{name}-{len(self.values['reports'])}"
        self.values["reports"].append({name: {**options, "name": label, "path": os.fspath(path)}})
        self.typed_keys.append(f"reports.{label}.path")

    def _expand(self, key: str) -> None:
        """Turns short forms into long ones, so that `set` can reach inside."""
        value = self.values.get(key)
        if key in SIDES:
            # A plain dict may yet get its `path` from `set`, so only `finish` takes one without for an object.
            self.values[key] = dict(value) if type(value) is dict else {} if value is None else as_side(value)
        elif key in LISTS:
            entries = split_entries(LISTS[key] if value is None else value, key)
            self.values[key] = [{name: options} for name, options in entries]
        elif (key in ("require", "filter") and value is None) or (key == "cluster" and value == "local"):
            self.values[key] = {}

    def paths(self) -> list[Path]:
        """Those of the sides, unchecked."""
        stated = {side: self.values[side].get("path") for side in SIDES}
        return [self.folder_of(f"{side}.path") / path for side, path in stated.items() if isinstance(path, str | Path)]

    def registry(self) -> Registry:
        return registry_with(self._plugins())

    def _plugins(self) -> list[Any]:
        stated = self.values.get("plugins") or []
        names = [stated] if isinstance(stated, str) else stated
        if not isinstance(names, list) or not all(isinstance(name, str) for name in names):
            cause = f"expected a list of .py files and module names, got {quoted(stated)}."
            raise InputError(cause, place="plugins", setting="plugins")
        plugins = [resolve_path(name, "plugins", self.folder_of) if is_plugin_file(name) else name for name in names]
        return [*plugins, *self.further_plugins]

    def _cluster(self, supported: bool) -> ClusterOptions | None:
        stated = self.values.get("cluster")
        if stated is None or stated is False:
            return None
        if not isinstance(stated, dict):
            cause = f"expected local, {{address: ...}} or {{workers: ..., memory: ...}}, got {quoted(stated)}."
            raise InputError(cause, place="cluster", setting="cluster")
        if not supported:
            cause = "only `detbench run` and `detbench.cluster.run` use one, and this would read all the data here."
            raise not_on_cluster(cause, "If it fits,")
        if self._datasets() or not all(isinstance(plugin, str | os.PathLike) for plugin in self.further_plugins):
            raise not_on_cluster(IN_MEMORY, "Give paths, or")
        reject_unknown(stated, list(ClusterOptions.__struct_fields__), "cluster")
        return parse_options(ClusterOptions, stated, "cluster")

    def _datasets(self) -> dict[str, Dataset]:
        paths = {side: self.values[side].get("path") for side in SIDES if len(self.values[side]) == 1}
        return {side: path for side, path in paths.items() if is_dataset(path)}

    def _origin(self, role: Role, registry: Registry) -> Origin:
        dataset = self._datasets().get(role)
        return parse_source(self.values[role], role, registry, self.folder_of) if dataset is None else dataset.origin

    @default_code("bad-setting")
    def finish(self, may_use_cluster: bool = False) -> Config:
        """Checks every value, before any data is read."""
        try:
            for key in self.values:
                if key not in KEYS:
                    raise InputError(unknown("key", key, KEYS))
            self.values |= {side: as_side(self.values[side]) for side in SIDES}
            registry = self.registry()
            shared = {key: self.values.get(key) for key in ("geometry", "filter", "slices")}
            metrics = choose_metrics(self.values["metrics"], registry, self.folder_of, **shared)
            if not self.names_metrics:
                metrics = as_defaults(metrics, registry)
            return Config(
                registry=registry,
                metrics=metrics,
                reports=choose(self.values["reports"], registry.reports, self.folder_of),
                require=parse_requirements(self.values["require"], [metric.label for metric in metrics]),
                checks=parse_value(self.values.get("checks", True), bool, "checks"),
                plugins=self._plugins(),
                cluster=self._cluster(may_use_cluster),
                ground_truth=self._origin("ground_truth", registry),
                detections=self._origin("detections", registry),
                file=self.file,
                datasets=self._datasets(),
            )
        except InputError as error:
            if self.file is not None:
                error.within(self.file, ": ")
            raise


def not_on_cluster(cause: str, condition: str) -> InputError:
    remedy = f"{condition} set `cluster: false` (--set cluster=false)."
    return InputError(cause, "not-on-cluster", place="cluster", remedy=remedy, setting="cluster")


def _label(entry: dict[str, Any]) -> str:
    ((name, options),) = entry.items()
    return str(options.get("name") or name)
