"""Runs the real pycocotools, for cross-checks only."""

import io
from collections import Counter
from collections.abc import Iterator
from contextlib import redirect_stdout
from importlib.metadata import version
from typing import Any, cast

import numpy as np

from detbench.hooks.helpers import counted
from detbench.hooks.shapes import KeypointOverlap
from detbench.plugin import Fault, Pair, ReferenceResult
from detbench_metrics.protocols.coco.original import COCO, COCOeval
from detbench_metrics.protocols.coco.reference_inputs import Inputs, reference_inputs
from detbench_metrics.protocols.coco.reference_shapes import NEEDS
from detbench_metrics.shared.coco_options import CocoOptions, Figure, KeypointOptions

PRINTED_LIMIT = 100  # Its summary looks for the headline AP under this maxDets, whatever they are set to.


def compute_reference(pair: Pair, options: CocoOptions) -> ReferenceResult:
    options = options.for_geometry(pair.geometry)
    inputs = reference_inputs(pair, options)
    id_faults = list(_id_faults(inputs))
    limit_faults = list(_limit_faults(options))
    class_faults = list(_class_faults(options))
    faults = [*id_faults, *limit_faults, *class_faults]
    if not inputs.results:
        message = "it raises IndexError on an empty list of results."
        faults.append(Fault("empty-results", message, "giving it an empty result set directly"))

    unaided_differs = bool(faults)
    faults += _reproduced_faults(inputs)

    with redirect_stdout(io.StringIO()):
        as_is = _evaluate(inputs, options, pair)
        unaided = _summary(as_is, options) if inputs.results and _can_summarize(options) else None
        aided = as_is
        if id_faults or class_faults:
            corrected = _renumbered(inputs) if id_faults else inputs
            aided = _evaluate(corrected, options, pair, _OksAcrossClasses if class_faults else COCOeval)
        summary = _from_arrays(aided, options) if limit_faults else _summary(aided, options)

    position_of = {key: position for position, key in enumerate(aided.params.catIds)}
    per_class = {
        name: _from_arrays(aided, options, position_of[key])
        for name, key in zip(pair.class_names, inputs.class_ids, strict=True)
        if not options.class_agnostic
    }
    return ReferenceResult(
        summary, per_class, version("pycocotools"), inputs.description, faults, unaided if unaided_differs else None
    )


def _id_faults(inputs: Inputs) -> Iterator[Fault]:
    uses = Counter(annotation["id"] for annotation in inputs.truth["annotations"])
    workaround = "numbering the annotations from 1"
    if 0 in uses:
        yield Fault("annotation-id-zero", "it takes a match with annotation id 0 for no match.", workaround)
    if repeated := sum(count > 1 for count in uses.values()):
        message = f"where annotations share an id ({counted(repeated, 'id')} here), the last stands in for them all."
        yield Fault("duplicate-annotation-ids", message, workaround)


def _class_faults(options: CocoOptions) -> Iterator[Fault]:
    if isinstance(options, KeypointOptions) and options.class_agnostic:
        message = "with useCats off, it looks for keypoints in a class -1, finds none, and matches nothing."
        yield Fault(
            "keypoints-without-classes", message, "gathering each image's classes under -1, as it does for boxes"
        )


class _OksAcrossClasses(COCOeval):  # type: ignore[misc]
    def computeOks(self, image: object, merged: int) -> Any:
        for by_group in (self._gts, self._dts):
            by_group[image, merged] = [record for key in self.params.catIds for record in by_group[image, key]]
        return super().computeOks(image, merged)


def _reproduced_faults(inputs: Inputs) -> Iterator[Fault]:
    boxes = [result["bbox"] for result in inputs.results if "bbox" in result]
    if count := sum(width * height < 0 for _, _, width, height in boxes):
        yield Fault("negative-area", f"a detection with one negative side ({count:,} here) is never a false positive.")
    if count := sum(bool(annotation.get("ignore")) for annotation in inputs.truth["annotations"]):
        yield Fault("ignore-flag", f"it overwrites `ignore` (set on {counted(count, 'annotation')}) with `iscrowd`.")


def _can_summarize(options: CocoOptions) -> bool:
    return isinstance(options, KeypointOptions) or len(options.limits) >= 3


