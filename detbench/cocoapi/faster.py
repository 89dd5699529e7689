"""The part of faster-coco-eval's interface that Ultralytics calls."""

from collections.abc import Callable
from typing import Any

from detbench.base.errors import InputError
from detbench.cocoapi.checking import Checks
from detbench.cocoapi.cocoeval import COCOeval
from detbench.cocoapi.summary import Line, summary_lines

DEFAULT_RECALL_NAMES = {1: "AR_all", 10: "AR_second", 100: "AR_third"}


class COCOeval_faster(COCOeval):
    """A `COCOeval` that also has `stats_as_dict`, and prints only through `print_function`."""

    def __init__(
        self,
        cocoGt: Any = None,
        cocoDt: Any = None,
        iouType: str = "segm",
        *,
        lvis_style: bool = False,
        print_function: Callable[[str], object] | None = None,
        checks: Checks | None = None,
    ) -> None:
        if lvis_style:
            remedy = 'Use `detbench.evaluate(..., "lvis")`, or `install(faster_coco_eval=False)`.'
            raise InputError("`lvis_style` is not supported.", "bad-setting", remedy=remedy, setting="lvis_style")
        super().__init__(cocoGt, cocoDt, iouType, checks=checks)
        self.print_function = print_function

    def _print(self, line: str) -> None:
        if self.print_function:
            self.print_function(line)

    @property
    def stats_as_dict(self) -> dict[str, float]:
        """After `summarize`: its figures by name, and AR at IoU 0.5 and 0.75."""
        lines = summary_lines(self.params)
        figures = {self._name(line): float(value) for line, value in zip(lines, self.stats, strict=True)}
        for threshold in (0.5, 0.75):
            line = Line("recall", lines[-1].limit, threshold)
            figures[self._name(line)] = line.mean(self._values_at, self.params)
        return figures

    def _name(self, line: Line) -> str:
        prefix = "AP" if line.kind == "precision" else "AR"
        if line.threshold is not None:
            return f"{prefix}_{line.threshold * 100:.0f}"
        if prefix == "AP" or line.size_range != "all" or self.params.iouType == "keypoints":
            return f"{prefix}_{line.size_range}"
        has_defaults = list(self.params.maxDets) == list(DEFAULT_RECALL_NAMES)
        return DEFAULT_RECALL_NAMES[line.limit] if has_defaults else f"AR_{line.limit}"
