"""The canonical dataset: ground truth or detections, as columns with one row a box."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from importlib import import_module
from typing import Any

import numpy as np
from numpy.typing import NDArray

from detbench.base.arrays import Flags, Floats, Ints, as_positions, widen_indices
from detbench.base.errors import ArrayError, InputError, default_code
from detbench.base.threads import map_in_threads
from detbench.base.wording import counted, examples, quoted
from detbench.schema.catalogs import Classes, Images
from detbench.schema.columns import Column, as_flags, attribute_columns, flag_column, float_column
from detbench.schema.duplicates import repeated_instances
from detbench.schema.geometries import ALL_SHAPES, BOX_FORMATS, IN_WORDS, BoxFormat
from detbench.schema.indexing import index_classes, index_images
from detbench.schema.notes import Note
from detbench.schema.origin import Origin
from detbench.schema.places import Places
from detbench.schema.shapes import Shapes
from detbench.schema.shapes.boxes import Boxes
from detbench.schema.table import import_pandas
from detbench.schema.tags import Tags
from detbench.schema.validation import OPTIONAL_COLUMNS as OPTIONAL_COLUMNS
from detbench.schema.validation import validate

FEWEST_TO_SHARE = 4_000_000  # numbers
NAMED_COLUMNS = ("extras", "shapes")
RowColumn = NDArray[Any] | Shapes


@dataclass(frozen=True, eq=False, repr=False)
class Dataset:
    """Boxes with their images and classes. Detections have scores; ground truth has none."""

    image: Ints
    """Each row's position in `images`."""
    label: Ints
    """Each row's position in `classes`."""
    boxes: Boxes
    images: Images
    classes: Classes
    score: Floats | None = None
    area: Floats | None = None
    """Stored areas in square pixels; NaN stands for the box's own."""
    crowd: Flags | None = None
    difficult: Flags | None = None
    extras: Mapping[str, NDArray[Any]] = field(default_factory=dict)
    """The objects' attributes: further columns, such as `occluded`."""
    tags: Mapping[str, Tags] = field(default_factory=dict)
    """What is known of classes besides their boxes, by the name of the fact."""
    unread: Mapping[str, int] = field(default_factory=dict)
    """What the files hold that no column does, such as `masks`, and how many rows have it."""
    notes: tuple[Note, ...] = ()
    places: Places | None = None
    origin: Origin = field(default_factory=Origin)
    shapes: Mapping[str, Shapes] = field(default_factory=dict)
    """Other shapes than the boxes, by geometry. Readers leave it empty unless they are asked for one."""
    boxes_derived: bool = False
    """Whether the files state no boxes, so that `boxes` only enclose the shapes. Those are then always read."""
    metadata: Mapping[str, Any] = field(default_factory=dict)
    """What only one format has a place for, such as COCO's `info`: JSON values, under that format's name."""

    def __post_init__(self) -> None:
        widen_indices(self, "image", "label")

    @classmethod
    @default_code("bad-arrays")
    def from_arrays(
        cls,
        *,
        image: Column,
        label: Column,
        boxes: Column | None = None,
        box_format: BoxFormat | None = None,
        masks: Column | None = None,
        keypoints: Column | None = None,
        rotated: Column | None = None,
        normalized: bool = False,
        score: Column | None = None,
        area: Column | None = None,
        crowd: Column | None = None,
        difficult: Column | None = None,
        classes: Column | Mapping[int, str] | None = None,
        all_images: Column | None = None,
        image_sizes: Column | None = None,
        attributes: Mapping[str, Column] | None = None,
        image_attributes: Mapping[str, Column] | None = None,
    ) -> "Dataset":
        """Builds a dataset from lists, arrays or tensors with one row a box. They are copied.

        `image` and `label` hold ids (whole numbers) or names (text). `classes` names the label ids: a list,
        counted from 0, or a mapping. `all_images` lists every image, those without boxes too, and
        `image_sizes` and `image_attributes` have a row for each of them. `attributes` become the `extras`.

        `masks` are RLE dicts, polygons or bitmaps; `keypoints` are (n, points, 3); `rotated` is (n, 4, 2), the corners.
        With one of these, `boxes` may be left out. `normalized` holds for every coordinate.
        """
        shapes: dict[str, Shapes] = {}
        if any(values is not None for values in (masks, keypoints, rotated)):
            from detbench.schema.shapes.from_objects import boxes_around, shapes_from  # Boxes need none of it.

            shapes = shapes_from({"mask": masks, "keypoints": keypoints, "rotated": rotated}, normalized)

        def box_column() -> Boxes:
            if boxes is None and shapes:
                return boxes_around(shapes, is_truth=score is None)
            if boxes is None:
                raise ArrayError("one of `boxes`, `masks`, `keypoints` and `rotated` is needed.")
            if box_format is None:
                raise ArrayError(f"`boxes` need a `box_format`: one of {', '.join(BOX_FORMATS)}.")
            return Boxes(float_column(boxes, "boxes", width=4), box_format, normalized)

        steps: list[Callable[[], Any]] = [
            box_column,
            lambda: index_images(image, all_images, image_sizes, image_attributes),
            lambda: index_classes(label, classes),
            lambda: None if score is None else float_column(score, "score"),
        ]
        is_large = isinstance(boxes, np.ndarray) and boxes.size > FEWEST_TO_SHARE
        answers = map_in_threads(lambda step: step(), steps, share=is_large)
        built, (images, image_positions), (class_catalog, label_positions), scores = answers
        dataset = cls(
            image=image_positions,
            label=label_positions,
            boxes=built,
            images=images,
            classes=class_catalog,
            score=scores,
            area=None if area is None else float_column(area, "area"),
            crowd=None if crowd is None else flag_column(crowd, "crowd"),
            difficult=None if difficult is None else flag_column(difficult, "difficult"),
            extras=attribute_columns(attributes, "attributes"),
            shapes=shapes,
            boxes_derived=boxes is None,
        )
        dataset.validate()
        return dataset

    def __len__(self) -> int:
        return len(self.boxes)

    def __repr__(self) -> str:
        rows = counted(len(self), "object" if self.score is None else "detection")
        return f"<Dataset: {rows}, {counted(len(self.images), 'image')}, {counted(len(self.classes), 'class')}>"

    def to_arrow(self) -> Any:
        """An Arrow table with one row a box, laid out as our Parquet files are. It reads back to the same values."""
        return import_module("detbench.api.frames").as_frame(self, "pyarrow")

    def to_pandas(self) -> Any:
        """As `to_arrow`. What has no row, such as an image without boxes, is kept in the frame's `attrs`."""
        import_pandas()
        return import_module("detbench.api.frames").as_frame(self, "pandas")

    def columns(self) -> dict[str, RowColumn]:
        """Every column that has one row a box. Those of `extras` and `shapes` are named as in `extras.occluded`."""
        columns = {name: getattr(self, name) for name in ("image", "label", "boxes", *OPTIONAL_COLUMNS)}
        for group in NAMED_COLUMNS:
            columns |= {f"{group}.{name}": column for name, column in getattr(self, group).items()}
        return {name: column for name, column in columns.items() if column is not None}

    def with_columns(self, columns: Mapping[str, RowColumn], places: Places | None) -> "Dataset":
        """With other rows, named as by `columns`, on the same images and classes."""
        fields: dict[str, Any] = dict.fromkeys(OPTIONAL_COLUMNS) | {group: {} for group in NAMED_COLUMNS}
        for key, column in columns.items():
            group, dot, name = key.partition(".")
            if dot:
                fields[group][name] = column
            else:
                fields[key] = column
        return replace(self, places=places, **fields)

    def take(self, rows: Ints | Flags) -> "Dataset":
        """These rows, with all the images and classes. They are positions, or a flag for each row."""
        positions = as_positions(rows, len(self))
        columns = {name: column.take(positions) for name, column in self.columns().items()}
        return self.with_columns(columns, self.places and self.places.take(positions))

    def reindexed(self, column: str, new_position: Ints, **catalog: Any) -> "Dataset":
        """Points the `image` or `label` column into a new catalog. Rows whose new position is -1 are dropped."""
        if np.array_equal(new_position, np.arange(len(new_position))):
            return replace(self, **catalog)
        positions = new_position[getattr(self, column)]
        tags = {name: tags.reindexed(column, new_position) for name, tags in self.tags.items()}
        changes: dict[str, Any] = {column: positions, "tags": tags, **catalog}
        dataset = replace(self, **changes)
        return dataset if positions.min(initial=0) >= 0 else dataset.take(np.flatnonzero(positions >= 0))

    def has_rows_of(self, other: "Dataset") -> bool:
        def content(dataset: Dataset) -> list[object]:
            arrays = [array for column in dataset.columns().values() for array in _arrays_of(column)]
            values = [array.tolist() if array.dtype == object else array.tobytes() for array in arrays]
            return [dataset.images.keys, dataset.classes.keys, list(dataset.columns()), *values]

        return content(self) == content(other)

    def duplicate_rows(self) -> Ints:
        """The rows that have the image, class, box, shapes and score of an earlier one."""
        score = [] if self.score is None else [self.score]
        return repeated_instances([self.image, self.label, *self.boxes.values.T, *score], self.shapes.values())

    def read_only(self) -> "Dataset":
        """With views of the columns that cannot be written to."""

        def view(column: RowColumn) -> RowColumn:
            if isinstance(column, Shapes):
                arrays = column.arrays().items()
                return column.with_arrays({name: np.broadcast_to(array, array.shape) for name, array in arrays})
            return np.broadcast_to(column, column.shape)

        return self.with_columns({name: view(column) for name, column in self.columns().items()}, self.places)

    def held_shapes(self) -> set[str]:
        """The kinds of shape that the files hold, whether or not they were read."""
        unread = {shape for shape in ALL_SHAPES if self.unread.get(IN_WORDS[shape])}
        return unread | {shape for shape, column in self.shapes.items() if not column.missing().all()}

    def noted(self, *notes: Note) -> "Dataset":
        return replace(self, notes=(*self.notes, *notes))

    def flags(self, name: str) -> Flags:
        """The `crowd` or `difficult` column, or an attribute such as `ignore`; all false where the dataset has none."""
        column = getattr(self, name) if name in OPTIONAL_COLUMNS else self.extras.get(name)
        return np.zeros(len(self), dtype=np.bool_) if column is None else as_flags(column)

    def areas(self) -> Floats:
        """Stored areas, and the boxes' own where none is stored."""
        return self.boxes.areas() if self.area is None else np.where(np.isnan(self.area), self.boxes.areas(), self.area)

    def outside_image(self) -> Flags:
        """Whether each box is inside out, or leaves its image by more than a twentieth."""
        sizes = np.ones((len(self), 2)) if self.boxes.normalized else self.images.known_sizes()[self.image]
        low, high = self.boxes.to("xyxy").reshape(-1, 2, 2).transpose(1, 0, 2) / sizes  # each (boxes, 2)
        return np.asarray(((low < -0.05) | (high > 1.05) | (high < low)).any(axis=1))

    def rows_by_image(self) -> list[Ints]:
        """The rows of each image, in order."""
        order = np.argsort(self.image, kind="stable")
        ends = np.cumsum(np.bincount(self.image, minlength=len(self.images)))
        return np.split(order, ends)[:-1]

    def in_units(self, normalized: bool) -> "Dataset":
        """With boxes as fractions of their images, or as pixels."""
        if normalized == self.boxes.normalized:
            return self
        sizes = self.images.known_sizes().take(self.image, axis=0)
        if np.isnan(sizes).any():
            raise self._no_sizes_error(np.unique(self.image[np.isnan(sizes).any(axis=1)]).tolist())
        shapes = {geometry: column.in_units(normalized, sizes) for geometry, column in self.shapes.items()}
        return replace(self, boxes=self.boxes.in_units(normalized, sizes), shapes=shapes)

    def _no_sizes_error(self, images: list[int]) -> InputError:
        origin = self.origin
        change = (
            "fractions cannot be turned into pixels"
            if self.boxes.normalized
            else "pixels cannot be turned into fractions"
        )
        names = examples(self.images.keys[image] for image in images)
        cause = f"{change} without image sizes, and there is none for {counted(len(images), 'image')} ({names})."
        remedy = "Set {setting} to the folder of images" if origin.has_reader else "Pass `all_images` and `image_sizes`"
        other_units = origin.setting("normalized", not self.boxes.normalized)
        return origin.error(cause, f"{remedy}, or {other_units} if the boxes are so already.", "images")

    def place(self, row: int) -> str:
        """Where a row came from, for a message."""
        if self.places:
            return self.places.describe(row)
        source = f"{self.origin}, " if self.origin.has_reader or self.origin.role else ""
        return f"{source}row {row} (image {quoted(self.images.keys[self.image[row]])})"

    def validate(self) -> None:
        """Raises ArrayError if the columns do not fit together, and InputError for a number that is not finite."""
        validate(self)


def concatenated(columns: Sequence[Any]) -> RowColumn:
    """The rows of several arrays, or of several columns of one kind of shape."""
    first, *others = columns
    return first.concat(others) if isinstance(first, Shapes) else np.concatenate(columns)


def _arrays_of(column: RowColumn) -> list[NDArray[Any]]:
    return list(column.arrays().values()) if isinstance(column, Shapes) else [column]
