"""AP as it is, and as it would be with one type of error fixed."""

from collections.abc import Callable
from functools import partial

import numpy as np

from detbench import engine
from detbench.hooks.helpers import Flags, Floats, Ints
from detbench_metrics.analyses.errors.diagnosis import Diagnosis, Kind
from detbench_metrics.shared.ranked import RankedScores

RECALLS = np.arange(101) / 100  # TIDE's grid, which differs from COCO's in the last bit.
EXCUSED, PROMOTED = len(Kind), len(Kind) + 1  # A promoted detection is coded PROMOTED plus its kind.


def class_aps(task: engine.Task, diagnosis: Diagnosis) -> dict[str, Floats]:
    """Each class's AP: the `baseline`, and with each fix. The rows must be in image order, which breaks ties."""
    objects = np.bincount(task.objects.label[~task.objects.ignored], minlength=task.class_count)
    ranking = _Ranking(task, diagnosis)
    hits, false = ranking.positions(Kind.Hit), np.flatnonzero(ranking.code < Kind.Hit)
    hit_label, false_count = ranking.scores.label[hits], ranking.by_class(false)
    # After any fix, TIDE ranks a hit below every error with the same score.
    behind_ties = ranking.scores.end_of(hit_label, ranking.scores.score[hits])
    ahead = ranking.ahead(false, behind_ties, hit_label)

    def with_fix(kind: Kind) -> Floats:
        fixed, promoted = ranking.positions(kind), ranking.positions(PROMOTED + kind)
        promoted_label, slot = ranking.scores.label[promoted], np.searchsorted(behind_ties, promoted, side="right")
        at, label = np.insert(behind_ties, slot, promoted), np.insert(hit_label, slot, promoted_label)
        still_ahead = np.insert(ahead, slot, ranking.ahead(false, promoted, promoted_label))
        still_ahead -= ranking.ahead(fixed, at, label)
        return _ap(label, still_ahead, false_count - ranking.by_class(fixed), objects)

    missed = np.bincount(diagnosis.missed_label, minlength=task.class_count)
    ways: dict[str, Callable[[], Floats]] = {
        "baseline": lambda: _ap(hit_label, ranking.ahead(false, hits, hit_label), false_count, objects),
        **{kind.name: partial(with_fix, kind) for kind in (Kind.Cls, Kind.Loc, Kind.Both, Kind.Dupe, Kind.Bkg)},
        "Miss": partial(_ap, hit_label, ahead, false_count, objects - missed),
        "FalsePos": partial(_ap, hit_label, np.zeros_like(ahead), false_count, objects),
        "FalseNeg": partial(_ap, hit_label, ahead, false_count, ranking.by_class(hits)),
    }
    return dict(zip(ways, engine.map_in_threads(lambda way: way(), ways.values()), strict=True))


class _Ranking:
    """The detections by class and falling score. A promoted one stands there twice: as it is, and as fixed."""

    def __init__(self, task: engine.Task, diagnosis: Diagnosis) -> None:
        detections, promoted = task.detections, diagnosis.promoted
        code = diagnosis.kind.copy()
        code[diagnosis.excused] = EXCUSED
        code = np.insert(code, promoted, PROMOTED + diagnosis.kind[promoted])
        label = np.insert(detections.label, promoted, diagnosis.promoted_label)
        score = np.insert(detections.score, promoted, detections.score[promoted])
        order = engine.rank_order(label, score)
        self.code = code[order]
        self.scores = RankedScores(label[order], score[order], task.class_count)

    def positions(self, code: int) -> Ints:
        chosen: Flags = self.code == int(code)
        return np.flatnonzero(chosen)

    def by_class(self, positions: Ints) -> Ints:
        return np.diff(np.searchsorted(positions, self.scores.class_start))

    def ahead(self, positions: Ints, at: Ints, label: Ints) -> Ints:
        """For each place `at` in the class `label`, how many of the positions come before it in that class."""
        before_class: Ints = np.searchsorted(positions, self.scores.class_start)
        return np.searchsorted(positions, at) - before_class[label]


def _ap(hit_label: Ints, false_ahead: Ints, false_count: Ints, objects: Ints) -> Floats:
    """(classes,). As in TIDE, a class without objects scores 0 if it has false positives, and else is undefined."""
    hits = np.ones((1, 1, len(hit_label)), dtype=np.bool_)
    takers = engine.Takers(hit_label, np.zeros_like(hit_label), in_band=hits[0], hit=hits, excused=~hits)
    so_far = false_ahead + engine.places_in_runs(hit_label) + 1
    ap: Floats = engine.build_curves(takers, so_far[None], objects[None]).precision_at(RECALLS)[0, 0].mean(axis=-1)
    ap[(objects == 0) & (false_count > 0)] = 0
    return ap
