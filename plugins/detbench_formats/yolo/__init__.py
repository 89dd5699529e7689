"""YOLO text: one file an image, with rows of `class cx cy w h [score]` in fractions of the image."""

from typing import Annotated, Literal

from detbench.hooks.helpers import deferred
from detbench.plugin import Format, Options, WriteOptions, about, hookimpl
from detbench_formats.yolo.layout import recognize

Split = Literal["train", "val", "test"]


class YoloOptions(Options):
    score_column: Annotated[Literal["last", "second"], about("Where a prediction row has its score.")] = "last"
    rows: Annotated[
        Literal["auto", "polygons", "box-and-polygon", "tracks"],
        about("What longer rows hold: polygons or rotated boxes, a box and then its polygon, or a track id last."),
    ] = "auto"
    task: Annotated[
        Literal["segment", "pose", "obb"] | None, about("What the rows are for, where their length does not say.")
    ] = None
    kpt_shape: Annotated[
        tuple[int, Literal[2, 3]] | None, about("Keypoints a row and numbers a keypoint, for pose rows.")
    ] = None

    def __post_init__(self) -> None:
        if self.kpt_shape and self.kpt_shape[0] < 1:
            raise ValueError("`kpt_shape` needs at least one keypoint.")
        if self.kpt_shape and self.task not in (None, "pose"):
            raise ValueError(f"`task: {self.task}` has no keypoints. Remove it or `kpt_shape`.")


class YoloWriteOptions(WriteOptions):
    layout: Annotated[
        Literal["dataset", "flat"], about("data.yaml and labels/SPLIT/, or only label files and a classes.txt.")
    ] = "dataset"
    split: Annotated[
        Split | dict[Split, float] | None,
        about("The split to write, or shares to draw, as {train: 0.8, val: 0.2}. Default: all the source's, or val."),
    ] = None
    seed: Annotated[int, about("For drawing the splits.")] = 0
    images: Annotated[
        Literal["link", "copy", "none"] | None, about("How images get in. Default: link, for known ground truth.")
    ] = None

    def __post_init__(self) -> None:
        if self.layout == "flat" and self.split:
            raise ValueError("`layout: flat` has no splits. Remove `split`.")
        if self.layout == "flat" and self.images in ("link", "copy"):
            raise ValueError("`layout: flat` has no images. Remove `images`.")
        if isinstance(self.split, dict):
            shares = self.split.values()
            if not (abs(sum(shares) - 1) < 1e-9 and min(shares) > 0):
                raise ValueError("the shares of `split` must be above 0, and add up to 1.")

    def keeps_splits(self) -> bool:
        return self.layout == "dataset" and self.split is None


@hookimpl
def provide_formats() -> list[Format]:
    return [
        Format(
            name="yolo",
            summary="YOLO label and prediction txt; Ultralytics and darknet datasets.",
            options=YoloOptions,
            read=deferred("detbench_formats.yolo.reader:read"),
            recognize=recognize,
            find_classes=deferred("detbench_formats.yolo.files:find_classes"),
            score_advice="With Ultralytics, predict with save_txt=True and save_conf=True.",
            write=deferred("detbench_formats.yolo.writer:write"),
            write_options=YoloWriteOptions,
            merge=deferred("detbench_formats.yolo.merging:merge"),
            review=deferred("detbench_formats.yolo.merging:review"),
            stores=["score", "empty-images", "class-ids", "mask", "keypoints", "rotated", "rotated.quadrilaterals"],
        )
    ]
