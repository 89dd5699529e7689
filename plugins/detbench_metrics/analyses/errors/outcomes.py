"""The TPs, FPs and FNs by TIDE's rules, for the match table."""

from dataclasses import replace

import numpy as np

from detbench import engine
from detbench.hooks.mistakes import ignored_unless_tp
from detbench.plugin import Pair
from detbench_metrics.analyses.errors import ErrorOptions


def outcomes(matching: engine.Matching, pair: Pair, options: ErrorOptions) -> engine.Outcomes:
    is_top = engine.top_of_each(pair.detections.image, pair.scores, options.max_detections)
    task = matching.task.take(detections=np.flatnonzero(is_top))
    task = task._replace(protocol=replace(task.protocol, equal_overlaps="first"))
    judged = engine.compute_matching(*task).outcomes()
    return judged._replace(fp=~judged.tp & ~ignored_unless_tp(task), background_iou=options.background_iou)
