"""Writes the synthetic sample that the configs here run on: one set of boxes, in every built-in format.

Run it with no arguments to rewrite configs/sample. It uses none of detbench's own writers.
"""

import json
import random
import sys
from dataclasses import dataclass
from pathlib import Path

from PIL import Image

SEED = 7
CLASSES = ["bicycle", "cat", "dog", "person"]
IMAGE_COUNT = 12
CORNER_TAGS = ("xmin", "ymin", "xmax", "ymax")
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


def coco_files(scenes: list[Scene]) -> dict[str, list[str]]:
    images, annotations, results = [], [], []
    for image_id, scene in enumerate(scenes, 1):
        width, height = scene.size
        images.append({"id": image_id, "file_name": f"{scene.name}.png", "width": width, "height": height})
        for box in scene.objects + scene.detections:
            record = {"image_id": image_id, "category_id": box.label + 1, "bbox": box.xywh}
            if box.score is None:
                annotations.append({"id": len(annotations) + 1, **record, "area": box.width * box.height, "iscrowd": 0})
            else:
                results.append({**record, "score": box.score})
    categories = [{"id": number, "name": name} for number, name in enumerate(CLASSES, 1)]
    sections = {"images": images, "categories": categories, "annotations": annotations}
    body = ",\n".join(f'"{key}": {json_list(records)}' for key, records in sections.items())
    return {"coco/instances.json": ["{", body, "}"], "coco/results.json": [json_list(results)]}


def text_files(scenes: list[Scene]) -> dict[str, list[str]]:
    files = coco_files(scenes)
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
