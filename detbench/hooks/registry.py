"""Finds plugins, and keeps what they provide under its name."""

import importlib
import importlib.util
import os
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cache, partial
from importlib.metadata import EntryPoint, entry_points
from pathlib import Path
from types import ModuleType
from typing import Generic, TypeVar, cast

import pluggy

from detbench.base.errors import InputError, MisreadError, PluginError
from detbench.base.options import Options
from detbench.base.wording import quoted, unknown
from detbench.hooks import hookspecs
from detbench.hooks.description import Description
from detbench.hooks.format import Format
from detbench.hooks.metric import Metric, Reference
from detbench.hooks.report import Report
from detbench.schema.notes import Note

DescriptionT = TypeVar("DescriptionT", bound=Description)
Plugins = Iterable[object] | os.PathLike[str] | ModuleType
"""Local plugins: paths of .py files, names of modules, or imported modules."""
HOOKS = ("provide_formats", "provide_metrics", "provide_reports")


@dataclass(frozen=True, eq=False, repr=False)
class Registered(Generic[DescriptionT]):
    """A description, and the package that it came from."""

    item: DescriptionT
    package: str

    def __str__(self) -> str:
        return f"the {type(self.item).__name__.lower()} {self.item.name!r} from {self.package}"

    @contextmanager
    def attribute_errors(self, doing: str) -> Iterator[None]:
        """Turns a crash in the plugin's code into one message that names the plugin."""
        try:
            yield
        except Exception as error:
            if type(error) in (InputError, MisreadError, PluginError):
                raise
            cause = str(error) if isinstance(error, InputError) else f"{type(error).__name__}: {error}"
            remedy = "If the input is sound, this is a fault of that plugin; `--traceback` shows where."
            raise PluginError(f"{self} failed while {doing}: {cause.rstrip('.')}.", remedy=remedy) from error


@dataclass(eq=False, repr=False)
class PluginTable(Generic[DescriptionT]):
    """Everything of one kind."""

    kind: type[DescriptionT]
    failures: list[Note]
    by_name: dict[str, Registered[DescriptionT]] = field(default_factory=dict)

    def __iter__(self) -> Iterator[Registered[DescriptionT]]:
        return (self.by_name[name] for name in sorted(self.by_name))

    def get(self, name: object) -> Registered[DescriptionT]:
        if not isinstance(name, str) or name not in self.by_name:
            remedy = " ".join(f"Note that {note.message}" for note in self.failures)
            raise InputError(unknown(self.kind.__name__.lower(), name, sorted(self.by_name)), remedy=remedy)
        return self.by_name[name]

    def add(self, item: object, package: str) -> None:
        kind = self.kind.__name__
        if not isinstance(item, self.kind):
            raise PluginError(f"{package} provides {quoted(item)} where a detbench.plugin.{kind} is needed.")
        if not (isinstance(item.options, type) and issubclass(item.options, Options)):
            raise PluginError(f"the options of {item.name!r} must subclass detbench.plugin.Options.", place=package)
        if isinstance(item, Metric) and not isinstance(item.reference, Reference | None):
            raise PluginError(f"the reference of {item.name!r} must be a detbench.plugin.Reference.", place=package)
        if isinstance(item, Report) and item.suffixes and "path" not in item.options.__struct_fields__:
            remedy = "Add `path: Path | None = None` to its options."
            raise PluginError(f"{item.name!r} has `suffixes`, but no option `path`.", place=package, remedy=remedy)
        entry = Registered(item, package)
        if rival := self.by_name.get(item.name):
            entry = self._settle_clash(rival, entry)
        self.by_name[item.name] = entry

    def _settle_clash(
        self, first: Registered[DescriptionT], second: Registered[DescriptionT]
    ) -> Registered[DescriptionT]:
        """A user's plugin replaces a built-in, so that one which a release adds cannot break it."""
        kind = self.kind.__name__.lower()
        others = [entry for entry in (first, second) if entry.package.split()[0] != hookspecs.PROJECT]
        if len(others) != 1:
            cause = f"both {first.package} and {second.package} provide a {kind} named {first.item.name!r}."
            raise PluginError(cause, remedy="Rename one or remove it.")
        cause = f"{others[0]} replaces the built-in {kind} of that name."
        self.failures.append(Note.of("built-in-replaced", 1, "plugin", cause, remedy="To have both, rename it."))
        return others[0]


