"""Ranks images by their misses and false positives."""

import numpy as np

from detbench.plugin import MetricResult, Pair, Table
from detbench_metrics.analyses.worst_images import WorstImagesOptions
from detbench_metrics.analyses.worst_images.pictures import pictures_of
from detbench_metrics.analyses.worst_images.verdicts import texts, verdict_columns
from detbench_metrics.shared.judging import judge_kept, share

LEGEND = {
    "flawless": "share of images without a mistake",
    "with_missed": "share of images with a missed object",
    "with_false": "share of images with a false positive",
}


def compute(pair: Pair, options: WorstImagesOptions) -> MetricResult:
    judged = judge_kept(pair, options)
    names, kept_image = texts(pair.truth.images.keys), pair.detections.image[judged.row]
    missed, false, hits = (
        np.bincount(image, minlength=len(names))
        for image in (pair.truth.image[judged.missed()], kept_image[judged.false], kept_image[judged.hit])
    )
    mistakes = missed + false
    order = np.argsort(-mistakes, kind="stable")
    by_image = {"image": names, "mistakes": mistakes, "missed": missed, "false": false, "hits": hits}
    ranked = {name: column[order] for name, column in by_image.items()}
    columns = {**verdict_columns(pair, judged, names), "images": ranked}

    flawed = order[: np.count_nonzero(mistakes)]
    listed = [column[: min(options.top, len(flawed))].tolist() for column in ranked.values()]
    pictures, notes = pictures_of(pair, flawed, columns, options.pictures)
    holds = {"flawless": mistakes == 0, "with_missed": missed > 0, "with_false": false > 0}
    return MetricResult(
        summary={name: share(own.sum(), len(names)) for name, own in holds.items()},
        title=f"Mistakes by image, {options.in_words()}",
        legend=LEGEND,
        lower_is_better=["with_missed", "with_false"],
        tables=[Table("Worst images", list(ranked), list(zip(*listed, strict=True)))],
        pictures=pictures,
        columns=columns,
        notes=[*judged.notes, *notes],
    )
