"""Ranks images by their false negatives and false positives."""

import numpy as np

from detbench import engine
from detbench.plugin import MetricResult, Pair, Table
from detbench_metrics.analyses.worst_images import WorstImagesOptions
from detbench_metrics.analyses.worst_images.pictures import pictures_of
from detbench_metrics.analyses.worst_images.verdicts import texts, verdict_columns
from detbench_metrics.shared.matches import from_score, ratio

LEGEND = {
    "flawless": "share of images without a mistake",
    "with_missed": "share of images with a missed object",
    "with_false": "share of images with a false positive",
}


def summarize(matching: engine.Matching, pair: Pair, options: WorstImagesOptions) -> MetricResult:
    matching, notes = from_score(matching, options.score)
    names = texts(pair.truth.images.keys)
    tp, fp, _ = matching.verdicts()
    image = pair.detections.image[matching.row]
    tp_count = np.bincount(image[tp], minlength=len(names))
    fp_count = np.bincount(image[fp], minlength=len(names))
    fn_count = np.bincount(pair.truth.image[matching.missed()], minlength=len(names))
    mistakes = fn_count + fp_count
    order = np.argsort(-mistakes, kind="stable")
    by_image = {"image": names, "mistakes": mistakes, "missed": fn_count, "false": fp_count, "hits": tp_count}
    ranked = {name: column[order] for name, column in by_image.items()}
    columns = {**verdict_columns(pair, matching, names), "images": ranked}

    flawed = order[: np.count_nonzero(mistakes)]
    listed = [column[: min(options.top, len(flawed))].tolist() for column in ranked.values()]
    pictures, picture_notes = pictures_of(pair, flawed, columns, options.pictures)
    holds = {"flawless": mistakes == 0, "with_missed": fn_count > 0, "with_false": fp_count > 0}
    return MetricResult(
        summary={name: ratio(flags.sum(), len(names)) for name, flags in holds.items()},
        title=f"Mistakes by image, {options.in_words(pair)}",
        legend=LEGEND,
        lower_is_better=["with_missed", "with_false"],
        tables=[Table("Worst images", list(ranked), list(zip(*listed, strict=True)))],
        pictures=pictures,
        columns=columns,
        notes=[*notes, *picture_notes],
    )
