"""Finds one class under two names."""

import re
from collections import Counter

import numpy as np

from detbench.align.classes import rename_value
from detbench.base.arrays import Flags, Ints
from detbench.base.wording import nearest, quoted
from detbench.check.misread.classes import MOSTLY, AnyClassMatches, check_numbering
from detbench.check.misread.sample import Sample
from detbench.check.misread.verdict import Advice, advice, misread
from detbench.check.rows import images_with
from detbench.schema.dataset import Dataset

LOOSE_IOU = 0.5  # A class that is detected poorly is boxed poorly too.
MAX_SUSPECTS = 20
MIN_IMAGES = 3  # On fewer, one class may well make up all the objects.


def check_synonyms(matches: AnyClassMatches, detections: Dataset) -> None:
    """An unknown class whose detections lie on a class that is not detected under its own name."""
    truth = matches.sample.truth
    position = matches.position
    if position.min() >= 0:
        return
    right = matches.has_right_class
    trained = right.sum() > 0.2 * len(right)
    if not trained and (not matches.confident or len(truth.images) < MIN_IMAGES):  # As from a new class head.
        return
    undetected = np.bincount(truth.label, minlength=len(truth.classes)) > 0
    undetected[position[matches.predicted[right]]] = False
    suspects = _suspects(truth, detections, position, undetected)
    shares = {pair: _share_on(truth, detections, position, *pair) for pair in suspects}
    # A model that gives everything one class lies mostly on the commonest, too.
    synonyms = [pair for pair, share in shares.items() if share > (0.5 if trained else MOSTLY)]
    if not synonyms:
        return
    renames = {detections.classes.keys[predicted]: truth.classes.keys[true] for predicted, true in synonyms}
    old, new = map(quoted, next(iter(renames.items())))
    evidence = (
        f"The ground truth has no {old}, and its {new} is not detected as such. Of the confident {old} that lie on an "
        f"object, {shares[synonyms[0]]:.0%} are on {new}"
    )
    remedy = advice(detections, {"rename": rename_value(detections.origin, renames)})
    if detections.classes.names is None:  # One stray number casts doubt on the others.
        loose = AnyClassMatches(matches.sample, position, LOOSE_IOU)
        if not loose.has_right_class.all():  # Loose boxes can hide a shift of all the numbers at the stricter IoU.
            check_numbering(loose)
        remedy = Advice(f"Set {detections.origin.setting('classes')} to the model's own class names", "classes")
    raise misread(detections, "a class seems to have two names", evidence, remedy, "misread-class-name")


def _suspects(truth: Dataset, detections: Dataset, position: Ints, undetected: Flags) -> list[tuple[int, int]]:
    """(unknown class, undetected class) for those that often lie on one another."""
    if not undetected.any():
        return []
    # Only the images with such objects: many unknown classes would otherwise thin the sample.
    has_undetected = images_with(truth, undetected[truth.label])
    unknown = (position < 0)[detections.label] & has_undetected[detections.image]
    if not unknown.any():
        return []
    matches = _loose_matches(truth, detections.take(np.flatnonzero(unknown)), position, len(truth))
    pairs = Counter(zip(matches.predicted.tolist(), matches.true_classes().tolist(), strict=True))
    per_predicted = np.bincount(matches.predicted)
    per_true = np.bincount(truth.label)

    def enough(predicted: int, true: int) -> float:
        model_knows_it = true in position
        if not model_knows_it and _spelt_alike(str(detections.classes.keys[predicted]), str(truth.classes.keys[true])):
            return 1
        if "absent" in truth.tags:  # In federated ground truth, most of what a model finds has no label.
            return np.inf
        # A class that the model knows may just be hard, and mistaken now and then for a similar one.
        return max(12, 0.1 * min(int(per_true[true]), 100)) if model_knows_it else 3

    return [
        (predicted, true)
        for (predicted, true), count in pairs.most_common()
        if undetected[true] and count >= 0.1 * per_predicted[predicted] and count >= enough(predicted, true)
    ][:MAX_SUSPECTS]


def _loose_matches(truth: Dataset, detections: Dataset, position: Ints, limit: int) -> AnyClassMatches:
    return AnyClassMatches(Sample.most_confident(truth, detections, limit), position, LOOSE_IOU)


def _share_on(truth: Dataset, detections: Dataset, position: Ints, predicted: int, true: int) -> float:
    """Judged on all the images, since a broader class lies on others too. 0 if `true` is detected after all."""
    limit = max(int((truth.label == true).sum()), 5)
    as_predicted = detections.take(np.flatnonzero(detections.label == predicted))
    on_true = _loose_matches(truth, as_predicted, position, limit).true_classes() == true
    as_true = detections.take(np.flatnonzero(position[detections.label] == true))
    tp = _loose_matches(truth, as_true, position, limit).has_right_class.sum() if len(as_true) else 0
    return float(on_true.mean()) if on_true.sum() > 10 * tp else 0.0


def _spelt_alike(name: str, other: str) -> bool:
    """Numbered names are all alike, and so say nothing."""
    return not re.search(r"\d", name + other) and nearest(name, [other], cutoff=0.8) is not None
