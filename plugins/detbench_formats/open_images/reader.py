"""Reads Open Images CSV."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from detbench.hooks.helpers import KeyIndex, examples, look_up, path_key, quoted
from detbench.plugin import Classes, Dataset, Images, InputError, Note, Source, Tags
from detbench_formats.open_images import files
from detbench_formats.open_images.files import CORNERS, FLAGS, MID, OpenImagesOptions
from detbench_formats.shared.headers import find_header
from detbench_formats.shared.subfolders import only_file
from detbench_formats.shared.table_dataset import read_rows
from detbench_formats.shared.table_layout import layout_of
from detbench_formats.shared.text_table import TextTable, read_table

PREDICTION = ("LabelName", "Score", *CORNERS)
"""The words of one detection in a PredictionString."""


def read(source: Source, options: OpenImagesOptions) -> Dataset:
    if not (headers := files.box_files(source)):
        cause = f"found no header with ImageID, LabelName, {', '.join(CORNERS)}, or with ImageID and PredictionString."
        raise source.origin.error(cause, "Check the path, or set {setting} for other columns.", "format", "csv")
    file = only_file(source, list(headers), "Open Images box")
    table = read_table(source, file, headers[file], options.decimal)
    dataset = _boxes(_unpacked(table) if _selected(table, "PredictionString").header else table)

    is_ground_truth = dataset.score is None and source.origin.role != "detections"
    look_beside = options.look_beside and (is_ground_truth or source.path.is_dir())
    if is_ground_truth:
        nothing = Tags(label=np.empty(0, dtype=np.int64), image=np.empty(0, dtype=np.int64))
        dataset = replace(dataset, tags={"present": nothing, "absent": nothing})
        if labels := options.labels or (look_beside and files.labels_beside(source, file)):
            dataset = _with_labels(dataset, source, str(labels), options)
    names = list(map(str, dataset.classes.keys))
    if descriptions := options.descriptions or (look_beside and files.descriptions_beside(source, file)):
        return _described(dataset, names, _descriptions(source, str(descriptions)))
    if names and all(map(MID.fullmatch, names)):  # As bare ids, detections join a ground truth that has been named.
        return replace(dataset, classes=Classes(ids=names, names=names if is_ground_truth else None))
    return dataset


def _selected(table: TextTable, *names: str) -> TextTable:
    """Those of the columns that the table has, in this order and spelling."""
    header = list(map(files.folded, table.header))
    for name in names:
        if (count := header.count(name.lower())) > 1:
            raise InputError(f"has {count} columns named {name}.", place=table.places.files[0], remedy="Keep one.")
    present = [name for name in names if name.lower() in header]
    columns = [header.index(name.lower()) for name in present]
    return replace(table, arrow=table.arrow.select(columns).rename_columns(present))


def _unpacked(table: TextTable) -> TextTable:
    """A submission with one row an image, as a table with one row a detection."""
    image, packed = _selected(table, "ImageID", "PredictionString").arrow.columns
    packed = pc.utf8_trim_whitespace(packed)
    word_lists = pc.utf8_split_whitespace(pc.if_else(pc.equal(packed, ""), None, packed))
    detections, spare_words = np.divmod(pc.list_value_length(word_lists).fill_null(0).to_numpy(), len(PREDICTION))
    if spare_words.any():
        cause = f"a PredictionString needs six words a detection ({' '.join(PREDICTION)})."
        raise table.error(np.argmax(spare_words > 0), cause)
    words = pc.list_flatten(word_lists)
    rows = np.repeat(np.arange(len(table)), detections)
    first_words = np.arange(len(rows)) * len(PREDICTION)
    columns = {name: words.take(first_words + offset) for offset, name in enumerate(PREDICTION)}
    return replace(table, arrow=pa.table({"ImageID": image.take(rows), **columns}), places=table.places.take(rows))


def _boxes(table: TextTable) -> Dataset:
    score_heading = "Score" if _selected(table, "Score").header else "Confidence"
    table = _selected(table, "ImageID", "LabelName", *CORNERS, score_heading, "IsGroupOf", *FLAGS)
    layout = layout_of(table, {"image": "ImageID"})
    dataset = read_rows(table, replace(layout, extras={}, exact=True))
    if dataset.places and len(dataset) < len(table):  # Some rows only list their image.
        table = table.filter(np.isin(table.places.number, dataset.places.number))
    score = dataset.score
    if score is not None:
        is_placeholder = np.isnan(score) | ((score == 1) & (score_heading == "Confidence"))
        if is_placeholder.all():
            score = None
        else:
            table.require_filled(score, layout.columns["score"])
    flags = {FLAGS[name]: table.flags(column) for name, column in layout.extras.items()}
    return replace(dataset, boxes=replace(dataset.boxes, normalized=True), score=score, extras=flags)


def _with_labels(dataset: Dataset, source: Source, file: str, options: OpenImagesOptions) -> Dataset:
    origin = source.origin
    header = find_header(source, file, files.is_label_header)
    if header is None:
        cause = "image-level labels need the header ImageID, LabelName, Confidence."
        raise origin.error(cause, "Check {setting}.", "labels", place=file)
    table = _selected(read_table(source, file, header, options.decimal), "ImageID", "LabelName", "Confidence")
    (confidence,) = table.numbers([2])
    if len(unsure := np.flatnonzero((confidence != 0) & (confidence != 1))):
        cause = f"the Confidence is {quoted(table.values(2)[unsure[0]])}, but verified labels have 0 or 1."
        place = table.places.describe(unsure[0])
        raise origin.error(cause, "Set {setting} to the human-verified labels.", "labels", place=place)

    image_names, image = table.keys(0, as_names=True)
    class_names, label = table.keys(1, as_names=True)
    with_boxes = list(map(str, dataset.images.keys))
    image_position = look_up(list(map(path_key, with_boxes)), list(map(path_key, image_names)))
    if with_boxes and image_names and image_position.max() < 0:
        cause = f"its images ({examples(image_names)}) are not those of {source.path} ({examples(with_boxes)})."
        remedy = f"Set {{setting}} to this split's labels, or {origin.setting('look_beside', False)}."
        raise origin.error(cause, remedy, "labels", place=file)
    without_boxes = np.flatnonzero(image_position < 0)
    image_position[without_boxes] = len(with_boxes) + np.arange(len(without_boxes))
    classes = KeyIndex()
    classes.positions(dataset.classes.keys)
    image = image_position[image]
    label = classes.positions(class_names)[label]
    present = confidence == 1
    if not options.labels and not source.path.is_dir():
        cause = f"Read {{count}} from {file}, found beside the boxes."
        dataset = dataset.noted(Note.of("labels-beside", len(table), "image-level label", cause))
    return replace(
        dataset,
        images=Images(names=[*with_boxes, *map(image_names.__getitem__, without_boxes.tolist())]),
        classes=Classes(names=list(classes)),
        tags={"present": Tags(label[present], image[present]), "absent": Tags(label[~present], image[~present])},
    )


def _descriptions(source: Source, file: str) -> dict[str, str]:
    """Names by MID. Some releases have a header, and some have none."""
    first_row = find_header(source, file, files.is_description)
    if first_row is None:
        cause = "class descriptions need rows such as /m/01yrx,Cat."
        raise source.origin.error(cause, "Check {setting}.", "descriptions", place=file)
    table = read_table(source, file, first_row._replace(cells=["LabelName", "DisplayName"]), None, has_header=False)
    return dict(zip(table.values(0).tolist(), table.values(1).tolist(), strict=True))


def _described(dataset: Dataset, labels: Sequence[str], name_of: dict[str, str]) -> Dataset:
    """Every described class, and any other label. Labels that are names already get their MIDs."""
    mid_of = {name.casefold(): mid for mid, name in name_of.items()}
    mids = []
    for label in labels:
        mid = label if label in name_of else mid_of.pop(label.casefold(), label)
        name_of[mid] = name_of[mid] if mid == label and mid in name_of else label
        mids.append(mid)
    classes = Classes(ids=list(name_of), names=[name or mid for mid, name in name_of.items()])
    return dataset.reindexed("label", look_up(list(name_of), mids), classes=classes)
