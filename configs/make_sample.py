"""Writes the synthetic sample that the configs here run on: one set of boxes, in every built-in format.

The masks, keypoints and rotated boxes are drawn from the same boxes.

Run it with no arguments to rewrite configs/sample. It uses none of detbench's own writers.
"""

import json
import math
import random
import sys
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

from PIL import Image

SEED = 7
CLASSES = ["bicycle", "cat", "dog", "person"]
IMAGE_COUNT = 12
CORNER_TAGS = ("xmin", "ymin", "xmax", "ymax")
FIGURE = (  # COCO's 17 points on a standing person, as fractions of the box
    (0.5, 0.1), (0.55, 0.07), (0.45, 0.07), (0.6, 0.1), (0.4, 0.1), (0.75, 0.25), (0.25, 0.25), (0.85, 0.4),
    (0.15, 0.4), (0.95, 0.55), (0.05, 0.55), (0.65, 0.55), (0.35, 0.55), (0.68, 0.75), (0.32, 0.75), (0.7, 0.95),
    (0.3, 0.95),
)  # fmt: skip
OUTLINE = ((0.3, 0), (0.7, 0), (1, 0.3), (1, 0.7), (0.7, 1), (0.3, 1), (0, 0.7), (0, 0.3))
SIZE_TAGS = ("x_left_top", "y_left_top", "width", "height")


@dataclass(frozen=True)
class Box:
    label: int
    left: int
    top: int
    width: int
    height: int
    difficult: bool = False
    score: float | None = None

    @property
    def xywh(self) -> tuple[int, int, int, int]:
        return self.left, self.top, self.width, self.height

    @property
    def xyxy(self) -> tuple[int, int, int, int]:
        return self.left, self.top, self.left + self.width, self.top + self.height


@dataclass(frozen=True)
class Scene:
    name: str
    size: tuple[int, int]
    objects: list[Box]
    detections: list[Box]


def make_scene(rng: random.Random, number: int) -> Scene:
    size = (512, 256) if number % 3 else (256, 512)  # Powers of two keep YOLO's fractions exact.

    def between(low: float, high: float) -> int:
        return int(low + rng.random() * (high - low))  # Only random() is stable across Python versions.

    def anywhere(**flags: object) -> Box:
        side = (20, 55, 130)[between(0, 3)]
        width, height = between(0.7 * side, 1.4 * side), between(0.7 * side, 1.4 * side)
        left, top = between(1, size[0] - width), between(1, size[1] - height)
        return Box(between(0, len(CLASSES)), left, top, width, height, **flags)

    def near(box: Box, error: float, score: float) -> Box:
        reach = [error * side for side in (box.width, box.height) * 2]
        moved = (max(own + between(-off, off), 1) for own, off in zip(box.xywh, reach, strict=True))
        return Box(box.label, *moved, score=round(score, 4))

    objects = [anywhere(difficult=rng.random() < 0.1) for _ in range(between(2, 6))]
    detections = [near(box, 0.12, 0.35 + 0.65 * rng.random()) for box in objects if rng.random() < 0.88]
    detections += [near(box, 0.3, 0.6 * rng.random()) for box in objects if rng.random() < 0.4]
    detections += [anywhere(score=round(0.7 * rng.random(), 4)) for _ in range(between(1, 3))]
    return Scene(f"scene{number:02}", size, objects, detections)


def voc_xml(scene: Scene, tags: tuple[str, ...]) -> list[str]:
    lines = ["<annotation>", f"  <filename>{scene.name}.png</filename>"]
    lines.append(f"  <size><width>{scene.size[0]}</width><height>{scene.size[1]}</height></size>")
    for box in scene.objects:
        numbers = box.xyxy if tags == CORNER_TAGS else box.xywh
        inner = "".join(f"<{tag}>{number}</{tag}>" for tag, number in zip(tags, numbers, strict=True))
        head = f"<name>{CLASSES[box.label]}</name><difficult>{box.difficult:d}</difficult>"
        lines += ["  <object>", f"    {head}", f"    <bndbox>{inner}</bndbox>", "  </object>"]
    return [*lines, "</annotation>"]


def yolo_row(box: Box, size: tuple[int, int]) -> str:
    centred = (box.left + box.width / 2, box.top + box.height / 2, box.width, box.height)
    fractions = [number / side for number, side in zip(centred, size * 2, strict=True)]
    return " ".join(map(str, [box.label, *fractions, *([] if box.score is None else [box.score])]))


def json_list(records: list[dict[str, object]]) -> str:
    return "[\n" + ",\n".join(f"  {json.dumps(record)}" for record in records) + "\n]"


def placed(fractions: tuple[tuple[float, float], ...], box: Box) -> list[tuple[int, int]]:
    return [(round(box.left + x * box.width), round(box.top + y * box.height)) for x, y in fractions]


