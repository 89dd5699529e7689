"""Exact, fast mAP for object detectors: any annotation format, any protocol."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from detbench.api.compare import compare as compare
    from detbench.api.compare.comparison import Comparison as Comparison
    from detbench.api.convert import Conversion as Conversion
    from detbench.api.convert import convert as convert
    from detbench.api.convert import save as save
    from detbench.api.crosscheck import crosscheck as crosscheck
    from detbench.api.evaluate import evaluate as evaluate
    from detbench.api.evaluate import load as load
    from detbench.api.evaluator import Evaluator as Evaluator
    from detbench.api.evaluator import MisreadWarning as MisreadWarning
    from detbench.api.inspect import Inspection as Inspection
    from detbench.api.inspect import inspect as inspect
    from detbench.api.rank import rank as rank
    from detbench.api.rank.ranking import Ranking as Ranking
    from detbench.api.run import Run as Run
    from detbench.api.run import run as run
    from detbench.base.errors import InputError as InputError
    from detbench.base.errors import PluginError as PluginError
    from detbench.report.crosscheck import Crosscheck as Crosscheck
    from detbench.schema.dataset import Dataset as Dataset
    from detbench.schema.notes import Note as Note
    from detbench.schema.result import MetricResult as MetricResult
    from detbench.schema.result import Result as Result
    from detbench.schema.shapes.boxes import BoxFormat as BoxFormat

# Each is imported when it is first used, so that a command loads only what it needs.
_NAMES = {
    "api.evaluate": ("evaluate", "load"),
    "api.run": ("Run", "run"),
    "api.compare": ("compare",),
    "api.compare.comparison": ("Comparison",),
    "api.rank": ("rank",),
    "api.rank.ranking": ("Ranking",),
    "api.convert": ("Conversion", "convert", "save"),
    "api.crosscheck": ("crosscheck",),
    "report.crosscheck": ("Crosscheck",),
    "api.evaluator": ("Evaluator", "MisreadWarning"),
    "api.inspect": ("Inspection", "inspect"),
    "base.errors": ("InputError", "PluginError"),
    "schema.dataset": ("Dataset",),
    "schema.notes": ("Note",),
    "schema.result": ("MetricResult", "Result"),
    "schema.shapes.boxes": ("BoxFormat",),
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
