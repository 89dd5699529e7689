"""What pycocotools needs of the records of each geometry. It crashes on less, and misreads numbers in quotes."""

from typing import Annotated, Any, Generic, NamedTuple, TypeVar

from msgspec import Meta, Struct

from detbench.hooks.shapes import Keypoints, Masks
from detbench.plugin import Dataset, Pair

FEWEST_POINTS = 3  # It takes a first polygon of two points for a box.
ImageT = TypeVar("ImageT")
AnnotationT = TypeVar("AnnotationT")
_Box = tuple[float, float, float, float]


class _Rle(Struct):
    size: tuple[int, int]
    counts: str | list[int]


_Polygon = Annotated[list[float], Meta(min_length=2 * FEWEST_POINTS)]
_Segmentation = _Rle | Annotated[list[_Polygon], Meta(min_length=1)]
_Points = Annotated[list[float], Meta(min_length=3)]


class _Image(Struct):
    id: int | str


class _SizedImage(_Image):
    width: int
    height: int


class _Category(Struct):
    id: int


class _Record(Struct, kw_only=True):
    image_id: int | float | str
    category_id: int | float


class _Annotation(_Record, kw_only=True):
    id: int
    area: float
    iscrowd: int | bool


class _BoxAnnotation(_Annotation, kw_only=True):
    bbox: _Box


class _MaskAnnotation(_Annotation, kw_only=True):
    segmentation: _Segmentation


class _KeypointAnnotation(_BoxAnnotation, kw_only=True):
    keypoints: _Points
    num_keypoints: int


class _Result(_Record, kw_only=True):
    score: float
    bbox: _Box | None = None


class _MaskResult(_Result, kw_only=True):
    segmentation: _Segmentation


class _KeypointResult(_Result, kw_only=True):
    keypoints: _Points


class _Truth(Struct, Generic[ImageT, AnnotationT]):
    images: Annotated[list[ImageT], Meta(min_length=1)]
    categories: Annotated[list[_Category], Meta(min_length=1)]
    annotations: list[AnnotationT]


class Needs(NamedTuple):
    noun: str
    iou_type: str
    truth: Any
    results: Any


NEEDS = {
    "box": Needs("boxes", "bbox", _Truth[_Image, _BoxAnnotation], list[_Result]),
    "mask": Needs("masks", "segm", _Truth[_SizedImage, _MaskAnnotation], list[_MaskResult]),
    "keypoints": Needs("keypoints", "keypoints", _Truth[_Image, _KeypointAnnotation], list[_KeypointResult]),
}


def shape_columns(pair: Pair, side: Dataset) -> dict[str, list[Any]]:
    """The shapes under COCO's key. Polygons stay polygons, so that pycocotools draws them itself."""
    shapes = pair.shapes(side)
    if isinstance(shapes, Keypoints):
        return {"keypoints": [points.ravel().tolist() for points in shapes.values]}
    if isinstance(shapes, Masks):
        return {"segmentation": [_segmentation(shapes, row, is_rle) for row, is_rle in enumerate(shapes.is_rle)]}
    return {}


def _segmentation(masks: Masks, row: int, is_rle: bool) -> Any:
    width, height = masks.size[row].tolist()
    if is_rle:
        return {"size": [height, width], "counts": masks.text[row].tobytes().decode()}
    scale = masks.size[row] if masks.normalized else 1
    polygons = [(points * scale).ravel().tolist() for points in masks.polygons(row) if len(points) >= FEWEST_POINTS]
    return polygons or {"size": [height, width], "counts": [height * width]}


def image_records(pair: Pair) -> list[dict[str, Any]]:
    """With the size at which their masks are drawn."""
    images = [{"id": image} for image in range(len(pair.truth.images))]
    for side in (pair.truth, pair.detections):
        if isinstance(masks := pair.shapes(side), Masks):
            for image, (width, height) in zip(side.image.tolist(), masks.size.tolist(), strict=True):
                images[image] |= {"width": width, "height": height}
    return images
