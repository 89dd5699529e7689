"""Shows counts as whole numbers, and thresholds with all their digits: rounded, they would keep other detections."""

from dataclasses import replace

import numpy as np

from detbench.hooks.helpers import Figures
from detbench.plugin import MetricResult, Table

RATES = ("precision", "recall", "F1")
COUNTS = ("TP", "FP", "FN")


class _Unrounded(float):
    def __format__(self, spec: str) -> str:
        rounded = super().__format__(spec)
        return rounded if float(rounded) == self else np.format_float_positional(float(self), trim="0")


def _figure_for_showing(name: str, value: float | None) -> float | None:
    kind = name.rpartition(".")[2]
    if value is None:
        return None
    return _Unrounded(value) if kind == "threshold" else int(value) if kind in COUNTS else value


def _for_showing(figures: Figures) -> Figures:
    return {name: _figure_for_showing(name, value) for name, value in figures.items()}


class ThresholdResult(MetricResult):
    def summary_table(self) -> Table:
        return MetricResult.summary_table(replace(self, summary=_for_showing(self.summary)))

    def class_table(self) -> Table:
        per_class = {name: _for_showing(figures) for name, figures in self.per_class.items()}
        table = MetricResult.class_table(replace(self, per_class=per_class))
        if self.shown is None:  # A data frame's columns are the figures' own names.
            return table
        # Beside `best.threshold`, a bare `precision` would be taken for the precision at that threshold.
        columns = [f"{name}@{self.settings['score']:g}" if name in RATES else name for name in table.columns]
        return replace(table, columns=columns)

    def __repr__(self) -> str:
        return MetricResult.__repr__(replace(self, summary=_for_showing(self.summary)))
