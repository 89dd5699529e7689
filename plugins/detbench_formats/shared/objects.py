"""Reads a dataset from an Arrow table with one row an image, whose boxes are under `objects`. It knows no files."""

import json
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, get_args

import msgspec
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from detbench.hooks.helpers import Floats, Ints, examples, look_up, quoted, valid_sizes
from detbench.plugin import Boxes, BoxFormat, Classes, Dataset, Images, InputError, Note
from detbench_formats.shared.table import Table, as_floats, int_array, is_list, is_number, is_text, list_lengths
from detbench_formats.shared.table_dataset import SIZE_ROLES, nested_table_dataset
from detbench_formats.shared.table_layout import role_of

OBJECTS = "objects"
SINGULAR = {"bboxes": "bbox", "boxes": "bbox", "categories": "category", "labels": "label", "scores": "score"}
NAME_COLUMNS = ("file_name", "filename", "image_name", "image_path", "image", "image.path")
IMAGE_ROW = "row of the image"  # A header that no table has.
BOX_FORMAT = "box_format"
"""A column that detbench writes, since nothing else says what the four numbers are."""


def objects_dataset(table: Table) -> Dataset:
    """`Table(arrow, origin, places)`. `objects` is a record of lists or a list of records; ClassLabels give names."""
    if OBJECTS not in table.header:
        cause = f"has no `{OBJECTS}` among {examples(table.header, 30)}."
        raise table.origin.error(cause, "Check {setting}.", "format", code="bad-file")
    image, fields = _fields(table)
    per_image = replace(table, arrow=table.arrow.drop_columns([OBJECTS]).flatten())
    images, notes = _images(per_image)
    polygons = fields.pop("segmentation", None)
    objects = Table(pa.table({**fields, IMAGE_ROW: int_array(image)}), table.origin, table.places.take(image))
    dataset = _boxes(_with_box_format(objects, per_image, images, image))
    dataset = dataset.reindexed("image", np.array(dataset.images.keys, dtype=np.int64), images=images)
    dataset = _with_class_labels(dataset, table.arrow.schema)
    return (dataset if polygons is None else _with_masks(dataset, polygons, objects)).noted(*notes)


def _fields(table: Table) -> tuple[Ints, dict[str, pa.Array]]:
    """Each object's row in the table, and its fields."""
    objects = table.arrow[OBJECTS].combine_chunks()
    if is_list(objects.type) and pa.types.is_struct(objects.type.value_type):
        counts = list_lengths(objects)
        fields = dict(zip([field.name for field in objects.type.value_type], objects.flatten().flatten(), strict=True))
    elif pa.types.is_struct(objects.type):
        members = zip(objects.type, objects.flatten(), strict=True)
        lists = {field.name: cells for field, cells in members if is_list(field.type)}
        counts = _equal_lengths(lists, table)
        fields = {name: cells.flatten() for name, cells in lists.items()}
    elif pa.types.is_null(getattr(objects.type, "value_type", objects.type)):
        counts = np.zeros(len(table), dtype=np.int64)
        fields = {}
    else:
        cause = f"`{OBJECTS}` holds {objects.type}, not boxes with their classes."
        raise table.origin.error(cause, "Check {setting}.", "format", code="bad-file")
    fields = {SINGULAR.get(name, name): cells for name, cells in fields.items() if name != "id"}
    return np.repeat(np.arange(len(table)), counts), fields


def _equal_lengths(lists: dict[str, pa.Array], table: Table) -> Ints:
    """Removes the lists that are empty throughout, as an unused `segmentation` is."""
    lengths = {name: list_lengths(cells) for name, cells in lists.items()}
    for name in [name for name in lists if not lengths[name].any() and role_of(SINGULAR.get(name, name)) != "bbox"]:
        del lists[name]
    first = next(iter(lists), None)
    if first is None:
        return np.zeros(len(table), dtype=np.int64)
    for name in lists:
        if (differs := lengths[name] != lengths[first]).any():
            raise table.error(differs.argmax(), f"{quoted(first)} and {quoted(name)} are not equally long.")
    return lengths[first]


def _images(table: Table) -> tuple[Images, list[Note]]:
    header = table.header
    filled = [name for name, cells in zip(header, table.arrow.columns, strict=True) if cells.null_count < len(cells)]
    name_column = next((name for name in NAME_COLUMNS if name in filled and is_text(table.arrow[name].type)), None)
    ids = _one_for_each_row(table, "image_id") if "image_id" in filled else None
    if ids is not None and name_column == "image.path" and not _is_distinct(table.arrow[name_column]):
        name_column = None  # The path is only what the picture was once loaded from.
    names = _one_for_each_row(table, name_column) if name_column else None
    notes = []
    if ids is None and names is None:
        ids = list(range(len(table)))
        cause = f"{table.origin} has no `image_id` or file name, so its {{count}} are numbered by row, from 0."
        notes.append(Note.of("images-numbered", len(table), "image", cause))

    size_columns = next((pair for pair in SIZE_ROLES if {*pair} <= {*filled}), ())
    sizes = valid_sizes(np.column_stack(table.numbers(list(map(header.index, size_columns))))) if size_columns else None
    used = {*NAME_COLUMNS, *size_columns, "image_id", BOX_FORMAT}
    attributes = {
        name: table.values(header.index(name))
        for name in filled
        if name not in used and (is_text(kind := table.arrow[name].type) or is_number(kind) or kind == pa.bool_())
    }
    return Images(ids, names, sizes, complete=True, attributes=attributes), notes


def _is_distinct(cells: pa.ChunkedArray) -> bool:
    return bool(pc.count_distinct(cells).as_py() == len(cells))


