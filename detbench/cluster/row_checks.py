"""Checks every row, a share at a time, and adds up the notes that one machine would give."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from detbench.base.arrays import Flags
from detbench.check.misread.crowds import crowd_notes
from detbench.check.missed_images import missed_image_notes, missed_images
from detbench.check.roles import check_sizes, degenerate_notes, doubtful_size_notes
from detbench.cluster.parts import RowColumns, stacked
from detbench.cluster.shuffle import SharePlan, in_one_share, sides_of
from detbench.measure.metrics import score_notes
from detbench.schema.filters import Filter
from detbench.schema.notes import Note, added_up
from detbench.schema.pair import Pair


@dataclass(frozen=True, eq=False)
class CheckedShare:
    truth_notes: list[Note]
    detection_notes: list[Note]
    missed_images: Flags
    detection_count: int
    lowest_score: float
    highest_score: float
    object_examples: RowColumns
    """A crowd and an ordinary object of each class, where there is one. They show which classes have only crowds."""


def check_share(plan: SharePlan, *rows: Any) -> tuple[Pair, CheckedShare]:
    truth, detections = sides_of(plan, *rows)
    with in_one_share():
        check_sizes(truth)
        pair = plan.pair.apply(truth, detections)
    _, example_rows = np.unique(2 * truth.label + truth.flags("crowd"), return_index=True)
    return pair, CheckedShare(
        [*truth.notes, *doubtful_size_notes(truth, detections)],
        [*detections.notes, *degenerate_notes(detections)],
        missed_images(pair),
        len(pair.detections),
        pair.scores.min(initial=np.inf),
        pair.scores.max(initial=-np.inf),
        pair.truth.take(example_rows).columns(),
    )


def notes_of(pair: Pair, shares: list[CheckedShare], rules: Filter) -> list[Note]:
    """`pair` has no rows, and its notes are those on the catalogs."""
    object_examples = pair.truth.with_columns(stacked([share.object_examples for share in shares]), None)
    missed = np.concatenate([share.missed_images for share in shares])
    detection_count = sum(share.detection_count for share in shares)
    lowest = min(share.lowest_score for share in shares)
    highest = max(share.highest_score for share in shares)
    return [
        *pair.truth.notes,
        *added_up(note for share in shares for note in share.truth_notes),
        *crowd_notes(object_examples),
        *pair.detections.notes,
        *added_up(note for share in shares for note in share.detection_notes),
        *missed_image_notes(pair.truth, missed, detection_count),
        *(score_notes(detection_count, lowest, highest, rules.min_score) if detection_count else ()),
    ]
