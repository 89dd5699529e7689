"""The COCO protocol for boxes."""

from detbench.plugin import Metric, Pair, Reference, ReferenceResult, hookimpl
from detbench_metrics.protocols.coco.input_checks import check_areas
from detbench_metrics.protocols.coco.metric import STAGES
from detbench_metrics.protocols.coco.options import CocoOptions


@hookimpl
def provide_metrics() -> list[Metric]:
    return [
        Metric(
            name="coco",
            summary="COCO AP and AR, equal to pycocotools' to the last bit.",
            options=CocoOptions,
            compute=STAGES.compute,
            stages=STAGES,
            check=check_areas,
            reference=Reference(name="pycocotools", compute=_reference),
        )
    ]


def _reference(pair: Pair, options: CocoOptions) -> ReferenceResult:
    from detbench_metrics.protocols.coco.reference import compute_reference  # Only now is pycocotools needed.

    return compute_reference(pair, options)
