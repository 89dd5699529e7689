"""Not built yet."""

from detbench.plugin import Report, hookimpl


@hookimpl
def provide_reports() -> list[Report]:
    return []
