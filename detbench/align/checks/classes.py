"""Finds class numbers that are shifted, names in the wrong order, and one class under two names."""

from collections import Counter
from collections.abc import Iterator

import numpy as np

from detbench.align.checks.sample import CLOSE, Sample, far_better, misread
from detbench.errors import quoted
from detbench.schema.arrays import Flags, Ints
from detbench.schema.catalog import plain_key
from detbench.schema.dataset import Dataset
from detbench.schema.origin import FROM_TRUTH

MOSTLY = 0.85
ASSURED_SCORE = 0.6


def check_classes(sample: Sample, detections: Dataset, position: Ints) -> None:
    """`position` is where each class of the detections was joined to, or -1."""
    landings = Landings(sample)
    if landings.count and not landings.agree(position).all():
        _check_numbering(landings, position)
        _check_order(landings, position)
    _check_synonyms(sample.truth, detections, position, position[landings.said[landings.agree(position)]])


class Landings:
    """The sampled detections that lie closely on an object, and the classes of both."""

    def __init__(self, sample: Sample) -> None:
        close = np.flatnonzero(sample.overlaps() >= CLOSE)
        rows, self._landing = np.unique(sample.detection[close], return_inverse=True)
        self.count = len(rows)
        self.truth, self.found = sample.truth, sample.found
        self.said = sample.found.label[rows]  # (landings,)
        self.was = sample.objects.label[close]  # (close pairs,)
        # A new class head on trained boxes is consistently wrong too, but never sure of itself.
        self.assured = self.count > 0 and (np.asarray(sample.found.score)[rows] >= ASSURED_SCORE).mean() >= 0.1

    def agree(self, position: Ints) -> Flags:
        """(landings,): whether each lies on an object of the class that `position` joins its own to."""
        right = position[self.said[self._landing]] == self.was
        return np.bincount(self._landing[right], minlength=self.count) > 0

    def confusion(self) -> Counter[tuple[int, int]]:
        """How often each (detected class, true class) occurs."""
        return Counter(zip(self.said[self._landing].tolist(), self.was.tolist(), strict=True))


def _numberings(truth: Dataset, found: Dataset, position: Ints) -> Iterator[tuple[dict[str, object], Ints]]:
    """Other meanings of the detections' class numbers, as (settings, where each class would then go)."""
    numbers = [key for key in map(plain_key, found.classes.with_digits_as_ids().ids or ()) if isinstance(key, int)]
    if len(numbers) < len(found.classes):
        return
    first = found.origin.options.first_class
    by_id = truth.classes.with_digits_as_ids().positions_by_id()
    bare = found.classes.names is None
    stated = by_id if bare or found.classes.ids is None else dict(zip(numbers, position.tolist(), strict=True))
    by_rank = dict(enumerate(by_id.values())) if bare else {}
    for shift, meaning in ((0, by_rank), (1, stated), (-1, stated), (1, by_rank)):
        settings: dict[str, object] = {"first_class": first + shift} if shift else {}
        if meaning is by_rank:
            settings["classes"] = FROM_TRUTH
        yield settings, np.array([meaning.get(number - shift, -1) for number in numbers], dtype=np.int64)


def _check_numbering(landings: Landings, position: Ints) -> None:
    stated = landings.agree(position)
    others = [
        (settings, landings.agree(own)) for settings, own in _numberings(landings.truth, landings.found, position)
    ]
    if not others:
        return
    settings, agree = max(others, key=lambda other: other[1].sum())
    mended = landings.said[agree & ~stated]
    impossible = landings.truth.classes.names is not None and (position[mended] < 0).any()
    # A model that gives everything one class is weak, not misread, unless that class has no objects at all.
    convincing = not np.isin(position[mended], landings.truth.label).all() or (np.bincount(mended) >= 2).sum() >= 2
    if (
        (impossible or landings.assured)
        and convincing
        and agree.mean() >= 0.6
        and far_better(agree, stated, fewest=3 if impossible else 8, share=0.15)
    ):
        evidence = (
            f"Of {landings.count} confident detections that lie on an object, {stated.sum()} have its class as read, "
            f"but {agree.sum()} do when renumbered"
        )
        raise misread(landings.found, "the class numbers look shifted", evidence, settings)


