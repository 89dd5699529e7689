"""The options of the yolo format."""

from typing import Annotated, Literal

from detbench.plugin import Options, about


class YoloOptions(Options):
    score_column: Annotated[Literal["last", "second"], about("Where a prediction row has its score.")] = "last"
    rows: Annotated[
        Literal["auto", "polygons", "tracks"],
        about("What longer rows hold: polygons or rotated boxes (read as the enclosing box), or a track id last."),
    ] = "auto"
    kpt_shape: Annotated[
        tuple[int, Literal[2, 3]] | None, about("Keypoints a row and numbers a keypoint, for pose rows.")
    ] = None
