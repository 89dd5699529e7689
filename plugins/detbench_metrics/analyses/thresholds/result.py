"""Shows thresholds with all their digits: rounded, they would keep other detections."""

from dataclasses import replace

import numpy as np

from detbench.hooks.helpers import Figures
from detbench.plugin import MetricResult, Table


class _Unrounded(float):
    def __format__(self, spec: str) -> str:
        rounded = super().__format__(spec)
        return rounded if float(rounded) == self else np.format_float_positional(float(self), trim="0")


def _for_showing(figures: Figures) -> Figures:
    return {
        name: _Unrounded(value) if value is not None and name.endswith(".threshold") else value
        for name, value in figures.items()
    }


class ThresholdResult(MetricResult):
    def summary_table(self) -> Table:
        return MetricResult.summary_table(replace(self, summary=_for_showing(self.summary)))

    def class_table(self) -> Table:
        per_class = {name: _for_showing(figures) for name, figures in self.per_class.items()}
        return MetricResult.class_table(replace(self, per_class=per_class))

    def __repr__(self) -> str:
        return MetricResult.__repr__(replace(self, summary=_for_showing(self.summary)))