class Registry:
    """The installed plugins and any local ones."""

    def __init__(self, local: Iterable[object] = ()) -> None:
        local = list(local)
        self.plugin_files = [str(plugin) for plugin in local if is_plugin_file(plugin)]
        self.failures: list[Note] = []
        self.formats = PluginTable(Format, self.failures)
        self.metrics = PluginTable(Metric, self.failures)
        self.reports = PluginTable(Report, self.failures)
        self._manager = pluggy.PluginManager(hookspecs.PROJECT)
        self._manager.add_hookspecs(hookspecs)
        # pluggy's own loader stops at the first broken import, and skips an entry point whose name is taken.
        for package, entry_point in _installed():
            self._add(package, entry_point.load)
        for plugin in local:
            self._add(*_local_loader(plugin))

    def _add(self, package: str, load: Callable[[], object]) -> None:
        try:
            plugin = load()
        except (Exception, SystemExit) as error:
            cause = f"the plugin {package} could not be imported and is left out: {type(error).__name__}: {error}"
            self.failures.append(Note.of("plugin-failed", 1, "plugin", cause))
            return
        if self._manager.is_registered(plugin):
            return
        try:
            self._manager.register(plugin, name=str(id(plugin)))
        except pluggy.PluginValidationError as error:
            raise PluginError(f"{package} declares a hook wrongly: hooks take no arguments. {error}") from error
        callers = self._manager.get_hookcallers(plugin) or []
        if not callers:
            raise PluginError(f"{package} implements no hook.", remedy=f"Put @hookimpl on one of: {', '.join(HOOKS)}.")
        for caller in callers:
            if not caller.has_spec():
                raise PluginError(unknown("hook", caller.name, HOOKS), place=package)
            self._collect(plugin, package, caller)

    def _collect(self, plugin: object, package: str, caller: pluggy.HookCaller) -> None:
        """Calls a hook for one plugin alone, so that what it provides is known to be that package's."""
        hook = caller.name
        impls = [impl for impl in caller.get_hookimpls() if impl.plugin is plugin]
        try:
            items = [item for impl in impls for item in cast(Iterable[object] | None, impl.function()) or ()]
        except Exception as error:
            raise PluginError(f"{hook} must return a list: {type(error).__name__}: {error}", place=package) from error
        for item in items:
            (self.formats, self.metrics, self.reports)[HOOKS.index(hook)].add(item, package)


def as_plugin_list(local: Plugins) -> list[object]:
    return list(local) if isinstance(local, Iterable) and not isinstance(local, str) else [local]


def registry_with(local: Plugins) -> Registry:
    """Without local plugins, one registry serves every call."""
    plugins = as_plugin_list(local)
    return Registry(plugins) if plugins else _installed_only()


@cache
def _installed_only() -> Registry:
    return Registry()


def _installed() -> list[tuple[str, EntryPoint]]:
    points = sorted(entry_points(group=hookspecs.PROJECT), key=lambda entry_point: entry_point.value)
    names = {dist: f"{dist.name} {dist.version}" for dist in {entry_point.dist for entry_point in points} if dist}
    return [(names[entry_point.dist] if entry_point.dist else entry_point.value, entry_point) for entry_point in points]


def is_plugin_file(plugin: object) -> bool:
    return isinstance(plugin, os.PathLike) or (isinstance(plugin, str) and plugin.lower().endswith(".py"))


def _local_loader(plugin: object) -> tuple[str, Callable[[], object]]:
    if is_plugin_file(plugin):
        path = Path(str(plugin))
        if not path.is_file():
            remedy = "Correct the path under `plugins`."
            raise InputError("there is no such plugin file.", place=path, remedy=remedy, setting="plugins")
        return str(path), partial(_import_file, path.resolve(), path.stat().st_mtime_ns)
    if isinstance(plugin, str):
        return plugin, partial(importlib.import_module, plugin)
    return getattr(plugin, "__name__", type(plugin).__name__), lambda: plugin


@cache
def _import_file(path: Path, version: int) -> object:
    """Runs a file once for each time that it is saved."""
    name = f"_detbench_local_{abs(hash((path, version)))}"  # A plugin called json.py must not hide json.
    spec = importlib.util.spec_from_file_location(name, path)
    if spec is None or spec.loader is None:
        raise ImportError("it is not a Python file")
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module
