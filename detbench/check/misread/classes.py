"""Finds class numbers that are shifted, and names in the wrong order.

`position` is, for each class of the detections, the class of the ground truth that it was joined to, or -1.
"""

from collections import Counter
from collections.abc import Iterator
from functools import cached_property

import numpy as np

from detbench.base.arrays import Flags, Ints
from detbench.base.wording import quoted
from detbench.check.misread.sample import MATCH_IOU, Sample
from detbench.check.misread.verdict import Advice, Settings, far_better, misread, only, too_rare
from detbench.schema.catalogs import plain_key
from detbench.schema.dataset import Dataset
from detbench.schema.origin import FROM_TRUTH

MOSTLY = 0.85
CONFIDENT_SCORE = 0.6
Confusions = dict[tuple[int, int], int]
"""Counts by predicted class and true class."""


class AnyClassMatches:
    """The sampled detections that lie on an object of any class, and the classes of both."""

    def __init__(self, sample: Sample, position: Ints, min_iou: float = MATCH_IOU) -> None:
        self.sample = sample
        self.position = position
        matched = sample.best_iou >= min_iou
        self.predicted = sample.detections.label[matched]  # (matches,)
        self.scores = np.asarray(sample.detections.score)[matched]
        self._pairs = np.flatnonzero(sample.iou >= min_iou)  # positions among the sample's pairs
        self._match_of_pair = (np.cumsum(matched) - 1)[sample.detection_row[self._pairs]]
        self._true_of_pair = sample.truth.label[sample.object_row[self._pairs]]
        self.has_right_class = self.right_under(position)

    @property
    def confident(self) -> bool:
        """A new class head on trained boxes is consistently wrong too, but never confident."""
        return len(self.scores) > 0 and bool((self.scores >= CONFIDENT_SCORE).mean() >= 0.1)

    def right_under(self, position: Ints) -> Flags:
        """(matches,): whether each lies on an object of the class that `position` joins it to."""
        right = position[self.predicted[self._match_of_pair]] == self._true_of_pair
        return np.bincount(self._match_of_pair[right], minlength=len(self.predicted)) > 0

    @cached_property
    def object_row(self) -> Ints:
        """(matches,): of the closest object."""
        closest = self.sample.is_closest[self._pairs]
        rows = np.empty(len(self.predicted), dtype=np.int64)
        rows[self._match_of_pair[closest]] = self.sample.object_row[self._pairs[closest]]
        return rows

    def true_classes(self) -> Ints:
        """(matches,): the class of the object under each: the predicted one if it lies on such, or the closest's."""
        return np.where(self.has_right_class, self.position[self.predicted], self.sample.truth.label[self.object_row])


def check_classes(matches: AnyClassMatches) -> None:
    if (~matches.has_right_class).sum() >= 2:
        check_numbering(matches)
        _check_order(matches)


def _numberings(truth: Dataset, detections: Dataset, position: Ints) -> Iterator[tuple[Settings, str, Ints]]:
    """Other meanings of the detections' class numbers, as (settings, the same in words, where each class would go)."""
    classes = detections.classes
    numbers = [key for key in map(plain_key, classes.with_digits_as_ids().ids or ()) if isinstance(key, int)]
    if len(numbers) < len(classes):
        return
    first = detections.origin.options.first_class or 0
    by_id = truth.classes.with_digits_as_ids().positions_by_id()
    bare = classes.names is None
    as_joined = by_id if bare or classes.ids is None else dict(zip(numbers, position.tolist(), strict=True))
    by_rank = dict(enumerate(by_id.values())) if bare else {}
    for shift, meaning in ((0, by_rank), (1, as_joined), (-1, as_joined), (1, by_rank)):
        if not bare and any(numbers[label] - shift not in meaning for label in set(detections.label.tolist())):
            continue  # That would leave a class without a name.
        settings: dict[str, object] = {"first_class": first + shift} if shift else {}
        words = f"With each class number one {'lower' if shift > 0 else 'higher'}"
        if meaning is by_rank:
            settings["classes"] = FROM_TRUTH
            words = f"Read as places in the ground truth's list of classes, counted from {first + shift}"
        yield settings, words, np.array([meaning.get(number - shift, -1) for number in numbers], dtype=np.int64)


