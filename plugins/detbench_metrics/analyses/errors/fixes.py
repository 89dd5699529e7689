"""AP as it is, and as it would be with one type of error fixed."""

from collections.abc import Callable
from functools import partial

import numpy as np

from detbench import engine
from detbench.hooks.helpers import Floats, Ints, map_in_threads, places_in_runs
from detbench.hooks.mistakes import Diagnosis, Kind
from detbench_metrics.shared.ranked import RankedScores

RECALLS = np.arange(101) / 100  # TIDE's grid, which differs from COCO's in the last bit.
IGNORED = len(Kind)
PROMOTED = IGNORED + 1  # A promoted detection is coded PROMOTED plus its kind.


def class_aps(task: engine.Task, objects: Ints, diagnosis: Diagnosis) -> dict[str, Floats]:
    """Each class's AP: the `baseline`, and with each fix. The rows must be in image order, which breaks ties."""
    ranking = _Ranking(task, diagnosis)
    tp = ranking.positions(Kind.TP)
    fp = np.flatnonzero(ranking.code < Kind.TP)
    tp_label = ranking.scores.label[tp]
    fp_count = ranking.by_class(fp)
    # After any fix, TIDE ranks a TP below every error with the same score.
    below_ties = ranking.scores.end_of(tp_label, ranking.scores.score[tp])
    fp_above = ranking.above(fp, below_ties, tp_label)

    def with_fix(kind: Kind) -> Floats:
        fixed = ranking.positions(kind)
        promoted = ranking.positions(PROMOTED + kind)
        promoted_label = ranking.scores.label[promoted]
        slot = np.searchsorted(below_ties, promoted, side="right")
        label = np.insert(tp_label, slot, promoted_label)
        still_above = np.insert(fp_above, slot, ranking.above(fp, promoted, promoted_label))
        still_above -= ranking.above(fixed, np.insert(below_ties, slot, promoted), label)
        return _ap(label, still_above, fp_count - ranking.by_class(fixed), objects)

    missed = np.bincount(diagnosis.missed_label, minlength=task.class_count)
    ap_jobs: dict[str, Callable[[], Floats]] = {
        "baseline": lambda: _ap(tp_label, ranking.above(fp, tp, tp_label), fp_count, objects),
        **{kind.name: partial(with_fix, kind) for kind in (Kind.Cls, Kind.Loc, Kind.Both, Kind.Dupe, Kind.Bkg)},
        "Miss": partial(_ap, tp_label, fp_above, fp_count, objects - missed),
        "FalsePos": partial(_ap, tp_label, np.zeros_like(fp_above), fp_count, objects),
        "FalseNeg": partial(_ap, tp_label, fp_above, fp_count, ranking.by_class(tp)),
    }
    return dict(zip(ap_jobs, map_in_threads(lambda job: job(), ap_jobs.values()), strict=True))


class _Ranking:
    """The detections by class and falling score. A promoted one stands there twice: as it is, and as fixed."""

    def __init__(self, task: engine.Task, diagnosis: Diagnosis) -> None:
        detections = task.detections
        promoted = diagnosis.promoted
        code = diagnosis.kind.copy()
        code[diagnosis.ignored] = IGNORED
        code = np.insert(code, promoted, PROMOTED + diagnosis.kind[promoted])
        label = np.insert(detections.label, promoted, diagnosis.promoted_label)
        score = np.insert(detections.score, promoted, detections.score[promoted])
        order = engine.rank_order(label, score)
        self.code = code[order]
        self.scores = RankedScores(label[order], score[order], task.class_count)

    def positions(self, code: int) -> Ints:
        return np.flatnonzero(self.code == int(code))

    def by_class(self, positions: Ints) -> Ints:
        return np.diff(np.searchsorted(positions, self.scores.class_start))

    def above(self, positions: Ints, position: Ints, label: Ints) -> Ints:
        """For each `position` in the class `label`, how many of the `positions` come before it in that class."""
        before_class: Ints = np.searchsorted(positions, self.scores.class_start)
        return np.searchsorted(positions, position) - before_class[label]


def _ap(tp_label: Ints, fp_above: Ints, fp_count: Ints, objects: Ints) -> Floats:
    """(classes,). As in TIDE, a class without objects scores 0 if it has false positives, and else is undefined."""
    rank = fp_above + places_in_runs(tp_label) + 1
    ap: Floats = engine.curves_of_ranks(tp_label, rank, objects).precision_at(RECALLS)[0, 0].mean(axis=-1)
    ap[(objects == 0) & (fp_count > 0)] = 0
    return ap
