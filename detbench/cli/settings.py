"""`--set` for the commands that take one dataset, and no config."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from detbench.api.config import RawConfig
from detbench.base.errors import InputError, default_code
from detbench.base.options import parse_value
from detbench.base.text import parse_yaml
from detbench.base.wording import unknown
from detbench.hooks.registry import Registry

SHARED_KEYS = ("checks", "plugins")
EXAMPLE = "For example: source.classes=voc.names."


class Settings(NamedTuple):
    sides: dict[str, dict[str, Any]]
    checks: bool
    registry: Registry


@default_code("bad-setting")
def read_settings(assignments: Sequence[str], **sides: dict[str, Any]) -> Settings:
    """`sides` holds what the arguments say of `source` and `target`."""
    shared = RawConfig({})
    for assignment in assignments:
        dotted, equals, text = assignment.partition("=")
        top, *keys = dotted.split(".")
        if top in SHARED_KEYS:
            shared.set(assignment)
        elif top not in sides:
            raise InputError(unknown("key", top, [*sides, *SHARED_KEYS]), place=f"--set {dotted}", remedy=EXAMPLE)
        elif not equals or not keys:
            raise InputError(f"expected {top}.KEY=VALUE.", place=f"--set {assignment}", remedy=EXAMPLE)
        else:
            _put(sides[top], keys, parse_yaml(text, f"--set {dotted}"))
    return Settings(sides, parse_value(shared.values.get("checks", True), bool, "checks"), shared.registry())


def _put(holder: dict[str, Any], keys: list[str], value: object) -> None:
    """A bare ground truth is short for its `path`, whichever of its keys is set first."""
    if keys == ["ground_truth"] and value is not None and not isinstance(value, dict):
        keys = ["ground_truth", "path"]
    *outer, last = keys
    for key in outer:
        if not isinstance(holder.get(key), dict):
            holder[key] = {}
        holder = holder[key]
    holder[last] = value
