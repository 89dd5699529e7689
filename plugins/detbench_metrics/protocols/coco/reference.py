"""Runs the real pycocotools, for cross-checks only."""

import io
from collections import Counter
from collections.abc import Iterator
from contextlib import redirect_stdout
from importlib.metadata import version
from typing import Any

import numpy as np
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

from detbench.hooks.helpers import counted
from detbench.plugin import Fault, Pair, ReferenceResult
from detbench_metrics.protocols.coco.options import STANDARD_BANDS, CocoOptions, Figure
from detbench_metrics.protocols.coco.reference_inputs import Inputs, reference_inputs

PRINTED_CAP = 100  # Its summary looks for the headline AP under this cap, whatever the caps are.


def compute_reference(pair: Pair, options: CocoOptions) -> ReferenceResult:
    inputs = reference_inputs(pair, options)
    id_faults = list(_id_faults(inputs))
    cap_faults = list(_cap_faults(options))
    faults = [*id_faults, *cap_faults]
    if not inputs.results:
        faults.append(
            Fault(
                "empty-results",
                "it raises IndexError on an empty list of results.",
                "giving it an empty result set directly",
            )
        )

    unaided_differs = bool(faults)
    faults += _reproduced_faults(inputs)

    with redirect_stdout(io.StringIO()):
        as_is = _evaluate(inputs, options, pair.normalized)
        unaided = _summary(as_is, options) if inputs.results and len(options.caps) >= 3 else None
        aided = _evaluate(_renumbered(inputs), options, pair.normalized) if id_faults else as_is
        summary = _from_arrays(aided, options) if cap_faults else _summary(aided, options)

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


def _reproduced_faults(inputs: Inputs) -> Iterator[Fault]:
    if count := sum(result["bbox"][2] * result["bbox"][3] < 0 for result in inputs.results):
        yield Fault("negative-area", f"a detection with one negative side ({count:,} here) is never a false positive.")
    if count := sum(bool(annotation.get("ignore")) for annotation in inputs.truth["annotations"]):
        yield Fault("ignore-flag", f"it overwrites `ignore` (set on {counted(count, 'annotation')}) with `iscrowd`.")


def _cap_faults(options: CocoOptions) -> Iterator[Fault]:
    if len(options.caps) < 3:
        message = "its summary raises IndexError with fewer than three caps."
    elif len(options.caps) > 3 or options.caps[-1] != PRINTED_CAP:
        message = f"its summary reads AP at a cap of {PRINTED_CAP} (else -1), and the rest at the third cap."
    else:
        return
    yield Fault("caps", message, "averaging its precision and recall arrays at the largest cap")


def _renumbered(inputs: Inputs) -> Inputs:
    annotations = [own | {"id": number} for number, own in enumerate(inputs.truth["annotations"], 1)]
    return inputs._replace(truth=inputs.truth | {"annotations": annotations})


def _indexed(dataset: dict[str, Any]) -> Any:
    coco = COCO()
    coco.dataset = dataset
    coco.createIndex()
    return coco


def _evaluate(inputs: Inputs, options: CocoOptions, normalized: bool) -> Any:
    truth = _indexed(inputs.truth)
    found = truth.loadRes(inputs.results) if inputs.results else _indexed(inputs.truth | {"annotations": []})
    evaluation = COCOeval(truth, found, "bbox")
    params = evaluation.params
    # Its own defaults stand wherever ours are in force, so that those are checked too.
    if options.iou is not None:
        params.iouThrs = np.array(options.thresholds)
    if normalized or list(options.size_bands.items()) != list(STANDARD_BANDS.items()):
        bands = options.bands(normalized)
        params.areaRngLbl, params.areaRng = list(bands), list(map(list, bands.values()))
    params.maxDets = list(options.caps)
    params.useCats = int(not options.class_agnostic)
    evaluation.evaluate()
    evaluation.accumulate()
    return evaluation


def _summary(evaluation: Any, options: CocoOptions) -> dict[str, float | None]:
    """The twelve figures that it prints, and from its arrays any that it does not."""
    evaluation.summarize()
    names = [
        "AP",
        "AP50",
        "AP75",
        "APs",
        "APm",
        "APl",
        *(f"AR{cap}" for cap in options.caps[:3]),
        "ARs",
        "ARm",
        "ARl",
    ]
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
    if figure.band not in params.areaRngLbl:
        return None
    # (thresholds, recalls, classes) or (thresholds, classes)
    values = evaluation.eval[figure.of][..., params.areaRngLbl.index(figure.band), params.maxDets.index(figure.cap)]
    if figure.threshold is not None:
        values = values[params.iouThrs == figure.threshold]
    if label is not None:
        values = values[..., label]
    defined = values[values > -1]
    return float(np.mean(defined)) if len(defined) else None
