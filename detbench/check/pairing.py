"""Makes one aligned and checked pair of two datasets."""

from dataclasses import replace

from detbench.align.join import Join, plan_join
from detbench.base.errors import InputError, default_code
from detbench.check.misread import check_reading
from detbench.check.misread.crowds import crowd_notes
from detbench.check.misread.splits import POOR_FIT, check_split
from detbench.check.missed_images import missed_image_notes, missed_images
from detbench.check.roles import check_roles, check_sizes, degenerate_notes, doubtful_size_notes
from detbench.hooks.registry import Registry
from detbench.schema.dataset import Dataset
from detbench.schema.notes import Note
from detbench.schema.pair import Pair
from detbench.schema.plan import Plan


def align(
    truth: Dataset,
    detections: Dataset,
    checks: bool = True,
    require_common_class: bool = True,
    misread: bool = False,
    registry: Registry | None = None,
) -> tuple[Pair, list[Note]]:
    """Input that is known to be `misread` is taken as it is, objects that are inside out too.

    The `registry` reads the ground truth's other splits. The default has only the installed plugins.
    """
    truth = replace(truth, origin=replace(truth.origin, role="ground_truth"))
    detections = replace(detections, origin=replace(detections.origin, role="detections"))
    sides = Plan.of(truth), Plan.of(detections)
    check_roles(*sides)
    checks = checks and not misread
    try:
        join = plan_join(*sides)
        pair = checked_pair(join, truth, detections, checks, misread)
        if require_common_class:
            join.require_common_class()
    except InputError:
        if checks:  # Detections of another split fail in many ways, and the advice for each would mislead.
            check_split(truth, detections, registry)
        raise
    if pair.fit is not None and pair.fit < POOR_FIT:
        check_split(truth, detections, registry)
    missed_notes = missed_image_notes(pair.truth, missed_images(pair), len(pair.detections))
    return pair, [*pair.truth.notes, *pair.detections.notes, *missed_notes]


@default_code("mismatch")
def checked_pair(join: Join, truth: Dataset, detections: Dataset, checks: bool, misread: bool = False) -> Pair:
    """Applies a join to the rows for which it was planned, or to those on some of the images."""
    truth = join.truth.apply(truth)
    detections = join.detections.apply(detections)
    fit = check_reading(truth, detections, join) if checks else None
    if not misread:
        check_sizes(truth)
        detections = detections.noted(*degenerate_notes(detections))
    truth = truth.noted(*doubtful_size_notes(truth, detections), *crowd_notes(truth))
    return join.pair.apply(truth, detections, fit)
