"""The `Results` that an Ultralytics model returns."""

from collections.abc import Mapping

from detbench.hooks.helpers import deferred
from detbench.plugin import Format, InMemory, hookimpl
from detbench_formats.shared.kinds import first_item, is_instance


@hookimpl
def provide_formats() -> list[Format]:
    in_memory = InMemory(
        kinds="Ultralytics' Results",
        recognize=recognize,
        snapshot=deferred("detbench_formats.ultralytics.results:snapshot"),
        read=deferred("detbench_formats.ultralytics.results:read"),
    )
    summary = "In Python: Ultralytics' Results, as a list, a generator, or a mapping from each image to its own."
    return [Format(name="ultralytics-results", summary=summary, in_memory=in_memory)]


def is_results(value: object) -> bool:
    return is_instance(value, "ultralytics", "Results")


def recognize(value: object) -> bool:
    """A model returns a list even for one image, so a mapping may hold such lists."""
    first = first_item(value)
    return is_results(value) or is_results(first) or (isinstance(value, Mapping) and is_results(first_item(first)))
