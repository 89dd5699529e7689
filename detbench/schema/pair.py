"""What a metric is given."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from detbench.base.arrays import Flags, Floats, Ints
from detbench.schema.dataset import Dataset
from detbench.schema.filters import IN_REGION, Filter
from detbench.schema.geometries import SHAPE_OF, Geometry, GeometryName
from detbench.schema.notes import Note
from detbench.schema.shapes import Shapes
from detbench.schema.slices import OBJECT_ID
from detbench.schema.task import Detections, Objects, Task

if TYPE_CHECKING:
    from detbench.engine.protocol import Protocol
    from detbench.geometry.overlap import Overlap

ROW = "detbench.row"
"""The key in `extras` of the numbers by which the match table traces rows through a metric."""


@dataclass(frozen=True, eq=False)
class Pair:
    """Ground truth and detections with the same images, classes and units. Rows keep their file order.

    Images and classes stand in the ground truth's id order or, where it has no ids, in name order. Those that
    only the detections have come last.
    """

    truth: Dataset
    detections: Dataset
    class_names: tuple[str, ...]
    """A distinct name for each class."""
    fit: float | None = None
    """The share of the most confident detections that lie on an object of their class. None if nothing was checked."""
    filter: Filter = field(default_factory=Filter)
    """What has been applied to the two sides."""
    options: Geometry = field(default_factory=Geometry)
    """The geometry that the metric is to score, and its options. The fields below follow from it."""
    default_overlap: Callable[[], "Overlap[Any]"] | None = None
    ignored: Flags | None = None
    """The objects that the geometry itself leaves out, such as people without a labelled keypoint."""
    without_shape: Flags | None = None
    """Those of them that lack the shape, under `missing_shapes: ignore`."""
    outside_slice: Flags | None = None
    """The objects that an object slice adds to `ignored`."""
    detection_area: Floats | None = None
    geometry_notes: tuple[Note, ...] = ()
    object_slices: Mapping[str, Flags] = field(default_factory=dict)

    @property
    def geometry(self) -> GeometryName:
        return self.options.geometry or "box"

    def shapes(self, side: Dataset) -> Shapes:
        """What the geometry compares of `truth` or of `detections`."""
        return side.boxes if self.geometry == "box" else side.shapes[SHAPE_OF[self.geometry]]

    def overlap_name(self) -> str:
        """For titles and legends: `box IoU`, `mask IoU`, `OKS`."""
        return "OKS" if self.geometry == "keypoints" else f"{self.geometry} IoU"

    @property
    def scores(self) -> Floats:
        return np.empty(0) if self.detections.score is None else self.detections.score

    @property
    def normalized(self) -> bool:
        """Whether boxes are fractions of their images, which they stay only when sizes are unknown."""
        return self.truth.boxes.normalized

    def ignored_objects(self) -> Flags:
        return np.zeros(len(self.truth), dtype=np.bool_) if self.ignored is None else self.ignored

    def with_object_ids(self) -> "Pair":
        """With `id` among the ground truth's extras. Objects that have none are numbered from 1, as they were read."""
        extras = {OBJECT_ID: np.arange(1, len(self.truth) + 1), **self.truth.extras}
        return replace(self, truth=replace(self.truth, extras=extras))

    def take(self, objects: Ints | Flags | None = None, detections: Ints | Flags | None = None) -> "Pair":
        """These rows of each side, with what the geometry has worked out for them. None keeps a side whole."""
        pair = self
        if objects is not None:
            ignored = None if self.ignored is None else self.ignored[objects]
            without_shape = None if self.without_shape is None else self.without_shape[objects]
            outside_slice = None if self.outside_slice is None else self.outside_slice[objects]
            pair = replace(pair, ignored=ignored, without_shape=without_shape, outside_slice=outside_slice)
            pair = replace(pair, truth=self.truth.take(objects))
        if detections is not None:
            area = None if self.detection_area is None else self.detection_area[detections]
            pair = replace(pair, detections=self.detections.take(detections), detection_area=area)
        return pair

    def task(
        self,
        protocol: "Protocol",
        *,
        ignored: Flags | None = None,
        reusable: Flags | None = None,
        region: Flags | None = None,
        optional: Flags | None = None,
    ) -> Task:
        """The engine's input, with every row of both sides, in the pair's geometry.

        Where the protocol's overlap is for another shape, the geometry's usual one takes its place.
        `optional` flags detections and the others flag objects, as `Detections` and `Objects` describe them.
        """
        truth = self.truth
        no_object = np.zeros(len(truth), dtype=np.bool_)
        if self.default_overlap and protocol.overlap.shape != SHAPE_OF[self.geometry]:
            protocol = replace(protocol, overlap=self.default_overlap())
        if self.ignored is not None:
            ignored = self.ignored if ignored is None else ignored | self.ignored
        objects = Objects(
            truth.image,
            truth.label,
            self.shapes(truth),
            truth.areas(),
            ignored=no_object if ignored is None else ignored,
            reusable=no_object if reusable is None else reusable,
            region=no_object if region is None else region,
            slices=self.object_slices,
            row=truth.extras.get(ROW),
        )
        detections = self.detections
        if self.filter.classes("regions"):
            in_region = detections.extras[IN_REGION]
            optional = in_region if optional is None else optional | in_region
        scored = Detections(
            detections.image,
            detections.label,
            self.shapes(detections),
            self.scores,
            optional,
            self.detection_area,
            row=detections.extras.get(ROW),
        )
        return Task(objects, scored, len(self.class_names), protocol)

    def counts(self, countable: Flags | None = None, detection_label: Ints | None = None) -> dict[str, dict[str, int]]:
        """The objects and detections of each class.

        `countable` flags the objects to count, and `detection_label` has the classes of the detections to count.
        """
        object_label = self.truth.label if countable is None else self.truth.label[countable]
        detection_label = self.detections.label if detection_label is None else detection_label
        return class_counts(self.class_names, object_label, detection_label)


def class_counts(names: Sequence[str], object_label: Ints, detection_label: Ints) -> dict[str, dict[str, int]]:
    objects = np.bincount(object_label, minlength=len(names)).tolist()
    detections = np.bincount(detection_label, minlength=len(names)).tolist()
    return {name: {"objects": objects[label], "detections": detections[label]} for label, name in enumerate(names)}


def counts_of(
    task: Task, class_names: Sequence[str], objects: Flags | None = None, detections: Flags | None = None
) -> dict[str, dict[str, int]]:
    """The objects and detections of each class, or those that are flagged, unless the task has merged the classes."""
    if task.class_count != len(class_names):
        return {}
    counted = ~task.objects.ignored if objects is None else objects & ~task.objects.ignored
    detection_label = task.detections.label if detections is None else task.detections.label[detections]
    return class_counts(class_names, task.objects.label[counted], detection_label)
