"""What the reader and the writer agree on: the columns' names, and what is kept beside the rows."""

from typing import Annotated, Any

import msgspec

from detbench.hooks.helpers import Angles
from detbench.plugin import BoxFormat

VERSION = 1
HEADER_KEY = b"detbench"
CATALOG_KEY = b"detbench.catalog"
ROWS_KEY = b"detbench.rows"
"""In a table in memory: how many rows it was made with."""
CATALOG_FILE = "_catalog.json"
LARGEST_CATALOG = 1_000_000_000  # bytes of JSON inside a file
PART_ROWS = 2**20
EXTRA = "extra_"

BOX_COLUMNS: dict[BoxFormat, str] = {
    "xyxy": "xmin ymin xmax ymax",
    "xywh": "x y width height",
    "cxcywh": "cx cy width height",
    "yxyx": "ymin xmin ymax xmax",
}

SHAPE_COLUMNS = {
    "mask": ("mask_polygons", "mask_rle"),
    "keypoints": ("keypoints",),
    "rotated": ("rotated_corners", "rotated_numbers"),
}

Position = Annotated[int, msgspec.Meta(ge=0, lt=2**62)]


class Versioned(msgspec.Struct):
    version: int


class ShapeHeader(msgspec.Struct, omit_defaults=True):
    rows: dict[str, Position] = {}
    """How many rows of the file have each shape."""
    point_count: Annotated[int, msgspec.Meta(ge=0, le=10_000)] = 0
    limbs: list[tuple[Position, Position]] = []
    angles: Angles | None = None
    """Of `rotated_numbers`."""


class Header(Versioned):
    """In the metadata of every file."""

    box_format: BoxFormat
    normalized: bool
    json_extras: list[str] = []
    """Extras of mixed types, whose values are each written as JSON."""
    shapes: ShapeHeader = msgspec.field(default_factory=ShapeHeader)
    """Readers that do not know of shapes skip their columns and get the boxes right, so these need no new version."""
    boxes_derived: bool = False


class Listing(msgspec.Struct):
    ids: list[int | str] | None = None
    names: list[str] | None = None


class TagList(msgspec.Struct):
    label: list[Position]
    image: list[Position] | None = None


class Catalog(Versioned):
    """Every image and class in order, those without boxes too. It is kept once, however many parts there are."""

    images: Listing
    classes: Listing
    image_sizes: list[tuple[float | None, float | None]] | None = None
    complete: bool = False
    positional: bool = False
    merged_ids: list[tuple[int | str, Position]] = []
    tags: dict[str, TagList] = {}
    image_attributes: dict[str, list[Any]] = {}
    """Readers that do not know this key skip it, so it needs no new version."""
    metadata: str = "{}"
    """`Dataset.metadata`, as JSON within a string: COCO's keys in the open would have the file taken for COCO."""
