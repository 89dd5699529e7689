"""Ranks images by their false negatives and false positives."""

import numpy as np

from detbench import engine
from detbench.hooks.helpers import Ints
from detbench.plugin import MetricResult, Pair
from detbench_metrics.analyses.worst_images import WorstImagesOptions
from detbench_metrics.analyses.worst_images.verdicts import verdict_columns
from detbench_metrics.shared.columns import Columns, first_rows, texts
from detbench_metrics.shared.matches import Totals, at_or_above, ratio
from detbench_metrics.shared.pictures import in_turns, outcome_pictures

LEGEND = {
    "flawless": "share of images without a mistake",
    "with_missed": "share of images with an FN: an object that no detection of its class matches at this score",
    "with_false": "share of images with an FP: a detection that matches no object of its class",
}
HEADINGS = {
    "flawless": "Images without a mistake",
    "with_missed": "Images with an FN",
    "with_false": "Images with an FP",
    "mistakes": "FN + FP",
    "missed": "FN",
    "false": "FP",
    "hits": "TP",
}
WORST_PICTURES = 12
MOST_PICTURES = 72


def summarize(matching: engine.Matching, pair: Pair, options: WorstImagesOptions) -> MetricResult:
    matching = at_or_above(matching, options.score)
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
    class_images, worst_of_classes = _by_class(pair, matching)
    columns = {**verdict_columns(pair, matching, names), "images": ranked, "class_images": class_images}

    flawed = order[: np.count_nonzero(mistakes)]
    if options.pictures is None:
        drawn = np.concatenate([flawed[:WORST_PICTURES], worst_of_classes])
        pictures, picture_notes = outcome_pictures(pair, matching, drawn, MOST_PICTURES)
    else:
        pictures, picture_notes = outcome_pictures(pair, matching, flawed, options.pictures)
    title = "Worst images"
    if options.top < len(flawed):
        title += f": the first {options.top:,} of {len(flawed):,} with a mistake"
    image_flags = {"flawless": mistakes == 0, "with_missed": fn_count > 0, "with_false": fp_count > 0}
    return MetricResult(
        summary={name: ratio(flags.sum(), len(names)) for name, flags in image_flags.items()},
        title=f"Mistakes by image, {options.in_words(pair)}",
        legend=LEGEND,
        headings=HEADINGS,
        lower_is_better=["with_missed", "with_false"],
        tables=[first_rows(title, ranked, min(options.top, len(flawed)))],
        pictures=pictures,
        columns=columns,
        notes=[*Totals.of(matching).notes(options.score), *picture_notes],
    )


def _by_class(pair: Pair, matching: engine.Matching) -> tuple[Columns, Ints]:
    """A row for each class in each of its images, worst first, and the images with mistakes, the classes in turns."""
    image_count = len(pair.truth.images.keys)
    tp, fp, _ = matching.verdicts()
    of_detection = matching.label.astype(np.int64) * image_count + pair.detections.image[matching.row]
    of_object = pair.truth.label.astype(np.int64) * image_count + pair.truth.image
    keys = {"missed": of_object[matching.missed()], "false": of_detection[fp], "hits": of_detection[tp]}
    distinct = np.unique(np.concatenate(list(keys.values())))
    counts = {name: np.bincount(distinct.searchsorted(key), minlength=len(distinct)) for name, key in keys.items()}
    label, image = np.divmod(distinct, image_count)
    mistakes = counts["missed"] + counts["false"]
    order = np.lexsort((-mistakes, label))
    columns = {"class": texts(pair.class_names)[label], "image": texts(pair.truth.images.keys)[image], **counts}
    flawed = order[mistakes[order] > 0]
    in_order = {heading: column[order] for heading, column in columns.items()}
    return in_order, in_turns(label[flawed], image[flawed], mistakes[flawed])
