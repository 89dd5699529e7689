"""Finds class numbers that are shifted, and names in the wrong order."""

from collections import Counter
from collections.abc import Iterator

import numpy as np

from detbench.base.arrays import Flags, Ints
from detbench.base.wording import quoted
from detbench.check.misread.sample import CLOSE, Sample
from detbench.check.misread.verdict import far_better, misread, only, too_rare
from detbench.schema.catalogs import plain_key
from detbench.schema.dataset import Dataset
from detbench.schema.origin import FROM_TRUTH

MOSTLY = 0.85
ASSURED_SCORE = 0.6


def check_classes(sample: Sample, position: Ints) -> None:
    """`position` is where each class of the detections was joined to, or -1."""
    landings = Landings(sample)
    if (~landings.agree(position)).sum() >= 2:
        _check_numbering(landings, position)
        _check_order(landings, position)


class Landings:
    """The sampled detections that lie closely on an object, and the classes of both."""

    def __init__(self, sample: Sample, least: float = CLOSE) -> None:
        close, landed = np.flatnonzero(sample.overlaps >= least), sample.best >= least
        self.truth, self.found = sample.truth, sample.found
        self.said = sample.found.label[landed]  # (landings,)
        self.count = len(self.said)
        self._landing = (np.cumsum(landed) - 1)[sample.detection[close]]  # (close pairs,)
        self._was = sample.truth.label[sample.target[close]]  # (close pairs,)
        closest = sample.overlaps[close] == sample.best[sample.detection[close]]
        self.target = np.empty(self.count, dtype=np.int64)  # (landings,) the row of the closest object
        self.target[self._landing[closest]] = sample.target[close[closest]]
        # A new class head on trained boxes is consistently wrong too, but never sure of itself.
        self.assured = self.count > 0 and (np.asarray(sample.found.score)[landed] >= ASSURED_SCORE).mean() >= 0.1

    def agree(self, position: Ints) -> Flags:
        """(landings,): whether each lies on an object of the class that `position` joins its own to."""
        right = position[self.said[self._landing]] == self._was
        return np.bincount(self._landing[right], minlength=self.count) > 0

    def was(self, position: Ints) -> Ints:
        """(landings,): the class of the object under each: its own if it lies on one, or else the closest's."""
        return np.where(self.agree(position), position[self.said], self.truth.label[self.target])


def _numberings(truth: Dataset, found: Dataset, position: Ints) -> Iterator[tuple[dict[str, object], str, Ints]]:
    """Other meanings of the detections' class numbers, as (settings, the same in words, where each class would go)."""
    numbers = [key for key in map(plain_key, found.classes.with_digits_as_ids().ids or ()) if isinstance(key, int)]
    if len(numbers) < len(found.classes):
        return
    first = found.origin.options.first_class or 0
    by_id = truth.classes.with_digits_as_ids().positions_by_id()
    bare = found.classes.names is None
    stated = by_id if bare or found.classes.ids is None else dict(zip(numbers, position.tolist(), strict=True))
    by_rank = dict(enumerate(by_id.values())) if bare else {}
    for shift, meaning in ((0, by_rank), (1, stated), (-1, stated), (1, by_rank)):
        if not bare and any(numbers[own] - shift not in meaning for own in set(found.label.tolist())):
            continue  # That would leave a class without a name.
        settings: dict[str, object] = {"first_class": first + shift} if shift else {}
        words = f"With each class number one {'lower' if shift > 0 else 'higher'}"
        if meaning is by_rank:
            settings["classes"] = FROM_TRUTH
            words = f"Read as places in the ground truth's list of classes, counted from {first + shift}"
        yield settings, words, np.array([meaning.get(number - shift, -1) for number in numbers], dtype=np.int64)


