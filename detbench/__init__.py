"""Exact, fast mAP for object detectors: any annotation format, any protocol."""

from typing import TYPE_CHECKING

from detbench.hooks.deferred import names_on_use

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
    from detbench.api.inspect import Inspection as Inspection
    from detbench.api.inspect import inspect as inspect
    from detbench.api.misread import MisreadWarning as MisreadWarning
    from detbench.api.rank import rank as rank
    from detbench.api.rank.ranking import Ranking as Ranking
    from detbench.api.run import run as run
    from detbench.api.run.steps import Run as Run
    from detbench.base.errors import InputError as InputError
    from detbench.base.errors import PluginError as PluginError
    from detbench.report.crosscheck import Crosscheck as Crosscheck
    from detbench.schema.dataset import Dataset as Dataset
    from detbench.schema.geometries import BoxFormat as BoxFormat
    from detbench.schema.notes import Note as Note
    from detbench.schema.result import MetricResult as MetricResult
    from detbench.schema.result import Result as Result

# Each is imported when it is first used, so that a command loads only what it needs.
_NAMES = {
    "api.evaluate": ("evaluate", "load"),
    "api.run": ("run",),
    "api.run.steps": ("Run",),
    "api.compare": ("compare",),
    "api.compare.comparison": ("Comparison",),
    "api.rank": ("rank",),
    "api.rank.ranking": ("Ranking",),
    "api.convert": ("Conversion", "convert", "save"),
    "api.crosscheck": ("crosscheck",),
    "report.crosscheck": ("Crosscheck",),
    "api.evaluator": ("Evaluator",),
    "api.misread": ("MisreadWarning",),
    "api.inspect": ("Inspection", "inspect"),
    "base.errors": ("InputError", "PluginError"),
    "schema.dataset": ("Dataset",),
    "schema.notes": ("Note",),
    "schema.result": ("MetricResult", "Result"),
    "schema.geometries": ("BoxFormat",),
}

if not TYPE_CHECKING:
    __all__ = sorted(name for names in _NAMES.values() for name in names)
    __getattr__ = names_on_use(__name__, _NAMES)

    def __dir__() -> list[str]:
        return __all__