def check_numbering(matches: AnyClassMatches) -> None:
    truth = matches.sample.truth
    detections = matches.sample.detections
    position = matches.position
    right_before = matches.has_right_class
    if right_before.mean() > MOSTLY or not (numberings := list(_numberings(truth, detections, position))):
        return
    settings, words, new_position = max(numberings, key=lambda other: matches.right_under(other[2]).sum())
    right_after = matches.right_under(new_position)
    gained = right_after & ~right_before
    corrected = matches.predicted[gained]
    bare = detections.classes.names is None and truth.classes.names is not None
    impossible = bare and (position[corrected] < 0).any()
    # Three classes that all move by the same step are no accident of a weak model, however low its scores.
    in_step = len(set(corrected.tolist())) >= 3 and len(truth.classes) >= 10
    # A model that gives everything one class is weak, not misread, unless that class has no objects at all.
    objectless = np.ptp(detections.image) > 0 and not np.isin(position[corrected], truth.label).all()
    varied = (objectless and right_after.mean() >= 0.98) or (np.bincount(corrected) >= 2).sum() >= 2
    if not (impossible or in_step or (matches.confident and varied)) or right_after.mean() < 0.6:
        return
    min_count = 3 if impossible else 4 if in_step else 8
    if far_better(gained, right_before & ~right_after, min_count, min_share=0.15):
        evidence = (
            f"{only(right_before)} of the {len(gained):,} confident detections that lie on an object have its "
            f"class. {words}, {right_after.mean():.0%} do"
        )
        raise misread(detections, "the class numbers look shifted", evidence, settings, "misread-class-numbers")


def _check_order(matches: AnyClassMatches) -> None:
    truth = matches.sample.truth
    position = matches.position
    # A box that is repeated counts once.
    _, distinct = np.unique(matches.object_row * len(position) + matches.predicted, return_index=True)
    predicted = matches.predicted[distinct]
    true = matches.true_classes()[distinct]
    right = position[predicted] == true
    wrong = ~right & (position[predicted] >= 0)
    if "absent" in truth.tags:  # Federated labels leave most true classes of an object unsaid.
        wrong &= np.isin(position[predicted], truth.label)
    per_predicted = np.bincount(predicted).tolist()
    per_true = np.bincount(true).tolist()
    confusions = Counter(zip(predicted[wrong].tolist(), true[wrong].tolist(), strict=True)).most_common()

    def one_to_one(share: float) -> Confusions:
        """Classes that lie on one other class, on which little else lies."""
        return {pair: n for pair, n in confusions if n >= share * max(per_predicted[pair[0]], per_true[pair[1]])}

    displaced = one_to_one(MOSTLY)  # Mere confusion is never so tidy.
    if not displaced:
        return
    repeated = [count for count in displaced.values() if count >= 2]  # A class seen once is tidy in any case.
    widespread = len(repeated) >= 3 and sum(repeated) >= max(12, 0.25 * len(true))
    throughout = len(displaced) >= 4 and len(repeated) >= 2 and sum(displaced.values()) >= max(8, 0.7 * len(true))
    # A new class head gives many classes one answer. It neither gets several right nor keeps a dozen apart.
    trained = matches.confident or (len(set(predicted[right].tolist())) >= 3 and right.mean() >= 0.3)
    kept_apart = sum(per_true[other] >= 3 for _, other in one_to_one(0.55))
    shuffled = kept_apart >= max(12, 0.8 * sum(count >= 3 for count in per_true))
    if shuffled or (trained and (widespread or throughout or _exchanged(displaced, predicted, true, position))):
        detections = matches.sample.detections
        shares = ", ".join(
            f"{count / per_predicted[label]:.0%} of {per_predicted[label]} {quoted(detections.classes.keys[label])} "
            f"are on {quoted(truth.classes.keys[other])}"
            for (label, other), count in list(displaced.items())[:3]
        )
        evidence = f"Of the confident detections that lie on an object, {shares}"
        remedy = Advice(f"Set {detections.origin.setting('classes')} to the names in the model's own order", "classes")
        raise misread(detections, "the classes look out of order", evidence, remedy, "misread-class-order")


def _exchanged(displaced: Confusions, predicted: Ints, true: Ints, position: Ints) -> bool:
    """Two names that changed places: the class whose objects were taken over hardly ever lies on them itself."""
    for (label, other), count in displaced.items():
        as_other = position[predicted] == other
        if count >= 7 and as_other.sum() >= 3 and (true[as_other] != other).mean() >= MOSTLY:
            involved = as_other | (predicted == label)
            right = int((position[predicted] == true)[involved].sum())
            if too_rare(right, involved.sum(), 0.5):  # A model that cannot tell the two apart is right half the time.
                return True
    return False
