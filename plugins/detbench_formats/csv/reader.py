"""Reads a table with one row a box."""

import os
import re
from collections.abc import Mapping, Sequence

import numpy as np

from detbench.hooks.helpers import Floats, Ints, Key, KeyIndex, examples, plain_keys, quoted, valid_sizes
from detbench.plugin import Boxes, Classes, Dataset, Images, InputError, Source
from detbench_formats.csv.columns import (
    ANGLES,
    FURTHER_CORNERS,
    assign_roles,
    box_roles,
    folded,
    is_header,
    missing_column,
    one_each,
    role_of,
)
from detbench_formats.csv.options import CsvOptions
from detbench_formats.shared.corners import assume_corner
from detbench_formats.shared.headers import Header, find_header, possible_headers, table_files
from detbench_formats.shared.table import Table, read_table

IMAGE, CLASS = ("image", "image_id"), ("class", "category_id", "class_id")
SIZES = (("image_width", "image_height"), ("width", "height"))
WHOLE = re.compile(r"(-?\d+)(?:[.,]0+)?")
"""Data frames write the class 3 as 3.0."""


def read_file(source: Source, options: CsvOptions) -> Dataset:
    file, origin = _the_file(source), source.origin
    stated = options.columns if isinstance(options.columns, dict) else {}
    header = _header(source, file, options.columns)
    table = read_table(source, file, header, has_header=not isinstance(options.columns, list))
    column = one_each(_with_class_ids(table, assign_roles(table.header, stated, origin)), table.header, origin)
    box, box_format = box_roles(column, table.header, origin)
    for roles in (IMAGE, CLASS):
        if column.keys().isdisjoint(roles):
            raise missing_column(roles[0], table.header, origin)

    size = next((pair for pair in SIZES if set(pair) <= column.keys() - set(box)), ())
    numeric = [*box, *size, *(role for role in ("score", "area") if role in column)]
    numbers = table.numbers([column[role] for role in numeric], options.decimal)
    image_names, image_ids, image = _keys(table, column.get("image"), column.get("image_id"))
    sizes = _image_sizes(table, size, numbers, Boxes(numbers[:, :4], box_format), image) if size else None
    if box[2] == "width" and "width" not in stated:
        _require_box_sizes(table, column, numbers[:, 2:4], image)

    has_box = np.asarray(~np.isnan(numbers[:, :4]).all(axis=1))  # A row with nothing but an image lists that image.
    if not has_box.all():
        has_box |= ~table.blank(next(column[role] for role in CLASS if role in column))
    table, numbers = table.take(has_box), numbers[has_box]
    table.require_filled(numbers[:, :4], [column[role] for role in box])
    _require_upright(table, options.decimal)
    id_role = next((role for role in CLASS[1:] if role in column), "")
    class_names, class_ids, label = _keys(table, column.get("class"), column.get(id_role))
    optional = dict(zip(numeric, numbers.T, strict=True))
    return Dataset(
        image=image[has_box],
        label=label,
        boxes=Boxes(np.ascontiguousarray(numbers[:, :4]), box_format),
        images=Images(image_ids, image_names, sizes),
        classes=Classes(class_ids, class_names, positional=id_role == "class_id"),
        score=_scores(table, optional["score"], column["score"]) if "score" in column else None,
        area=optional["area"].copy() if "area" in column else None,
        crowd=table.flags(column["crowd"]) if "crowd" in column else None,
        difficult=table.flags(column["difficult"]) if "difficult" in column else None,
        extras={name: table.texts(at) for at, name in enumerate(table.header) if name and at not in column.values()},
        notes=assume_corner(origin) if box[0] == "x" else (),
        places=table.places,
    )


def _the_file(source: Source) -> str:
    files = table_files(source)
    files = [file for file in files if find_header(source, file, is_header)] or files
    if len(files) != 1:
        held = f"several tables ({examples(map(os.path.basename, files))})" if files else "no .csv file"
        raise InputError(f"{source.path}: holds {held}. Give the path of one file.")
    return files[0]


def _header(source: Source, file: str, columns: Mapping[str, str | None] | Sequence[str] | None) -> Header:
    """The line with the most known names, and of several the widest, for the message about what it lacks."""
    lines = list(possible_headers(source.head(file)))
    if not lines:
        cause = "has no commas, semicolons or tabs between columns" if source.head(file).strip() else "is empty"
        raise InputError(f"{file}: the file {cause}. Save it again as CSV, or check the format.")
    if isinstance(columns, Sequence):
        fitting = next((line for line in lines if len(line.cells) == len(columns)), lines[0])
        return Header(list(columns), fitting.delimiter, 0)
    own = {folded(name) for name in (columns or {}).values() if name}
    return max(
        lines,
        key=lambda line: (sum(bool(role_of(cell)) or folded(cell) in own for cell in line.cells), len(line.cells)),
    )


