"""What a writer is told, and what it may tell."""

from collections.abc import Collection, Sequence
from typing import Annotated, Any, Literal, NamedTuple

from detbench.base.options import Options, about
from detbench.schema.notes import Note

STORABLE = (
    "score", "area", "crowd", "difficult", "empty-images", "image-sizes", "ids", "class-ids", "tags", "extras",
    "mask", "mask.parts", "mask.rle", "keypoints", "rotated", "rotated.quadrilaterals", "metadata",
)  # fmt: skip


class WriteOptions(Options):
    """The options that the core applies to every target. Subclass this to give a writer more."""

    ground_truth: Annotated[Any, about("The ground truth whose image and class ids to write.")] = None
    classes: Annotated[Any, about("The order or ids of the classes: a list, a mapping or a file.")] = None
    first_class: Annotated[int, about("Added to the class numbers, after anything else.")] = 0
    unknown_classes: Annotated[
        Literal["error", "drop"], about("For boxes of a class that `classes` or the ground truth lacks.")
    ] = "error"
    shapes: Annotated[
        tuple[Literal["mask", "keypoints", "rotated"], ...] | None,
        about("The shapes to write besides boxes; [] for none. Default: all that the format stores."),
    ] = None
    image_extension: Annotated[str | None, about("Such as .jpg: added to image names that have none.")] = None

    def keeps_splits(self) -> bool:
        """Whether the writer takes all splits at once. Then `origin.split` is None, and images have a `split`."""
        return False


class Written(NamedTuple):
    """What a writer may return, where `Format.stores` is not the whole story."""

    notes: Sequence[Note] = ()
    """On what it changed."""
    lost: Collection[str] = ()
    """Entries of `stores` that it did not keep this time."""
    splits: Sequence[str] = ()
    """The splits that it wrote, where the format has any."""