def _check_numbering(landings: Landings, position: Ints) -> None:
    stated = landings.agree(position)
    if stated.mean() > 0.85:
        return
    others = [
        (settings, words, landings.agree(own))
        for settings, words, own in _numberings(landings.truth, landings.found, position)
    ]
    if not others:
        return
    settings, words, agree = max(others, key=lambda other: other[2].sum())
    mended = landings.said[agree & ~stated]
    bare = landings.found.classes.names is None and landings.truth.classes.names is not None
    impossible = bare and (position[mended] < 0).any()
    # Three classes that all move by the same step are no accident of a weak model, however low its scores.
    in_step = len(set(mended.tolist())) >= 3 and len(landings.truth.classes) >= 10
    # A model that gives everything one class is weak, not misread, unless that class has no objects at all.
    objectless = np.ptp(landings.found.image) > 0 and not np.isin(position[mended], landings.truth.label).all()
    varied = (objectless and agree.mean() >= 0.98) or (np.bincount(mended) >= 2).sum() >= 2
    if (
        (impossible or in_step or (landings.assured and varied))
        and agree.mean() >= 0.6
        and far_better(agree & ~stated, stated & ~agree, fewest=3 if impossible else 4 if in_step else 8, share=0.15)
    ):
        evidence = (
            f"{only(stated)} of the {landings.count:,} confident detections that land on an object have its class. "
            f"{words}, {agree.mean():.0%} do"
        )
        raise misread(landings.found, "the class numbers look shifted", evidence, settings, "misread-class-numbers")


def _check_order(landings: Landings, position: Ints) -> None:
    # A box that is repeated counts once.
    _, distinct = np.unique(landings.target * len(position) + landings.said, return_index=True)
    said, was = landings.said[distinct], landings.was(position)[distinct]
    agree = position[said] == was
    wrong = ~agree & (position[said] >= 0)
    if "absent" in landings.truth.tags:  # Federated labels leave most true classes of an object unsaid.
        wrong &= np.isin(position[said], landings.truth.label)
    as_said, as_was = np.bincount(said).tolist(), np.bincount(was).tolist()
    confusion = Counter(zip(said[wrong].tolist(), was[wrong].tolist(), strict=True)).most_common()

    def displaced_by(share: float) -> dict[tuple[int, int], int]:
        """Classes that land on one other class, which little else lands on."""
        return {pair: count for pair, count in confusion if count >= share * max(as_said[pair[0]], as_was[pair[1]])}

    displaced = displaced_by(MOSTLY)  # Mere confusion is never so tidy.
    if not displaced:
        return
    repeated = [count for count in displaced.values() if count >= 2]  # A class seen once is tidy in any case.
    widespread = len(repeated) >= 3 and sum(repeated) >= max(12, 0.25 * len(said))
    throughout = len(displaced) >= 4 and len(repeated) >= 2 and sum(displaced.values()) >= max(8, 0.7 * len(said))
    # A new class head gives many classes one answer. It neither gets several right nor keeps a dozen apart.
    trained = landings.assured or (len(set(said[agree].tolist())) >= 3 and agree.mean() >= 0.3)
    kept_apart = sum(as_was[other] >= 3 for _, other in displaced_by(0.55))
    shuffled = kept_apart >= max(12, 0.8 * sum(count >= 3 for count in as_was))
    if shuffled or (trained and (widespread or throughout or _exchanged(displaced, said, was, position))):
        theirs, ours = landings.found.classes.keys, landings.truth.classes.keys
        evidence = ", ".join(
            f"{count / as_said[own]:.0%} of {as_said[own]} {quoted(theirs[own])} are on {quoted(ours[other])}"
            for (own, other), count in list(displaced.items())[:3]
        )
        evidence = f"Of the confident detections that land on an object, {evidence}"
        remedy = f"Set {landings.found.origin.setting('classes')} to the names in the model's own order"
        raise misread(landings.found, "the classes look out of order", evidence, remedy, "misread-class-order")


def _exchanged(displaced: dict[tuple[int, int], int], said: Ints, was: Ints, position: Ints) -> bool:
    """Two names that changed places: the class whose objects were taken over hardly ever lands on them itself."""
    for (own, other), count in displaced.items():
        if count >= 7:
            ousted = position[said] == other
            involved = ousted | (said == own)
            right = int((position[said] == was)[involved].sum())
            # A model that cannot tell the two apart is still right half the time.
            if ousted.sum() >= 3 and (was[ousted] != other).mean() >= MOSTLY and too_rare(right, involved.sum(), 0.5):
                return True
    return False
