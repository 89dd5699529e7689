"""The DOTA devkit's protocol: VOC 2007's, on quadrilaterals (task 1) or upright boxes (task 2)."""

from dataclasses import replace
from typing import Annotated

from detbench.plugin import Metric, about, hookimpl
from detbench_metrics.shared.voc_options import VocOptions, voc_metric


class DotaOptions(VocOptions):
    strict_iou: Annotated[bool, about("An IoU exactly at the threshold fails, as in the devkit.")] = True


@hookimpl
def provide_metrics() -> list[Metric]:
    metric = voc_metric("dota", "DOTA mAP: 11-point, on rotated boxes.", "DOTA", "11-point")
    return [replace(metric, options=DotaOptions, geometries=("rotated", "box"), default_geometry="rotated")]
