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
    inputs = [Path(stated["path"]) for stated in result.inputs.values() if "path" in stated]
    read = (
        file
        for source in sources[:1]
        for side in (source.pair.truth, source.pair.detections)
        for file in files_of(side)
    )
    protect_inputs([path], [*inputs, *read], registry)
    wanted = WantedMetrics(sources[0].pair, [source.metric for source in sources], registry) if sources else None
    publish(reports, result, wanted)
