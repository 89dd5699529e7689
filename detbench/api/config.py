"""The YAML config, with the command line's changes laid over it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any

from msgspec import Meta

from detbench.base.errors import InputError, default_code
from detbench.base.options import Options, about, parse_options, parse_value, reject_unknown, resolve_path
from detbench.base.text import parse_yaml, read_text
from detbench.base.wording import quoted, unknown
from detbench.hooks.choices import DEFAULT_METRIC, DEFAULT_REPORT, Choice, choose, split_entries
from detbench.hooks.metric import Metric
from detbench.hooks.registry import Registry, is_plugin_file
from detbench.hooks.report import Report
from detbench.measure.gates import parse_requirements
from detbench.measure.metrics import choose_metrics
from detbench.read.spec import parse_source
from detbench.schema.origin import Origin

SIDES = ("ground_truth", "detections")
LISTS = {"metrics": DEFAULT_METRIC, "reports": DEFAULT_REPORT}
KEYS = (*SIDES, *LISTS, "require", "checks", "plugins", "cluster")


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
    plugins: list[str | Path]
    cluster: ClusterOptions | None


@dataclass(eq=False, repr=False)
class RawConfig:
    """A config as it was typed, before its values are checked."""

    values: dict[str, Any]
    file: Path | None = None
    typed_keys: list[str] = field(default_factory=list)
    """Dotted keys whose values came from the command line."""

    names_metrics: bool = field(init=False)

    def __post_init__(self) -> None:
        self.names_metrics = self.values.get("metrics") is not None
        for key in KEYS:
            self._expand(key)

    @classmethod
    @default_code("bad-setting")
    def read(cls, file: Path) -> "RawConfig":
        values = parse_yaml(read_text(file), file)
        if not isinstance(values, dict):
            problem = "is empty" if values is None else "is not a mapping of keys to values"
            raise InputError(f"{file}: {problem}. A config needs `ground_truth` and `detections`.")
        if "names" in values and not set(SIDES) & set(values):
            raise InputError(f"{file}: is a dataset's file, not a config. Give the detections' path after it.")
        try:
            return cls(values, file)
        except InputError as error:
            raise InputError(f"{file}: {error}") from error

    def folder_of(self, key: str) -> Path:
        typed = any(f"{key}.".startswith(f"{own}.") for own in self.typed_keys)
        return Path() if typed or self.file is None else self.file.parent

    @default_code("bad-setting")
    def use_metrics(self, stated: Sequence[str]) -> None:
        """Replaces the metrics. One that the config names keeps its options."""
        self.names_metrics = True
        configured = {_label(entry): entry for entry in self.values["metrics"]}
        self.values["metrics"] = [configured.get(text) or parse_yaml(text, "-m") for text in stated]
        self._expand("metrics")

    @default_code("bad-setting")
    def set(self, assignment: str) -> None:
        """Carries out `KEY=VALUE`."""
        dotted, equals, text = assignment.partition("=")
        if not equals:
            raise InputError(f"--set {assignment}: expected KEY=VALUE, as in detections.classes=voc.names.")
        top, *path = dotted.split(".")
        value = parse_yaml(text, f"--set {dotted}")
        self.typed_keys.append(dotted)
        self.names_metrics |= top == "metrics"
        if not path or top not in KEYS:
            self.values[top] = value
            self._expand(top)
            return
        if top == "cluster" and self.values.get(top) is None:
            self.values[top] = {}
        holder = self.values.get(top)
        if top == "require":
            path = [".".join(path)]
        elif top in LISTS:
            entry = self._entry(top, path[0])
            holder, path = entry, [next(iter(entry)), *path[1:]]
        for key in path[:-1]:
            if isinstance(holder, dict):
                # A copy, since a YAML anchor may share the mapping with the other side.
                holder[key] = dict(holder[key]) if isinstance(holder.get(key), dict) else {}
                holder = holder[key]
        if not isinstance(holder, dict):
            raise InputError(f"--set {dotted}: `{top}` has no keys inside it. Set it as a whole.")
        holder[path[-1]] = value
        self._expand(top)

    def _entry(self, top: str, label: str) -> dict[str, Any]:
        entries: list[dict[str, Any]] = self.values[top]
        labels = list(map(_label, entries))
        if label not in labels:
            raise InputError(f"--set {top}.{label}: among those chosen, {unknown(top[:-1], label, labels)}")
        return entries[labels.index(label)]

    def _expand(self, key: str) -> None:
        """Turns short forms into long ones, so that `set` can reach inside."""
        value = self.values.get(key)
        if key in SIDES:
            self.values[key] = dict(value) if isinstance(value, Mapping) else {} if value is None else {"path": value}
        elif key in LISTS:
            entries = split_entries(LISTS[key] if value is None else value, key)
            self.values[key] = [{name: options} for name, options in entries]
        elif (key == "require" and value is None) or (key == "cluster" and value == "local"):
            self.values[key] = {}

    def registry(self) -> Registry:
        return Registry(self._plugins())

    def _plugins(self) -> list[str | Path]:
        stated = self.values.get("plugins") or []
        plugins = [stated] if isinstance(stated, str) else stated
        if not isinstance(plugins, list) or not all(isinstance(plugin, str) for plugin in plugins):
            raise InputError(f"plugins: expected a list of .py files and module names, got {quoted(stated)}.")
        return [resolve_path(own, "plugins", self.folder_of) if is_plugin_file(own) else own for own in plugins]

    def _cluster(self, supported: bool) -> ClusterOptions | None:
        stated = self.values.get("cluster")
        if stated is None or stated is False:
            return None
        if not isinstance(stated, dict):
            message = (
                f"cluster: expected local, {{address: ...}} or {{workers: ..., memory: ...}}, got {quoted(stated)}."
            )
            raise InputError(message, code="bad-setting")
        if not supported:
            raise InputError(
                "cluster: only `detbench run` uses one, and this command would read all the data here. "
                "If it fits, add `--set cluster=false`.",
                code="not-on-cluster",
            )
        reject_unknown(stated, list(ClusterOptions.__struct_fields__), "cluster")
        return parse_options(ClusterOptions, stated, "cluster")

    @default_code("bad-setting")
    def finish(self, may_use_cluster: bool = False) -> Config:
        """Checks every value, before any data is read."""
        try:
            for key in self.values:
                if key not in KEYS:
                    raise InputError(unknown("key", key, KEYS))
            registry = self.registry()
            metrics = choose_metrics(self.values["metrics"] if self.names_metrics else None, registry, self.folder_of)
            return Config(
                registry=registry,
                metrics=metrics,
                reports=choose(self.values["reports"], registry.reports, self.folder_of),
                require=parse_requirements(self.values["require"], [metric.label for metric in metrics]),
                checks=parse_value(self.values.get("checks", True), bool, "checks"),
                plugins=self._plugins(),
                cluster=self._cluster(may_use_cluster),
                ground_truth=parse_source(self.values["ground_truth"], "ground_truth", registry, self.folder_of),
                detections=parse_source(self.values["detections"], "detections", registry, self.folder_of),
            )
        except InputError as error:
            if self.file is None:
                raise
            raise type(error)(f"{self.file}: {error}") from error


def _label(entry: dict[str, Any]) -> str:
    ((name, options),) = entry.items()
    return str(options.get("name") or name)
