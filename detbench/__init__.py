"""Exact, fast mAP for object detectors: any annotation format, any protocol."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from detbench.api import compare as compare
    from detbench.api import crosscheck as crosscheck
    from detbench.api import evaluate as evaluate
    from detbench.api import load as load
    from detbench.comparing.comparison import Comparison as Comparison
    from detbench.converting import Conversion as Conversion
    from detbench.converting import convert as convert
    from detbench.converting import save as save
    from detbench.crosschecking import Crosscheck as Crosscheck
    from detbench.errors import InputError as InputError
    from detbench.errors import PluginError as PluginError
    from detbench.evaluator import Evaluator as Evaluator
    from detbench.evaluator import MisreadWarning as MisreadWarning
    from detbench.inspecting import Inspection as Inspection
    from detbench.inspecting import inspect as inspect
    from detbench.schema.boxes import BoxFormat as BoxFormat
    from detbench.schema.dataset import Dataset as Dataset
    from detbench.schema.result import MetricResult as MetricResult
    from detbench.schema.result import Note as Note
    from detbench.schema.result import Result as Result

# Each is imported when it is first used, so that a command loads only what it needs.
_NAMES = {
    "api": ("compare", "crosscheck", "evaluate", "load"),
    "comparing.comparison": ("Comparison",),
    "converting": ("Conversion", "convert", "save"),
    "crosschecking": ("Crosscheck",),
    "errors": ("InputError", "PluginError"),
    "evaluator": ("Evaluator", "MisreadWarning"),
    "inspecting": ("Inspection", "inspect"),
    "schema.boxes": ("BoxFormat",),
    "schema.dataset": ("Dataset",),
    "schema.result": ("MetricResult", "Note", "Result"),
}

if not TYPE_CHECKING:
    __all__ = sorted(name for names in _NAMES.values() for name in names)

    def __getattr__(name: str) -> object:
        for module, names in _NAMES.items():
            if name in names:
                return getattr(import_module(f"detbench.{module}"), name)
        raise AttributeError(f"module 'detbench' has no attribute {name!r}")

    def __dir__() -> list[str]:
        return __all__