def _check_order(landings: Landings, position: Ints) -> None:
    confusion = landings.confusion()
    as_said, as_was = Counter[int](), Counter[int]()
    for (said, was), count in confusion.items():
        as_said[said] += count
        as_was[was] += count
    # Displaced: nearly always on one other class, which little else lands on. Mere confusion is never so tidy.
    displaced = {
        (said, was): count
        for (said, was), count in confusion.most_common()
        if position[said] not in (was, -1) and count >= max(2, MOSTLY * as_said[said], MOSTLY * as_was[was])
    }
    # Two names that changed places: the class whose objects were taken over hardly ever lands on them itself.
    strays = {
        int(position[own])
        for own, total in as_said.items()
        if total >= 5 and confusion[own, position[own]] <= (1 - MOSTLY) * total
    }
    exchanged = any(count >= 10 and was in strays for (_, was), count in displaced.items())
    widespread = len(displaced) >= 2 and sum(displaced.values()) >= max(12, 0.25 * landings.count)
    if landings.assured and (widespread or exchanged):
        theirs, ours = landings.found.classes.keys, landings.truth.classes.keys
        evidence = ", ".join(
            f"{count} of {as_said[said]} {quoted(theirs[said])} lie on {quoted(ours[was])}"
            for (said, was), count in list(displaced.items())[:3]
        )
        remedy = f"Set {landings.found.origin.setting('classes')} to the names in the model's own order"
        raise misread(
            landings.found, "the classes look out of order", f"Among confident detections, {evidence}", remedy
        )


def _check_synonyms(truth: Dataset, detections: Dataset, position: Ints, found_classes: Ints) -> None:
    """`found_classes` are the ground truth's classes that confident detections of their own lie on."""
    if detections.score is None or position.min() >= 0:
        return
    undetected = np.ones(len(truth.classes), dtype=np.bool_)
    undetected[found_classes] = False
    unfound = truth.take(np.flatnonzero(undetected[truth.label]))
    # Only where such objects are: many unknown classes would otherwise thin the sample.
    beside_unfound = np.isin(detections.image, unfound.image)
    unknown = detections.take(np.flatnonzero((position[detections.label] < 0) & beside_unfound))
    if not len(unfound) or not len(unknown):
        return
    landings = Landings(Sample.most_confident(truth, unknown, np.asarray(unknown.score)))
    as_said, objects = np.bincount(landings.said), np.bincount(unfound.label, minlength=len(truth.classes))
    # A class that has detections of its own may just be hard, and mistaken now and then for a similar one.
    fewest = np.where(np.isin(np.arange(len(objects)), position[np.flatnonzero(np.bincount(detections.label))]), 12, 3)
    synonyms = {
        (said, was): count
        for (said, was), count in landings.confusion().most_common()
        if undetected[was] and count >= max(int(fewest[was]), 0.5 * as_said[said], 0.1 * min(int(objects[was]), 100))
    }
    if synonyms and landings.assured:
        theirs, ours = detections.classes.keys, truth.classes.keys
        (said, was), count = next(iter(synonyms.items()))
        evidence = (
            f"The ground truth has no {quoted(theirs[said])}, {quoted(ours[was])} is not found as such, and {count} "
            "confident detections of the one lie on the other"
        )
        renames = ", ".join(f"{theirs[said]}: {ours[was]}" for said, was in synonyms)
        remedy: str | dict[str, object] = {"rename": f"{{{renames}}}"}
        if detections.classes.names is None:  # One stray number casts doubt on the others.
            remedy = f"Set {detections.origin.setting('classes')} to the model's own class names"
        raise misread(detections, "a class seems to have two names", evidence, remedy)
