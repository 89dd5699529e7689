"""`COCOeval`, on detbench's engine."""

from datetime import datetime
from functools import cached_property
from itertools import product
from typing import Any

import numpy as np
from pycocotools import cocoeval as pycocotools_cocoeval

from detbench.api.misread import Checks, valid_checks
from detbench.base.arrays import Floats
from detbench.base.errors import InputError, default_code
from detbench.base.processes import helpers_kept
from detbench.cocoapi.accumulation import KINDS, Accumulation, Kind, OfEntries, OfTask
from detbench.cocoapi.batch import Batch, Entries, sides_behind
from detbench.cocoapi.checking import check
from detbench.cocoapi.coco import annotations_on, source_of
from detbench.cocoapi.groups import group_of_records
from detbench.cocoapi.records import Record
from detbench.cocoapi.rules import protocol_of, task_of
from detbench.cocoapi.settings import ALL_CLASSES, Settings, copy_of, geometry_of, plain_list, put_in_order
from detbench.cocoapi.sides import Sides, read_sides
from detbench.cocoapi.sources import ResultFile, TruthFile
from detbench.cocoapi.summary import summary_lines
from detbench.schema.catalogs import Key, look_up

STEPS = ("_prepare", "computeIoU", "computeOks", "evaluateImg")


class COCOeval(pycocotools_cocoeval.COCOeval):  # type: ignore[misc]
    """Scores results against ground truth: call `evaluate`, `accumulate` and `summarize`, and read `stats`.

    For input that looks misread, `accumulate` raises InputError. With `checks="warn"` it warns and goes on.
    """

    checks: Checks = True
    _batch: Batch | None = None
    _accumulation: Accumulation | None = None

    def __init__(
        self, cocoGt: Any = None, cocoDt: Any = None, iouType: str = "segm", *, checks: Checks | None = None
    ) -> None:
        geometry = geometry_of(iouType)
        super().__init__(cocoGt, cocoDt, iouType)
        if checks is not None:
            self.checks = valid_checks(checks)
        with helpers_kept():
            for source in map(source_of, (cocoGt, cocoDt)):
                if isinstance(source, TruthFile | ResultFile):  # Only now is it known which shapes to read.
                    source.file.dataset(geometry)

    def __str__(self) -> str:
        return repr(self)

    # Each of these is built when it is first read, unless a caller has assigned it. From then on, it alone counts.

    @cached_property
    def evalImgs(self) -> Any:
        return [] if self._batch is None else self._batch.entries.ravel().tolist()

    @cached_property
    def ious(self) -> dict[tuple[Key, Key], Any]:
        return {} if self._batch is None else self._batch.overlaps()

    @cached_property
    def eval(self) -> dict[str, Any]:
        if self._accumulation is None:
            return {}
        arrays: dict[str, Floats] = {kind: self._accumulation.array(kind) for kind in KINDS}
        return {**self._about, "counts": list(arrays["precision"].shape), **arrays}

    @cached_property
    def _gts(self) -> Any:
        return self._records_by_group()[0]

    @cached_property
    def _dts(self) -> Any:
        return self._records_by_group()[1]

    def _forget(self, *names: str) -> None:
        for name in names:
            self.__dict__.pop(name, None)

    @default_code("bad-arrays")
    def evaluate(self) -> None:
        """Takes the annotations and the `params` as they are now."""
        if self.cocoGt is None or self.cocoDt is None:
            raise InputError("`cocoGt` and `cocoDt` are both needed.", "bad-setting", remedy="Set them first.")
        put_in_order(self.params)
        self._forget("evalImgs", "ious", "eval", "_gts", "_dts", "_batch", "_accumulation")
        settings = Settings.of(self.params)
        if any(getattr(getattr(self, step), "__func__", None) is not _DEFAULT_STEPS[step] for step in STEPS):
            self._evaluate_in_steps(settings)
        else:
            image_ids = list(self.params.imgIds)
            self._batch = Batch(read_sides(self.cocoGt, self.cocoDt, image_ids, settings), image_ids, settings)
        self._paramsEval = copy_of(self.params)

    def _evaluate_in_steps(self, settings: Settings) -> None:
        """Slow, but it calls the steps that a subclass has overridden."""
        self._prepare()
        params = self.params
        overlaps_of = self.computeOks if settings.geometry == "keypoints" else self.computeIoU
        self.ious = {key: overlaps_of(*key) for key in product(params.imgIds, settings.class_axis)}
        self.evalImgs = [
            self.evaluateImg(image, label, size_range, settings.limit)
            for label, size_range, image in product(settings.class_axis, params.areaRng, params.imgIds)
        ]

    def _prepare(self) -> None:
        self._gts, self._dts = self._records_by_group()
        self.evalImgs = []
        self.eval = {}

    def _records_by_group(self) -> tuple[Any, Any]:
        """pycocotools sorts the dicts into groups, in the form that its subclasses expect."""
        gathering = pycocotools_cocoeval.COCOeval()
        gathering.params = self.params
        gathering.cocoGt = _EveryAnnotation(self.cocoGt)
        gathering.cocoDt = _EveryAnnotation(self.cocoDt)
        gathering._prepare()
        for groups in () if self.params.useCats else (gathering._gts, gathering._dts):
            for image in self.params.imgIds:
                groups[image, ALL_CLASSES] = [record for label in self.params.catIds for record in groups[image, label]]
        return gathering._gts, gathering._dts

    def evaluateImg(self, imgId: Key, catId: Key, aRng: list[float], maxDet: int) -> Record | None:
        """One entry of `evalImgs`, from `_gts`, `_dts` and `ious`."""
        key = (imgId, catId)
        if not self._gts[key] and not self._dts[key]:
            return None
        group = group_of_records(key, self._gts[key], self._dts[key], self.ious[key], maxDet)
        return group.entries([aRng], maxDet, protocol_of(tuple(plain_list(self.params.iouThrs))))[0]

    @default_code("bad-arrays")
    def accumulate(self, p: Any = None) -> None:
        """`p` may choose among the images, classes and size ranges that were evaluated. By default it is `params`."""
        if not self._paramsEval:
            raise InputError("there is nothing to accumulate.", "bad-setting", remedy="Call evaluate() first.")
        params = self.params if p is None else p
        settings = Settings.of(params)._replace(limit=max(self._paramsEval.maxDets))
        image_ids = list(dict.fromkeys(plain_list(params.imgIds)))
        batch = self._batch
        sides: Sides | None
        if batch and "evalImgs" not in vars(self) and (batch.settings, batch.image_ids) == (settings, image_ids):
            sides = batch.sides
            is_intact = True
        else:
            entries = self._entries_for(settings, image_ids)
            sides, is_intact = sides_behind(entries, image_ids, settings)

        recalls = np.array(plain_list(params.recThrs), dtype=np.float64)
        self._forget("eval", "_accumulation")
        task = task_of(sides, settings) if sides and is_intact else None
        if sides:
            check(sides, settings, self.checks)
        if task:
            self._accumulation = OfTask(task, recalls, params.maxDets)
        else:
            self._accumulation = OfEntries(entries, settings, recalls, params.maxDets)
        self._about = {"params": params, "date": datetime.now().isoformat(" ", "seconds")}

    def _entries_for(self, settings: Settings, image_ids: list[Key]) -> Entries:
        """`evalImgs` is laid out as `_paramsEval` says. What is asked for but was not evaluated has no entries."""
        evaluated = Settings.of(self._paramsEval)
        if (evaluated.thresholds, evaluated.by_class) != (settings.thresholds, settings.by_class):
            cause = "`iouThrs` or `useCats` has changed since evaluate()."
            raise InputError(cause, "bad-setting", remedy="Call it again.", setting="params")
        axes: list[Any] = [evaluated.class_axis, evaluated.size_ranges, plain_list(self._paramsEval.imgIds)]
        shape = tuple(map(len, axes))
        listed = self.evalImgs.ravel() if isinstance(self.evalImgs, np.ndarray) else self.evalImgs
        if len(listed) != np.prod(shape):
            cause = f"`evalImgs` has {len(listed):,} entries, but `_paramsEval` has {shape} classes, sizes and images."
            raise InputError(cause, "bad-setting", remedy="Set both for the same images.", setting="evalImgs")
        entries = np.fromiter(listed, object, len(listed)).reshape(shape)
        wanted: list[Any] = [settings.class_axis, settings.size_ranges, image_ids]
        if wanted == axes:
            return entries
        padded = np.pad(entries, (0, 1), constant_values=None)  # type: ignore[call-overload]
        return padded[np.ix_(*map(look_up, axes, wanted))]  # type: ignore[no-any-return]

    def summarize(self) -> None:
        """Prints the usual lines, and sets `stats` to their figures."""
        if not vars(self).get("eval", self._accumulation):
            raise InputError("there is nothing to summarize.", "bad-setting", remedy="Call accumulate() first.")
        lines = summary_lines(self.params)
        self.stats = np.array([line.mean(self._values_for, self.params) for line in lines])
        for line, value in zip(lines, self.stats, strict=True):
            self._print(line.text(value, self.params))

    def _values_for(self, kind: Kind, limit_number: int) -> Floats:
        if self._accumulation is None or "eval" in vars(self):
            return np.asarray(self.eval[kind])[..., limit_number]
        return self._accumulation.values(kind, limit_number)

    def _print(self, line: str) -> None:
        print(line)


_DEFAULT_STEPS = {step: getattr(COCOeval, step) for step in STEPS}


class _EveryAnnotation:
    """Hands annotations over as they are, where a `COCO` would look them up by ids that may repeat."""

    def __init__(self, coco: Any) -> None:
        self._coco = coco
        self.annToRLE = coco.annToRLE

    def getAnnIds(self, imgIds: list[Key], catIds: list[Key] | None = None) -> list[Record]:
        records = annotations_on(self._coco, imgIds)
        return records if catIds is None else [record for record in records if record["category_id"] in catIds]

    def loadAnns(self, records: list[Record]) -> list[Record]:
        return records