def _with_class_ids(table: Table, roles: dict[str, list[int]]) -> dict[str, list[int]]:
    """Of two class columns, as in YOLOv5's `class` and `name`, one that holds only whole numbers is the id."""
    columns = roles.get("class", [])
    if len(columns) != 2 or not roles.keys().isdisjoint(CLASS[1:]):
        return roles
    ids = [at for at in columns if all(map(WHOLE.fullmatch, filter(None, table.distinct(at)[0])))]
    return roles | {"class_id": ids, "class": [at for at in columns if at not in ids]} if len(ids) == 1 else roles


def _keys(table: Table, name_at: int | None, id_at: int | None) -> tuple[list[str] | None, list[Key] | None, Ints]:
    """The names and ids of the images or classes, and each row's position among them."""
    if id_at is None:
        assert name_at is not None
        names, position = _without_decimals(*table.names(name_at))
        return names, None, position
    texts, position = _without_decimals(*table.names(id_at))
    ids = list(plain_keys(texts))
    if name_at is None:
        return None, ids, position
    names, name = table.names(name_at)
    name_of_id = name[_first_rows(position)]
    if len(rows := np.flatnonzero(name_of_id[position] != name)):
        row = rows[0]
        raise InputError(
            f"{table.places.describe(row)}: {table.header[id_at]} {quoted(ids[position[row]])} is "
            f"{quoted(names[name[row]])} here, but {quoted(names[name_of_id[position[row]]])} above. Correct it."
        )
    return [names[at] for at in name_of_id.tolist()], ids, position


def _without_decimals(texts: list[str], position: Ints) -> tuple[list[str], Ints]:
    if not all(map(WHOLE.fullmatch, texts)):
        return texts, position
    index = KeyIndex()
    new_position = index.positions([WHOLE.sub(r"\1", text) for text in texts])
    return list(index), new_position[position]


def _first_rows(position: Ints) -> Ints:
    first = np.empty(position.max(initial=-1) + 1, dtype=np.int64)
    first[position[::-1]] = np.arange(len(position))[::-1]  # Of several assignments to one place, the last stays.
    return first


def _image_sizes(table: Table, roles: Sequence[str], numbers: Floats, boxes: Boxes, image: Ints) -> Floats | None:
    """Beside a whole box, `width` and `height` either repeat its size or are the image's, as TensorFlow has them."""
    stated = numbers[:, 4:6]
    with np.errstate(invalid="ignore"):  # Infinities are reported later, with their place.
        if "width" in roles and not (np.abs(stated - boxes.to("xywh")[:, 2:]) > 1.001).any():
            return None
    stated = valid_sizes(stated)
    sizes = np.full((image.max(initial=-1) + 1, 2), np.nan)
    known = np.flatnonzero(~np.isnan(stated[:, 0]))[::-1]
    sizes[image[known]] = stated[known]
    if len(differing := known[(sizes[image[known]] != stated[known]).any(axis=1)]):
        raise InputError(
            f"{table.places.describe(differing[-1])}: {' and '.join(roles)} differ from those of an earlier row of the "
            f"image{', and are not the size of each box either' if 'width' in roles else ''}. Correct them, or set "
            f"{table.source.origin.setting(f'columns.{roles[0]}', 'null')} to leave them unread."
        )
    return sizes


def _require_box_sizes(table: Table, column: Mapping[str, int], size: Floats, image: Ints) -> None:
    """`width` and `height` may be the image's, with the rest of the box under names that we do not know."""
    spare = [name for at, name in enumerate(table.header) if name and at not in column.values()]
    first = _first_rows(image)
    if len(spare) >= 2 and len(first) < len(image) and (size == size[first][image]).all():
        origin = table.source.origin
        raise InputError(
            f"{origin}: width and height are the same for all boxes of an image, so they may be the image's. Name "
            f"the box's columns among {examples(spare)} with {origin.setting('columns')} or, if these are the "
            f"box's, set {origin.setting('columns.width', table.header[column['width']])}."
        )


def _require_upright(table: Table, decimal: str | None) -> None:
    for at, name in enumerate(table.header):
        if folded(name) in FURTHER_CORNERS:
            raise InputError(
                f"{table.source.path}: {quoted(name)} means four corners, and only upright boxes are read."
            )
        if folded(name) in ANGLES:
            angle = np.nan_to_num(table.numbers([at], decimal))
            if angle.any():
                raise InputError(
                    f"{table.places.describe(np.argmax(angle != 0))}: the box is rotated, and only upright ones are "
                    f"read. If {quoted(name)} means something else, rename the column."
                )


def _scores(table: Table, score: Floats, column: int) -> Floats | None:
    """Ground truth in a table that is laid out for detections has scores of 1, or some left from pre-labelling."""
    missing = np.isnan(score)
    if missing.all() or (table.source.origin.role == "ground_truth" and (missing.any() or (score == 1).all())):
        return None
    table.require_filled(score[:, None], [column])
    return score.copy()
