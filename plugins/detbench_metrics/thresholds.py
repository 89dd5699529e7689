"""Not built yet."""

from detbench.plugin import Metric, hookimpl


@hookimpl
def provide_metrics() -> list[Metric]:
    return []