def mask_fields(box: Box) -> dict[str, object]:
    """An octagon, which covers 82% of its box."""
    area = {"area": round(0.82 * box.width * box.height)} if box.score is None else {}
    return {"segmentation": [[number for point in placed(OUTLINE, box) for number in point]], **area}


def keypoint_fields(box: Box) -> dict[str, object]:
    count = {"num_keypoints": len(FIGURE)} if box.score is None else {}
    return {"keypoints": [number for point in placed(FIGURE, box) for number in (*point, 2)], **count}


def rotated_corners(box: Box) -> list[str]:
    """The box, flattened to 60% of its height and turned about its centre by an angle that depends on its class."""
    turn = math.radians(20 + 35 * box.label)
    numbers = []
    for along, across in ((-0.5, -0.3), (0.5, -0.3), (0.5, 0.3), (-0.5, 0.3)):
        x, y = along * box.width, across * box.height
        numbers.append(box.left + box.width / 2 + x * math.cos(turn) - y * math.sin(turn))
        numbers.append(box.top + box.height / 2 + x * math.sin(turn) + y * math.cos(turn))
    return [f"{number:.1f}" for number in numbers]


def dota_files(scenes: list[Scene]) -> dict[str, list[str]]:
    files: dict[str, list[str]] = {}
    for scene in scenes:
        files[f"dota/labelTxt/{scene.name}.txt"] = [
            " ".join([*rotated_corners(box), CLASSES[box.label], f"{box.difficult:d}"]) for box in scene.objects
        ]
        for box in scene.detections:
            rows = files.setdefault(f"dota/results/Task1_{CLASSES[box.label]}.txt", [])
            rows.append(" ".join([scene.name, str(box.score), *rotated_corners(box)]))
    return files


def people_of(scene: Scene) -> Scene:
    """With every box taken for a person."""
    person = CLASSES.index("person")
    objects, detections = ([replace(box, label=person) for box in boxes] for boxes in (scene.objects, scene.detections))
    return replace(scene, objects=objects, detections=detections)


def coco_files(
    scenes: list[Scene], folder: str, shape_fields: Callable[[Box], dict[str, object]] = lambda box: {}
) -> dict[str, list[str]]:
    images, annotations, results = [], [], []
    for image_id, scene in enumerate(scenes, 1):
        width, height = scene.size
        images.append({"id": image_id, "file_name": f"{scene.name}.png", "width": width, "height": height})
        for box in scene.objects + scene.detections:
            record = {"image_id": image_id, "category_id": box.label + 1, "bbox": box.xywh}
            if box.score is None:
                record |= {"area": box.width * box.height, "iscrowd": 0}
                annotations.append({"id": len(annotations) + 1, **record, **shape_fields(box)})
            else:
                results.append({**record, "score": box.score, **shape_fields(box)})
    categories = [{"id": number, "name": name} for number, name in enumerate(CLASSES, 1)]
    sections = {"images": images, "categories": categories, "annotations": annotations}
    body = ",\n".join(f'"{key}": {json_list(records)}' for key, records in sections.items())
    return {f"{folder}/instances.json": ["{", body, "}"], f"{folder}/results.json": [json_list(results)]}


def text_files(scenes: list[Scene]) -> dict[str, list[str]]:
    files = coco_files(scenes, "coco") | dota_files(scenes)
    files |= coco_files(scenes, "masks", mask_fields)
    files |= coco_files(list(map(people_of, scenes)), "keypoints", keypoint_fields)
    files["voc/ImageSets/Main/test.txt"] = [scene.name for scene in scenes]
    files["yolo/data.yaml"] = ["val: images/val", f"names: [{', '.join(CLASSES)}]"]
    for scene in scenes:
        files[f"voc/Annotations/{scene.name}.xml"] = voc_xml(scene, CORNER_TAGS)
        files[f"voc-xywh/{scene.name}.xml"] = voc_xml(scene, SIZE_TAGS)
        files[f"yolo/labels/val/{scene.name}.txt"] = [yolo_row(box, scene.size) for box in scene.objects]
        files[f"yolo/predictions/{scene.name}.txt"] = [yolo_row(box, scene.size) for box in scene.detections]
        for box in scene.detections:
            rows = files.setdefault(f"voc/results/comp4_det_test_{CLASSES[box.label]}.txt", [])
            rows.append(" ".join(map(str, [scene.name, box.score, *box.xyxy])))
    return files


def main(folder: Path) -> None:
    rng = random.Random(SEED)
    scenes = [make_scene(rng, number) for number in range(1, IMAGE_COUNT + 1)]
    for name, lines in text_files(scenes).items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text("".join(f"{line}\n" for line in lines), encoding="utf-8", newline="\n")
    (folder / "yolo/images/val").mkdir(parents=True, exist_ok=True)
    for scene in scenes:  # Blank: only their sizes are read.
        Image.new("1", scene.size).save(folder / f"yolo/images/val/{scene.name}.png")


if __name__ == "__main__":
    main(Path(sys.argv[1]) if len(sys.argv) > 1 else Path(__file__).parent / "sample")
