"""The canonical dataset: ground truth or detections, as columns with one row a box."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import compress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from detbench.base.arrays import Flags, Floats, Ints, widen_indices
from detbench.base.errors import ArrayError, InputError, default_code
from detbench.base.threads import map_in_threads
from detbench.base.wording import counted, examples, quoted, unknown
from detbench.schema.catalogs import Classes, Images, Key, look_up, plain_keys
from detbench.schema.columns import Column, factorize, flag_column, float_column, key_column
from detbench.schema.duplicates import repeated_rows
from detbench.schema.notes import Note
from detbench.schema.origin import Origin, Places
from detbench.schema.shapes import Shapes
from detbench.schema.shapes.boxes import BOX_FORMATS, Boxes, BoxFormat
from detbench.schema.tags import Tags

LARGEST_NUMBER = 1e100  # Beyond any real coordinate, and small enough that areas cannot overflow.
FEWEST_TO_SHARE = 4_000_000  # numbers
OPTIONAL_COLUMNS = {"score": np.float64, "area": np.float64, "crowd": np.bool_, "difficult": np.bool_}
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

    def __post_init__(self) -> None:
        widen_indices(self, "image", "label")

    @classmethod
    @default_code("bad-arrays")
    def from_arrays(
        cls,
        *,
        image: Column,
        label: Column,
        boxes: Column,
        box_format: BoxFormat,
        normalized: bool = False,
        score: Column | None = None,
        area: Column | None = None,
        crowd: Column | None = None,
        difficult: Column | None = None,
        classes: Column | Mapping[int, str] | None = None,
        all_images: Column | None = None,
        image_sizes: Column | None = None,
    ) -> "Dataset":
        """Builds a dataset from lists, arrays or tensors with one row a box. They are copied.

        `image` and `label` hold ids (whole numbers) or names (text). `classes` names the label ids: a list,
        counted from 0, or a mapping. `all_images` lists every image, those without boxes too, and
        `image_sizes` gives the width and height of each of them.
        """
        steps: list[Callable[[], Any]] = [
            lambda: float_column(boxes, "boxes", width=4),
            lambda: _index_images(image, all_images, image_sizes),
            lambda: index_classes(label, classes),
            lambda: None if score is None else float_column(score, "score"),
        ]
        share = map_in_threads if isinstance(boxes, np.ndarray) and boxes.size > FEWEST_TO_SHARE else map
        values, (images, image_positions), (class_catalog, label_positions), scores = share(lambda step: step(), steps)
        dataset = cls(
            image=image_positions,
            label=label_positions,
            boxes=Boxes(values, box_format, normalized),
            images=images,
            classes=class_catalog,
            score=scores,
            area=None if area is None else float_column(area, "area"),
            crowd=None if crowd is None else flag_column(crowd, "crowd"),
            difficult=None if difficult is None else flag_column(difficult, "difficult"),
        )
        dataset.validate()
        return dataset

    def __len__(self) -> int:
        return len(self.boxes)

    def __repr__(self) -> str:
        rows = counted(len(self), "object" if self.score is None else "detection")
        return f"<Dataset: {rows}, {counted(len(self.images), 'image')}, {counted(len(self.classes), 'class')}>"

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

    def take(self, rows: Ints) -> "Dataset":
        """These rows, with all the images and classes."""
        columns = {name: column.take(rows) for name, column in self.columns().items()}
        return self.with_columns(columns, self.places and self.places.take(rows))

    def reindexed(self, column: str, new_position: Ints, **catalog: Any) -> "Dataset":
        """Points the `image` or `label` column into a new catalog. Rows whose new position is -1 are dropped."""
        if np.array_equal(new_position, np.arange(len(new_position))):
            return replace(self, **catalog)
        positions = new_position[getattr(self, column)]
        tags = {name: own.reindexed(column, new_position) for name, own in self.tags.items()}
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
        """The rows that have the image, class, box and score of an earlier one."""
        score = [] if self.score is None else [self.score]
        return repeated_rows([self.image, self.label, *self.boxes.values.T, *score])

    def read_only(self) -> "Dataset":
        """With views of the columns that cannot be written to."""

        def view(column: RowColumn) -> RowColumn:
            if isinstance(column, Shapes):
                arrays = column.arrays().items()
                return column.with_arrays({name: np.broadcast_to(array, array.shape) for name, array in arrays})
            return np.broadcast_to(column, column.shape)

        return self.with_columns({name: view(column) for name, column in self.columns().items()}, self.places)

    def noted(self, *notes: Note) -> "Dataset":
        return replace(self, notes=(*self.notes, *notes))

    def flags(self, name: str) -> Flags:
        """The `crowd` or `difficult` column; all false where the dataset has none."""
        column: Flags | None = getattr(self, name)
        return np.zeros(len(self), dtype=np.bool_) if column is None else column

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
            unsized = [self.images.keys[at] for at in np.unique(self.image[np.isnan(sizes).any(axis=1)]).tolist()]
            remedy = f"Set {self.origin.setting('images')} to the folder of images"
            raise InputError(
                f"{self.origin}: {'pixels' if normalized else 'fractions'} cannot be turned into "
                f"{'fractions' if normalized else 'pixels'} without image sizes, and there is none for "
                f"{counted(len(unsized), 'image')} ({examples(unsized)}). "
                f"{remedy if self.origin.path else 'Pass `all_images` and `image_sizes`'}, or "
                f"{self.origin.setting('normalized', normalized)} if the boxes are so already."
            )
        shapes = {geometry: column.in_units(normalized, sizes) for geometry, column in self.shapes.items()}
        return replace(self, boxes=self.boxes.in_units(normalized, sizes), shapes=shapes)

    def place(self, row: int) -> str:
        """Where a row came from, for a message."""
        if self.places:
            return self.places.describe(row)
        source = f"{self.origin}, " if self.origin.path or self.origin.role else ""
        return f"{source}row {row} (image {quoted(self.images.keys[self.image[row]])})"

    def validate(self) -> None:
        """Raises ArrayError if the columns do not fit together, and InputError for a number that is not finite."""
        if not isinstance(self.boxes, Boxes):
            raise ArrayError(f"`boxes` must be a Boxes, not {type(self.boxes).__name__}.")
        if self.boxes.format not in BOX_FORMATS:
            raise ArrayError(unknown("box_format", self.boxes.format, BOX_FORMATS))
        _require_array("boxes", self.boxes.values, np.float64, (len(self), 4))
        for name, dtype in OPTIONAL_COLUMNS.items():
            if getattr(self, name) is not None:
                _require_array(name, getattr(self, name), dtype, (len(self),))
        for name, column in self.extras.items():
            _require_array(name, column, None, (len(self),))
        _require_catalog("image", self.image, self.images, len(self))
        _require_catalog("label", self.label, self.classes, len(self))
        for tags in self.tags.values():
            _require_catalog("label", tags.label, self.classes, len(tags))
            if tags.image is not None:
                _require_catalog("image", tags.image, self.images, len(tags))
        if self.images.sizes is not None:
            _require_array("image sizes", self.images.sizes, np.float64, (len(self.images), 2))

        self._require_finite("the box", self.boxes.values)
        if self.score is not None:
            self._require_finite("the score", self.score)
        if self.area is not None:
            self._require_finite("the area", np.where(np.isnan(self.area), 0, self.area))

    def _require_finite(self, what: str, column: Floats) -> None:
        if not (-LARGEST_NUMBER <= column.min(initial=0) <= column.max(initial=0) <= LARGEST_NUMBER):  # NaN fails.
            row = int(np.argwhere(~(np.abs(column) <= LARGEST_NUMBER))[0, 0])
            raise InputError(
                f"{self.place(row)}: {what} is {column[row].tolist()}, but numbers must be finite and below "
                f"{LARGEST_NUMBER}. Correct or remove it."
            )


def _arrays_of(column: RowColumn) -> list[NDArray[Any]]:
    return list(column.arrays().values()) if isinstance(column, Shapes) else [column]


def _require_array(name: str, column: object, dtype: type | None, shape: tuple[int, ...]) -> None:
    if not isinstance(column, np.ndarray) or column.dtype != (dtype or column.dtype):
        found = column.dtype if isinstance(column, np.ndarray) else type(column).__name__
        raise ArrayError(f"`{name}` must be a NumPy array{f' of {dtype.__name__}' if dtype else ''}, not {found}.")
    if column.shape != shape:
        raise ArrayError(f"`{name}` has the shape {column.shape}, where {shape} is needed to fit the other columns.")


def _require_catalog(name: str, positions: Ints, catalog: Images | Classes, rows: int) -> None:
    _require_array(name, positions, np.int64, (rows,))
    if catalog.ids is not None and len(catalog.ids) != len(catalog):
        raise ArrayError(f"there are {len(catalog.ids)} {name} ids but {len(catalog)} names.")
    if rows and not 0 <= positions.min() <= positions.max() < len(catalog):
        raise ArrayError(f"`{name}` must hold positions from 0 to {len(catalog) - 1}.")


def _as_catalog(keys: list[Key]) -> dict[str, Any]:
    """Text is taken for names, anything else for ids."""
    return {"names": keys} if keys and set(map(type, keys)) == {str} else {"ids": keys}


def _positions_in(listed: Sequence[Key], keys: list[Key], column: str, listing: str) -> Ints:
    listed = plain_keys(listed)
    if len(set(listed)) < len(listed):
        twice = [key for key, count in Counter(listed).items() if count > 1]
        raise InputError(f"`{listing}` holds {examples(twice)} more than once. List each once.")
    positions = look_up(listed, plain_keys(keys))
    if positions.min(initial=0) < 0:
        missing = examples(compress(keys, positions < 0))
        raise InputError(f"`{column}` holds {missing}, which `{listing}` lacks. Add them to it.")
    return positions


def _index_images(image: Column, all_images: Column | None, image_sizes: Column | None) -> tuple[Images, Ints]:
    keys, positions = factorize(key_column(image, "image"))
    if all_images is None:
        if image_sizes is not None:
            raise ArrayError("`image_sizes` has one row for each of `all_images`, which is missing.")
        return Images(**_as_catalog(keys)), positions
    listed = key_column(all_images, "all_images").tolist()
    sizes = None if image_sizes is None else float_column(image_sizes, "image_sizes", width=2)
    images = Images(**_as_catalog(listed), sizes=None if sizes is None else valid_sizes(sizes), complete=True)
    return images, _positions_in(listed, keys, "image", "all_images")[positions]


def index_classes(label: Column, classes: Column | Mapping[int, str] | None) -> tuple[Classes, Ints]:
    keys, positions = factorize(key_column(label, "label"))
    if classes is None:
        return Classes(**_as_catalog(keys)), positions
    named = class_mapping(classes)
    ids, names = list(named), list(named.values())
    listed = names if "names" in _as_catalog(keys) else ids
    return Classes(ids, names), _positions_in(listed, keys, "label", "classes")[positions]


def class_mapping(classes: Column | Mapping[int, str]) -> dict[Key, str]:
    """Names by id, from a list or a mapping."""
    if isinstance(classes, str):
        raise ArrayError(f"`classes` must be a list of names or a mapping from ids to names, not {quoted(classes)}.")
    named = classes if isinstance(classes, Mapping) else dict(enumerate(key_column(classes, "classes").tolist()))
    return dict(zip(key_column(list(named), "classes").tolist(), map(str, named.values()), strict=True))


def valid_sizes(sizes: Floats) -> Floats:
    """(images, 2), with NaN for each image whose width or height is missing, zero or absurd."""
    return np.where(((sizes > 0) & (sizes < LARGEST_NUMBER)).all(axis=1, keepdims=True), sizes, np.nan)
