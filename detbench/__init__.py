"""Exact, fast mAP for object detectors: any annotation format, any protocol."""

from detbench.api import compare, crosscheck, evaluate, load
from detbench.comparing.comparison import Comparison
from detbench.converting import save
from detbench.crosschecking import Crosscheck
from detbench.errors import InputError, PluginError
from detbench.evaluator import Evaluator
from detbench.schema.boxes import BoxFormat
from detbench.schema.dataset import Dataset
from detbench.schema.result import MetricResult, Note, Result

__all__ = [
    "BoxFormat",
    "Comparison",
    "Crosscheck",
    "Dataset",
    "Evaluator",
    "InputError",
    "MetricResult",
    "Note",
    "PluginError",
    "Result",
    "compare",
    "crosscheck",
    "evaluate",
    "load",
    "save",
]
