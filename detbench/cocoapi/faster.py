"""The part of faster-coco-eval's interface that Ultralytics calls."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from detbench.api.misread import Checks
from detbench.base.errors import InputError
from detbench.cocoapi.coco import images_of
from detbench.cocoapi.cocoeval import COCOeval
from detbench.cocoapi.records import Record
from detbench.cocoapi.summary import Line, summary_lines
from detbench.schema.catalogs import Key, look_up
from detbench.schema.tags import Tags

DEFAULT_RECALL_NAMES = {1: "AR_all", 10: "AR_second", 100: "AR_third"}
LVIS_LISTS = {"absent": "neg_category_ids", "incomplete": "not_exhaustive_category_ids"}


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
        super().__init__(cocoGt, cocoDt, iouType, checks=checks)
        self.lvis_style = lvis_style and iouType != "keypoints"
        self.print_function = print_function

    def evaluate(self) -> None:
        super().evaluate()
        if not self.lvis_style:
            return
        batch = self._batch
        if batch is None or not batch.settings.by_class:
            cause = "`lvis_style` works neither with `useCats = 0` nor with overridden steps."
            raise InputError(cause, "bad-setting", setting="lvis_style")
        listed = images_of(self.cocoGt)
        images = [listed.get(image_id, {}) for image_id in batch.image_ids]
        tags = {name: _tags(images, key, batch.settings.class_ids) for name, key in LVIS_LISTS.items()}
        batch.sides = batch.sides._replace(truth=replace(batch.sides.truth, tags=tags))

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
            figures[self._name(line)] = line.mean(self._values_for, self.params)
        for frequency in "rcf" if self.lvis_style else "":
            figures[f"AP{frequency}"] = self._mean_of_frequency(lines[0], frequency)
        return figures

    def _mean_of_frequency(self, line: Line, frequency: str) -> float:
        members = [self.cocoGt.cats.get(key, {}).get("frequency") == frequency for key in self.params.catIds]
        return line.mean(lambda kind, limit: self._values_for(kind, limit)[:, :, members], self.params)

    def _name(self, line: Line) -> str:
        prefix = "AP" if line.kind == "precision" else "AR"
        if line.threshold is not None:
            return f"{prefix}_{line.threshold * 100:.0f}"
        if prefix == "AP" or line.size_range != "all" or self.params.iouType == "keypoints":
            return f"{prefix}_{line.size_range}"
        has_defaults = list(self.params.maxDets) == list(DEFAULT_RECALL_NAMES)
        return DEFAULT_RECALL_NAMES[line.limit] if has_defaults else f"AR_{line.limit}"


def _tags(images: list[Record], key: str, class_ids: Sequence[Key]) -> Tags:
    listed = [image.get(key, ()) for image in images]
    label = look_up(class_ids, [class_id for of_image in listed for class_id in of_image])
    image = np.repeat(np.arange(len(images)), list(map(len, listed)))
    return Tags(label[label >= 0], image[label >= 0])
