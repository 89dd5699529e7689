"""The three hooks. A plugin is a module that implements one or more of them."""

from collections.abc import Iterable

import pluggy

from detbench.hooks.format import Format
from detbench.hooks.metric import Metric
from detbench.hooks.report import Report

PROJECT = "detbench"
hookspec = pluggy.HookspecMarker(PROJECT)
hookimpl = pluggy.HookimplMarker(PROJECT)


@hookspec
def provide_formats() -> Iterable[Format]:
    """The annotation formats that this plugin adds."""
    raise NotImplementedError


@hookspec
def provide_metrics() -> Iterable[Metric]:
    """The metrics that this plugin adds."""
    raise NotImplementedError


@hookspec
def provide_reports() -> Iterable[Report]:
    """The reports that this plugin adds."""
    raise NotImplementedError
