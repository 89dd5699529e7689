"""Reads a dataset from an Arrow table with one row a box. It knows no files: CSV, Open Images and Parquet share it."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa

from detbench.hooks.helpers import (
    CatalogBuilder,
    Flags,
    Floats,
    Ints,
    Key,
    Origin,
    examples,
    map_in_threads,
    plain_key,
    quoted,
    valid_sizes,
)
from detbench.plugin import Boxes, Classes, Dataset, Images, Note
from detbench_formats.shared.table import FEWEST_TO_SHARE, Table, is_list
from detbench_formats.shared.table_layout import ANGLES, FURTHER_CORNERS, Layout, folded, layout_of, only_class, role_of

SIZE_ROLES = (("image_width", "image_height"), ("width", "height"))


def table_dataset(table: Table, stated_columns: Mapping[str, str | None]) -> Dataset:
    """A whole table, such as `Table(arrow, origin, places)`."""
    layout = layout_of(table, stated_columns)
    dataset = read_rows(table, layout).noted(*corner_notes(table.origin, layout))
    if dataset.score is None:
        return dataset
    # Ground truth in a table that is laid out for detections has scores of 1, or some left from pre-labelling.
    missing = np.isnan(dataset.score)
    if missing.all() or (table.origin.role == "ground_truth" and (missing.any() or (dataset.score == 1).all())):
        return replace(dataset, score=None)
    replace(table, places=dataset.places or table.places).require_filled(dataset.score, layout.columns["score"])
    return dataset


def nested_table_dataset(table: Table, stated_columns: Mapping[str, str | None]) -> Dataset:
    """As `table_dataset`, for JSON's values. `{"box": {"x1": 0}}` has the column `box.x1`. Other lists are unread."""
    arrow = table.arrow.flatten()
    kept = []
    unread = {}
    for column, (name, cells) in enumerate(zip(arrow.column_names, arrow.columns, strict=True)):
        is_box = is_list(cells.type) and name == stated_columns.get("bbox", name if role_of(name) == "bbox" else None)
        if cells.null_count == len(cells) > 0:
            continue
        if is_box or not pa.types.is_nested(cells.type):
            kept.append(column)
        elif count := len(cells) - cells.null_count:
            unread[f"`{name}`"] = count
    dataset = table_dataset(replace(table, arrow=arrow.select(kept)), stated_columns)
    return replace(dataset, unread={**dataset.unread, **unread})


def corner_notes(origin: Origin, layout: Layout) -> tuple[Note, ...]:
    """Some tools fill `x` and `y` with a box's corner, and others with its centre.

    Detections are checked against the ground truth. Nothing would catch a wrong guess about both.
    """
    if layout.box[0] != "x" or layout.exact or origin.options.box_format:
        return ()
    if origin.role != "detections":
        cause = "x and y could be a box's top left corner or its centre."
        remedy = "Set {setting} for the corner, or `cxcywh` for the centre."
        raise origin.error(cause, remedy, "box_format", "xywh", code="box-format-needed")
    cause = f"x and y in {origin} were read as the top left corner."
    remedy = f"Set {origin.setting('box_format')} to be sure."
    return (Note.of("corner-assumed", 1, "table", cause, remedy=remedy, setting=origin.config_key("box_format")),)


def read_rows(table: Table, layout: Layout) -> Dataset:
    """A table, or a part of one. A missing score is NaN: what that means depends on the whole."""
    columns = layout.columns
    size_roles = next((pair for pair in SIZE_ROLES if set(pair) <= columns.keys() - set(layout.box)), ())
    numeric = [role for role in (*layout.box, *size_roles, "score", "area") if role in columns and role != "bbox"]
    steps: list[Callable[[], Any]] = [
        partial(table.numbers, [columns[role] for role in numeric]),
        partial(_catalog, table, "image", columns.get("image_id"), columns.get("image")),
    ]
    answers = map_in_threads(lambda step: step(), steps, share=len(table) > FEWEST_TO_SHARE)
    number_columns, (image_ids, image_names, image) = answers
    numbers = dict(zip(numeric, number_columns, strict=True))
    if "bbox" in layout.box:
        boxes = Boxes(table.lists_of_four(columns["bbox"]), layout.box_format)
    else:
        boxes = Boxes(np.column_stack([numbers[role] for role in layout.box]), layout.box_format)

    sizes = _image_sizes(table, {role: numbers[role] for role in size_roles}, boxes, image) if size_roles else None
    if "width" in layout.box and not (layout.width_stated or layout.exact):
        _require_box_sizes(table, layout, boxes.values[:, 2:], image)

    has_box = _has_box(table, layout, boxes.values, numbers.get("score"))
    table = table.filter(has_box)
    rows = slice(None) if has_box.all() else has_box
    for role in layout.box:
        if role in numbers:
            table.require_filled(numbers[role][rows], columns[role])
    if not layout.exact:
        _require_upright(table)
    classes, label = _classes(table, layout)
    optional: dict[str, Any] = {role: numbers[role][rows] for role in ("score", "area") if role in columns}
    optional |= {role: table.flags(columns[role]) for role in ("crowd", "difficult") if role in columns}
    return Dataset(
        image=image[rows],
        label=label,
        boxes=replace(boxes, values=boxes.values[rows]),
        images=Images(image_ids, image_names, sizes),
        classes=classes,
        extras={name: table.values(column, as_stored=layout.exact) for name, column in layout.extras.items()},
        places=table.places,
        **optional,
    )


