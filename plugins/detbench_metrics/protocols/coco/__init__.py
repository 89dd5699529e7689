"""The COCO protocol."""

from detbench.hooks.helpers import deferred
from detbench.plugin import Metric, Reference, Stages, hookimpl
from detbench_metrics.shared.coco_options import CocoOptions


@hookimpl
def provide_metrics() -> list[Metric]:
    stages = Stages(
        task=deferred(f"{__name__}.metric:task"),
        summarize=deferred("detbench_metrics.shared.coco:summarize"),
        class_figures=deferred("detbench_metrics.shared.coco:class_figures"),
        notes=deferred(f"{__name__}.metric:notes"),
    )
    return [
        Metric(
            name="coco",
            summary="COCO AP and AR, equal to pycocotools' to the last bit.",
            options=CocoOptions,
            compute=stages.compute,
            stages=stages,
            can_ignore=True,
            check=deferred("detbench_metrics.shared.coco_checks:check_areas"),
            reference=Reference(
                name="pycocotools",
                compute=deferred(f"{__name__}.reference:compute_reference"),
                geometries=("box", "mask", "keypoints"),
            ),
        )
    ]