def _one_for_each_row(table: Table, name: str) -> list[Any]:
    keys, position = table.keys(table.header.index(name))
    if len(keys) < len(table):
        row = (position != np.arange(len(table))).argmax()
        cause = f"an earlier row has the {name} {quoted(keys[position[row]])} too."
        raise table.error(row, cause, "Give each image one row.")
    return keys


def _with_box_format(objects: Table, per_image: Table, images: Images, image: Ints) -> Table:
    """Datasets on the Hub have corners, or a corner and a size, under the same name."""
    origin = objects.origin
    column = next((column for column, name in enumerate(objects.header) if role_of(name) == "bbox"), None)
    if origin.options.box_format or column is None or not len(objects):
        return objects
    stated = per_image.distinct(per_image.header.index(BOX_FORMAT))[0] if BOX_FORMAT in per_image.header else []
    if len(stated) == 1 and stated[0] in get_args(BoxFormat):
        options = msgspec.structs.replace(origin.options, box_format=stated[0])
        return replace(objects, origin=replace(origin, options=options))
    cause = f"nothing says what the four numbers in {quoted(objects.header[column])} are."
    remedy = "Set {setting} to `xywh` (left top width height), `xyxy` (left top right bottom) or `cxcywh`."
    if is_list(objects.arrow[column].type):
        remedy = " ".join([remedy, *_evidence(objects.lists_of_four(column), images.known_sizes()[image], objects)])
    raise origin.error(cause, remedy, "box_format", code="box-format-needed")


def _evidence(boxes: Floats, sizes: Floats, objects: Table) -> Iterator[str]:
    inside_out = (boxes[:, 2:] < boxes[:, :2]).any(axis=1).sum()
    yield f"As xyxy, {inside_out:,} of {len(boxes):,} boxes would be inside out."
    if (boxes <= 1.001).all():
        yield f"None exceeds 1, so set {objects.origin.setting('normalized', True)} too."
    elif not np.isnan(sizes).all():
        yield f"As xywh, {(boxes[:, :2] + boxes[:, 2:] > sizes + 1).any(axis=1).sum():,} would leave their image."


def _boxes(objects: Table) -> Dataset:
    """Its images are the rows of the table that have boxes."""
    if not len(objects):
        no_rows = np.empty(0, dtype=np.int64)
        return Dataset(no_rows, no_rows, Boxes(np.empty((0, 4)), "xywh"), Images(ids=[]), Classes(names=[]))
    unused = ("image", "image_width", "image_height")
    dataset = nested_table_dataset(objects, {"image_id": IMAGE_ROW, **dict.fromkeys(unused)})
    return replace(dataset, extras={name: column for name, column in dataset.extras.items() if name != "image_id"})


def class_label_names(schema: pa.Schema) -> list[str] | None:
    """The names of the ClassLabel that is the objects' class, from the features that `datasets` keeps in a schema."""
    try:
        fields = _inner(json.loads((schema.metadata or {})[b"huggingface"])["info"]["features"][OBJECTS])
        roles = ("class", "class_id", "category_id")
        labels = [_inner(feature) for name, feature in fields.items() if role_of(SINGULAR.get(name, name)) in roles]
        return next((list(map(str, label["names"])) for label in labels if "names" in label), None)
    except (KeyError, TypeError, ValueError, AttributeError, IndexError):
        return None


def _inner(feature: Any) -> Any:
    """Releases of `datasets` write a list as `[feature]`, or as a Sequence or List with a `feature`."""
    if isinstance(feature, list):
        return feature[0]
    return feature["feature"] if "_type" in feature and "feature" in feature else feature


def _with_class_labels(dataset: Dataset, schema: pa.Schema) -> Dataset:
    names = class_label_names(schema)
    if names is None or dataset.classes.names:
        return dataset
    ids = list(range(len(names)))
    position = look_up(ids, dataset.classes.keys)
    if (unnamed := position[dataset.label] < 0).any():
        row = int(unnamed.argmax())
        cause = f"class {dataset.classes.keys[dataset.label[row]]} is not among the {len(names)} of its ClassLabel."
        raise InputError(cause, "no-class-names", place=dataset.place(row), remedy="Correct it.")
    return dataset.reindexed("label", position, classes=Classes(ids, names, positional=True))


def _with_masks(dataset: Dataset, cells: pa.Array, objects: Table) -> Dataset:
    """`segmentation` as COCO's polygons: for each object, lists of x, y, x, y, ..."""
    part_count = list_lengths(cells) if is_list(cells.type) else np.full(len(cells), not pa.types.is_null(cells.type))
    if not part_count.any():
        return dataset
    if "mask" not in objects.origin.shapes:
        return replace(dataset, unread={**dataset.unread, "masks": int(np.count_nonzero(part_count))})
    from detbench.hooks.shapes import Masks, rows_placed

    parts = cells.flatten() if is_list(cells.type) else cells
    if not (is_list(cells.type) and is_list(parts.type) and is_number(parts.type.value_type)):
        cause = f"`segmentation` holds {cells.type}, and only lists of polygons are read here."
        raise InputError(cause, "bad-file", place=objects.origin, remedy="Save the dataset as COCO JSON.")
    lengths = list_lengths(parts)
    if (is_odd := lengths % 2 == 1).any():
        row = np.repeat(np.arange(len(cells)), part_count)[is_odd.argmax()]
        raise objects.error(row, "a polygon has an odd count of numbers.")
    if len(dataset) < len(cells):
        cause = "some objects have an empty box, so the masks cannot be told apart."
        raise InputError(cause, "bad-file", place=objects.origin, remedy="Remove those objects.")
    points = as_floats(parts.flatten()).reshape(-1, 2)
    with rows_placed(objects.places.describe):
        return replace(dataset, shapes={"mask": Masks.of_polygons(points, lengths // 2, part_count)})