def _has_box(table: Table, layout: Layout, boxes: Floats, score: Floats | None) -> Flags:
    """A row whose box is empty or all zeros only lists its image, unless it has a detection's confidence score."""
    candidates = np.flatnonzero(np.isnan(boxes[:, 2]) | (boxes[:, 2] == 0))
    no_box = np.isnan(boxes[candidates]).all(axis=1)
    if not layout.exact:
        no_box |= (boxes[candidates] == 0).all(axis=1)
    if score is not None and table.origin.role != "ground_truth":
        no_box &= ~(score[candidates] > 0)
    has_box = np.ones(len(boxes), dtype=np.bool_)
    has_box[candidates[no_box]] = False
    return has_box


def _classes(table: Table, layout: Layout) -> tuple[Classes, Ints]:
    if layout.class_id is None and "class" not in layout.columns:
        return Classes([plain_key(only_class(table.origin) or 0)]), np.zeros(len(table), dtype=np.int64)
    ids, names, label = _catalog(table, "class", layout.class_id, layout.columns.get("class"))
    return Classes(ids, names, positional="class_id" in layout.columns), label


def _catalog(
    table: Table, kind: str, id_column: int | None, name_column: int | None
) -> tuple[list[Key] | None, list[str] | None, Ints]:
    """The ids and names of the images or classes, and each row's position among them."""
    if id_column is None:
        assert name_column is not None
        return None, *table.keys(name_column, as_names=True)
    ids, position = table.keys(id_column)
    if name_column is None:
        return ids, None, position
    names, name_position = table.keys(name_column, as_names=True)
    name_of_id = name_position[_first_rows(position)]  # (ids,)
    if (clashing := name_of_id[position] != name_position).any():
        row = clashing.argmax()
        both_names = names[name_of_id[position[row]]], names[name_position[row]]
        error = CatalogBuilder.name_clash(table.places.describe(row), kind, ids[position[row]], *both_names)
        raise error if table.typed else table.error(row, error.cause, error.remedy)
    return ids, [names[name] for name in name_of_id.tolist()], position


def _first_rows(position: Ints) -> Ints:
    first = np.empty(position.max(initial=-1) + 1, dtype=np.int64)
    first[position[::-1]] = np.arange(len(position))[::-1]  # Of several assignments to one place, the last stays.
    return first


def _image_sizes(table: Table, columns: Mapping[str, Floats], boxes: Boxes, image: Ints) -> Floats | None:
    """Beside a whole box, `width` and `height` either repeat its size or are the image's, as TensorFlow has them."""
    width, height = columns.values()  # each (rows,)
    if "width" in columns:
        with np.errstate(invalid="ignore"):  # Infinities are reported later, with their place.
            if not (np.abs(np.column_stack([width, height]) - boxes.to("xywh")[:, 2:]) > 1.001).any():
                return None
    # Rows come image by image as a rule, so only those that differ from the row above need a look.
    is_new = np.ones(len(image), dtype=np.bool_)
    is_new[1:] = (image[1:] != image[:-1]) | (width[1:] != width[:-1]) | (height[1:] != height[:-1])
    rows = np.flatnonzero(is_new & ~np.isnan(width))[::-1]  # Backwards, so that an image's first row is assigned last.
    row_sizes = valid_sizes(np.column_stack([width[rows], height[rows]]))
    known = ~np.isnan(row_sizes[:, 0])
    sizes = np.full((image.max(initial=-1) + 1, 2), np.nan)
    sizes[image[rows[known]]] = row_sizes[known]
    if len(differing := rows[known & (sizes[image[rows]] != row_sizes).any(axis=1)]):
        not_boxes = ", and are not the size of each box either" if "width" in columns else ""
        cause = f"{' and '.join(columns)} differ from those of an earlier row of the image{not_boxes}."
        remedy = "Correct them, or set {setting} to leave them unread."
        place = table.places.describe(differing[-1])
        raise table.origin.error(cause, remedy, f"columns.{next(iter(columns))}", "null", code="bad-file", place=place)
    return sizes


def _require_box_sizes(table: Table, layout: Layout, box_sizes: Floats, image: Ints) -> None:
    """`width` and `height` may be the image's, with the rest of the box under names that we do not know."""
    if len(layout.extras) < 2:
        return
    first = _first_rows(image)
    if len(first) < len(image) and (box_sizes == box_sizes[first][image]).all():
        cause = "width and height are the same for all boxes of an image, so they may be the image's."
        as_they_are = table.origin.setting("columns.width", table.header[layout.columns["width"]])
        remedy = f"Name the box's columns among {examples(layout.extras)} with {{setting}} or, if these are the box's,"
        raise table.origin.error(cause, f"{remedy} set {as_they_are}.", "columns", code="bad-file")


def _require_upright(table: Table) -> None:
    for column, heading in enumerate(table.header):
        remedy = f"If {quoted(heading)} means something else, rename the column."
        if folded(heading) in FURTHER_CORNERS and len(table):
            raise table.error(0, "the box has four corners, and only upright boxes are read.", remedy)
        if folded(heading) in ANGLES and (rotated := np.nan_to_num(table.numbers([column])[0]) != 0).any():
            raise table.error(rotated.argmax(), "the box is rotated, and only upright ones are read.", remedy)
