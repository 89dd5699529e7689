"""Not built yet."""

from detbench.plugin import Format, hookimpl


@hookimpl
def provide_formats() -> list[Format]:
    return []
