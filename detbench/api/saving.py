"""Writes a report of a result that is at hand."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from detbench.api.arguments import PathLike
from detbench.base.errors import default_code
from detbench.hooks.choices import choose, report_for
from detbench.hooks.registry import Plugins, registry_with
from detbench.report.protection import files_of, protect_inputs
from detbench.report.publishing import WantedMetrics, publish
from detbench.schema.result import Result


@default_code("bad-setting")
def save_result(
    result: Result, path: PathLike, report: str | None, plugins: Plugins, options: Mapping[str, Any]
) -> None:
    registry = registry_with(plugins)
    reports = choose({report or report_for(path, registry): {**options, "path": path}}, registry.reports)
    sources = [metric.source for metric in result.values() if metric.source]
    inputs: list[str | Path | None] = [stated.get("path") for stated in result.inputs.values()]
    wanted = None
    if sources:
        pair = sources[0].pair
        inputs += [*files_of(pair.truth), *files_of(pair.detections)]
        wanted = WantedMetrics(pair, [source.metric for source in sources], registry)
    protect_inputs([path], inputs, registry)
    publish(reports, result, wanted)
