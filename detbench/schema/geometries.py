"""The geometries in which detections can be scored, and the options that every metric takes for them."""

from typing import Annotated, Literal, get_args

from msgspec import Meta

from detbench.base.options import Options, about

GeometryName = Literal["box", "mask", "boundary", "keypoints", "rotated"]
GEOMETRIES: tuple[GeometryName, ...] = get_args(GeometryName)
SHAPE_OF: dict[str, str] = {geometry: "mask" if geometry == "boundary" else geometry for geometry in GEOMETRIES}
"""The key in `Dataset.shapes` that each geometry compares."""
IN_WORDS = {
    "box": "boxes",
    "mask": "masks",
    "boundary": "mask boundaries",
    "keypoints": "keypoints",
    "rotated": "rotated boxes",
}
ALL_SHAPES = frozenset(SHAPE_OF.values()) - {"box"}
BoxFormat = Literal["xyxy", "xywh", "cxcywh", "yxyx"]
BOX_FORMATS: tuple[BoxFormat, ...] = get_args(BoxFormat)
Angles = Literal["degrees-cw", "degrees-ccw", "radians-cw", "radians-ccw"]
"""The unit and direction of an angle. Clockwise is as seen on the screen, with y pointing down."""
ANGLES: tuple[Angles, ...] = get_args(Angles)
Sigma = Annotated[float, Meta(gt=0, le=100)]


class Geometry(Options):
    """What a metric compares. The core applies these options to every metric."""

    geometry: Annotated[GeometryName | None, about("What to compare. Default: box, or what the detections hold.")] = (
        None
    )
    sigmas: Annotated[
        Literal["coco", "crowdpose"] | Sigma | tuple[Sigma, ...] | None,
        about("For keypoints: the OKS sigmas, by name, as one number or as a list. Default: COCO's, for 17 points."),
    ] = None
    oks_area: Annotated[
        Literal["stored", "box"], about("For keypoints: an object's scale is its stored area, or 0.53 of its box's.")
    ] = "stored"
    detection_area: Annotated[
        Literal["auto", "box", "shape"],
        about(
            "Which area puts a detection in a size range. auto: its box's if the file states one, as in pycocotools."
        ),
    ] = "auto"
