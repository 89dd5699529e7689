"""Writes any outcome as JSON."""

import json
from typing import Any, Protocol

from detbench.base.writing import write_text
from detbench.report.protection import OutputPath, output_file


class HasJson(Protocol):
    def to_dict(self) -> dict[str, Any]: ...


def as_json(outcome: HasJson) -> str:
    return json.dumps(outcome.to_dict(), indent=2) + "\n"


def write_json(outcome: HasJson, path: OutputPath) -> None:
    if file := output_file(path):
        write_text(file, as_json(outcome))
