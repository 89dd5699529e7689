"""Finds one class under two names."""

import re
from collections import Counter

import numpy as np

from detbench.base.arrays import Flags, Ints
from detbench.base.wording import nearest, quoted
from detbench.check.misread.classes import MOSTLY, Landings
from detbench.check.misread.sample import Sample
from detbench.check.misread.verdict import misread, rename_setting
from detbench.schema.dataset import Dataset

LOOSE = 0.5  # IoU: a class that is found poorly is boxed poorly too.
MOST_SUSPECTS = 20


def check_synonyms(sample: Sample, detections: Dataset, position: Ints) -> None:
    """An unknown class that lands on a class which is not found under its own name."""
    truth = sample.truth
    if position.min() >= 0:
        return
    landings = Landings(sample)
    objects = np.bincount(truth.label, minlength=len(truth.classes))
    unfound = objects > 0
    agree = landings.agree(position)
    unfound[position[landings.said[agree]]] = False
    trained = agree.sum() > 0.2 * landings.count
    if not trained and not landings.assured:  # As from a new class head.
        return
    # Only where such objects are: many unknown classes would otherwise thin the sample.
    beside_unfound = np.bincount(truth.image[unfound[truth.label]], minlength=len(truth.images)) > 0
    if not unfound.any() or not (unknown := (position < 0)[detections.label] & beside_unfound[detections.image]).any():
        return
    landings = _landings(truth, detections, unknown, len(truth))
    suspects = Counter(zip(landings.said.tolist(), landings.was(position).tolist(), strict=True)).most_common()
    as_said, detected = np.bincount(landings.said), np.isin(np.arange(len(objects)), position)
    theirs, ours = detections.classes.keys, truth.classes.keys

    def enough(said: int, was: int) -> float:
        if not detected[was] and _spelt_alike(str(theirs[said]), str(ours[was])):
            return 1
        if "absent" in truth.tags:  # In federated ground truth, most of what a model finds has no label.
            return np.inf
        # A class that the model knows may just be hard, and mistaken now and then for a similar one.
        return max(12, 0.1 * min(int(objects[was]), 100)) if detected[was] else 3

    suspects = [
        ((said, was), count)
        for (said, was), count in suspects
        if unfound[was] and count >= 0.1 * as_said[said] and count >= enough(said, was)
    ]
    shares = {pair: _share_on(truth, detections, position, *pair) for pair, _ in suspects[:MOST_SUSPECTS]}
    # A model that gives everything one class lands mostly on the commonest, too.
    synonyms = [pair for pair, share in shares.items() if share > (0.5 if trained else MOSTLY)]
    if not synonyms:
        return
    said, was = synonyms[0]
    evidence = (
        f"The ground truth has no {quoted(theirs[said])}, and its {quoted(ours[was])} is not found as such. Of the "
        f"confident {quoted(theirs[said])} that land on an object, {shares[said, was]:.0%} are on {quoted(ours[was])}"
    )
    renames = {theirs[said]: ours[was] for said, was in synonyms}
    remedy: str | dict[str, object] = rename_setting(detections, renames)
    if detections.classes.names is None:  # One stray number casts doubt on the others.
        remedy = f"Set {detections.origin.setting('classes')} to the model's own class names"
    raise misread(detections, "a class seems to have two names", evidence, remedy, "misread-class-name")


def _landings(truth: Dataset, detections: Dataset, chosen: Flags, most: int) -> Landings:
    some = detections.take(np.flatnonzero(chosen))
    return Landings(Sample.most_confident(truth, some, np.asarray(some.score), most), LOOSE)


def _share_on(truth: Dataset, detections: Dataset, position: Ints, said: int, was: int) -> float:
    """Judged on all the images, since a broader class lands on others too. 0 if `was` is found as such after all."""
    most = max(int((truth.label == was).sum()), 5)
    on_it = _landings(truth, detections, detections.label == said, most).was(position) == was
    own = (position == was)[detections.label]
    found_as_such = _landings(truth, detections, own, most).agree(position).sum() if own.any() else 0
    return float(on_it.mean()) if on_it.sum() > 10 * found_as_such else 0.0


def _spelt_alike(one: str, other: str) -> bool:
    """Numbered names are all alike, and so say nothing."""
    return not re.search(r"\d", one + other) and nearest(one, [other], cutoff=0.8) is not None