def _limit_faults(options: CocoOptions) -> Iterator[Fault]:
    if isinstance(options, KeypointOptions):
        if options.limits[-1:] == options.standard_limits:
            return
        message = f"its summary of keypoints reads every figure at maxDets {options.standard_limits[0]} (else -1)."
    elif not _can_summarize(options):
        message = "its summary raises IndexError with fewer than three maxDets."
    elif len(options.limits) > 3 or options.limits[-1] != PRINTED_LIMIT:
        message = f"its summary reads AP at maxDets {PRINTED_LIMIT} (else -1), and the rest at the third maxDets."
    else:
        return
    yield Fault("caps", message, "averaging its precision and recall arrays at the largest maxDets")


def _renumbered(inputs: Inputs) -> Inputs:
    annotations = [annotation | {"id": number} for number, annotation in enumerate(inputs.truth["annotations"], 1)]
    return inputs._replace(truth=inputs.truth | {"annotations": annotations})


def _indexed(dataset: dict[str, Any]) -> Any:
    coco = COCO()
    coco.dataset = dataset
    coco.createIndex()
    return coco


def _loaded_results(truth: Any, inputs: Inputs) -> Any:
    if not inputs.results:
        return _indexed(inputs.truth | {"annotations": []})
    results = truth.loadRes(list(map(dict, inputs.results)))  # It adds keys that would mislead a second call.
    if inputs.result_areas is not None:
        for result, area in zip(results.dataset["annotations"], inputs.result_areas.tolist(), strict=True):
            result["area"] = area
    return results


def _evaluate(inputs: Inputs, options: CocoOptions, pair: Pair, evaluator: Any = COCOeval) -> Any:
    truth = _indexed(inputs.truth)
    evaluation = evaluator(truth, _loaded_results(truth, inputs), NEEDS[pair.geometry].iou_type)
    params = evaluation.params
    # Its defaults stand wherever the options are at theirs, so that those are checked too.
    if options.iou is not None:
        params.iouThrs = np.array(options.thresholds)
    if pair.geometry == "keypoints" and pair.options.sigmas is not None and pair.default_overlap:
        params.kpt_oks_sigmas = np.array(cast(KeypointOverlap, pair.default_overlap()).sigmas)
    if pair.normalized or options.size_bands is not None:
        size_ranges = options.size_ranges(pair.normalized)
        params.areaRngLbl = list(size_ranges)
        params.areaRng = list(map(list, size_ranges.values()))
    params.maxDets = list(options.limits)
    params.useCats = int(not options.class_agnostic)
    evaluation.evaluate()
    evaluation.accumulate()
    return evaluation


def _summary(evaluation: Any, options: CocoOptions) -> dict[str, float | None]:
    """The figures that it prints, and from its arrays any that it does not."""
    evaluation.summarize()
    recall_names = [f"AR{limit}" for limit in options.limits[:3]]
    names = ["AP", "AP50", "AP75", "APs", "APm", "APl", *recall_names, "ARs", "ARm", "ARl"]
    if isinstance(options, KeypointOptions):
        names = ["AP", "AP50", "AP75", "APm", "APl", "AR", "AR50", "AR75", "ARm", "ARl"]
    printed = dict(zip(names, evaluation.stats.tolist(), strict=True))
    figures = _from_arrays(evaluation, options)
    # It prints -1 for an undefined figure, but also for one that it fails to find.
    return {
        name: None if value is None and printed.get(name, -1) == -1 else printed.get(name, value)
        for name, value in figures.items()
    }


def _from_arrays(evaluation: Any, options: CocoOptions, label: int | None = None) -> dict[str, float | None]:
    return {name: _mean(evaluation, figure, label) for name, figure in options.figures().items()}


def _mean(evaluation: Any, figure: Figure, label: int | None) -> float | None:
    params = evaluation.params
    if figure.size_range not in params.areaRngLbl:
        return None
    size_range = params.areaRngLbl.index(figure.size_range)
    # (thresholds, recalls, classes) or (thresholds, classes)
    values = evaluation.eval[figure.of][..., size_range, params.maxDets.index(figure.limit)]
    if figure.threshold is not None:
        values = values[params.iouThrs == figure.threshold]
    if label is not None:
        values = values[..., label]
    defined = values[values > -1]
    return float(np.mean(defined)) if len(defined) else None
