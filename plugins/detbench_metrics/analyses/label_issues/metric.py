"""Lists the issues, and says what to draw for them."""

from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from detbench import engine
from detbench.hooks.helpers import Ints
from detbench.plugin import MetricResult, Pair
from detbench_metrics.analyses.label_issues import LabelIssueOptions
from detbench_metrics.analyses.label_issues.suspicion import KINDS, Issues, Tuning, find_issues
from detbench_metrics.shared.columns import CORNERS, Columns, first_rows, pick, texts
from detbench_metrics.shared.matches import ratio, unverified_count, unverified_notes
from detbench_metrics.shared.pictures import Drawn, pictures_of, shape_text

MEANINGS = {
    "missing": "a detection where nothing is labelled",
    "wrong_class": "an object that is detected as another class",
    "loose": "an object that its detection fits badly",
    "duplicate": "an object that is labelled twice",
}
HEADINGS = {
    "with_issues": "Images with an issue",
    "missing": "Missing object",
    "wrong_class": "Wrong class",
    "loose": "Loose label",
    "duplicate": "Duplicate",
    "object_id": "Annotation id",
    "detected_class": "Detected as",
    "iou": "Overlap",
    "duplicate_of": "Duplicate of",
}


def summarize(matching: engine.Matching, pair: Pair, options: LabelIssueOptions) -> MetricResult:
    issues = find_issues(matching.outcomes(), options.min_suspicion, Tuning())
    image = _of_subject(issues, pair.truth.image, pair.detections.image)
    columns = _columns(issues, image, pair)
    pictures, notes = pictures_of(pair, image, options.pictures, partial(_content, pair, issues, image))
    flagged = {"with_issues": image} | {name: image[issues.kind == kind] for kind, name in enumerate(KINDS)}
    legend = {name: f"share of images with {meaning}" for name, meaning in MEANINGS.items()}
    return MetricResult(
        summary={name: ratio(len(np.unique(images)), len(pair.truth.images)) for name, images in flagged.items()},
        title=f"Probable faults in the ground truth, suspicion >= {options.min_suspicion:g}, {options.in_words(pair)}",
        legend={"with_issues": "share of images with any issue", **legend},
        headings=HEADINGS,
        lower_is_better=list(flagged),
        tables=[first_rows("Most probable faults", columns, options.top)],
        columns={"issues": columns},
        pictures=pictures,
        notes=[*unverified_notes(unverified_count(matching.task)), *notes],
    )


def _columns(issues: Issues, image: Ints, pair: Pair) -> Columns:
    truth = pair.truth
    detections = pair.detections
    class_names = texts(pair.class_names)
    # As text, since tables would show 2901 as a count: 2,901.
    ids = np.array([None if key is None else str(key) for key in truth.extras["id"].tolist()], dtype=object)
    corners = zip(CORNERS, truth.boxes.corners(), detections.boxes.corners(), strict=True)
    return {
        "image": texts(truth.images.keys)[image],
        "issue": texts(KINDS)[issues.kind],
        "suspicion": issues.suspicion,
        "object_id": pick(ids, issues.object, None),
        "class": pick(class_names[truth.label], issues.object, None),
        "detected_class": pick(class_names, pick(detections.label, issues.detection, -1), None),
        "score": pick(pair.scores, issues.detection, np.nan),
        "iou": issues.overlap,
        "duplicate_of": pick(ids, issues.twin, None),
        **{name: _of_subject(issues, of_objects, of_detections) for name, of_objects, of_detections in corners},
    }


def _of_subject(issues: Issues, of_objects: NDArray[Any], of_detections: NDArray[Any]) -> NDArray[Any]:
    """The object's value or, where the object is missing, the detection's."""
    return np.where(issues.object >= 0, pick(of_objects, issues.object, 0), pick(of_detections, issues.detection, 0))


def _content(pair: Pair, all_issues: Issues, issue_image: Ints, image: int) -> tuple[str, list[Drawn]]:
    """The suspect labels of one image, and the detections or twins that speak against them."""
    issues = all_issues.take(np.flatnonzero(issue_image == image))
    truth = pair.truth

    def labelled(row: int) -> str:
        return f"{pair.class_names[truth.label[row]]}, id {truth.extras['id'][row]}"

    drawn = []
    for suspect, detection, twin in zip(issues.object, issues.detection, issues.twin, strict=True):
        drawn += [Drawn(truth, row, "label", labelled(row)) for row in (suspect, twin) if row >= 0]
        if detection >= 0:
            text = shape_text(pair, pair.detections, detection)
            drawn.append(Drawn(pair.detections, detection, "detection", text))
    counts = np.bincount(issues.kind, minlength=len(KINDS))
    caption = ", ".join(f"{HEADINGS[name]}: {count}" for name, count in zip(KINDS, counts, strict=True) if count)
    return caption, drawn
