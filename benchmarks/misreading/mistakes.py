"""The mistakes, each written out as the files and settings that a user would bring."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import permutations
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from detbench import Dataset
from detbench.schema.geometries import BOX_FORMATS
from misreading.scenes import Scene

SIZE_LIMITS = (32**2, 96**2)


@dataclass(frozen=True)
class Mistake:
    kind: str
    detail: str
    scene: Scene
    settings: dict[str, object] = field(default_factory=dict)  # of the detections
    known: dict[str, object] = field(default_factory=dict)  # values that no message could give
    boxes: np.ndarray | None = None
    truth_boxes: np.ndarray | None = None
    numbers: np.ndarray | None = None  # what the detections call each class
    truth_numbers: np.ndarray | None = None
    truth_areas: np.ndarray | None = None
    sizes: np.ndarray | None = None  # what the ground truth states
    meant: Scene | None = None  # whose score is right, if not the scene's


def mistakes(scene: Scene, rng: np.random.Generator) -> Iterator[Mistake]:
    yield from _of_boxes(scene)
    yield Mistake("Score column", "second", scene, {"classes": list(scene.truth.classes.keys)})
    yield from _of_classes(scene, rng)
    yield from _of_coverage(scene, rng)
    yield from _of_input_size(scene)
    yield from _of_rows(scene)
    yield from _of_frames(scene, rng)


def _sizes(side: Dataset) -> np.ndarray:
    return side.images.known_sizes()[side.image]


def _fractions(side: Dataset) -> np.ndarray:
    return side.boxes.values / np.tile(_sizes(side), 2)


def _of_boxes(scene: Scene) -> Iterator[Mistake]:
    detections = scene.detections.boxes
    truth = scene.truth.boxes
    for real, stated in permutations(BOX_FORMATS, 2):
        yield Mistake("Box format", f"{real} as {stated}", scene, {"box_format": stated}, boxes=detections.to(real))
    for real in ("xyxy", "cxcywh", "yxyx"):
        mistake = Mistake("Box format", f"ground truth in {real}", scene, truth_boxes=truth.to(real))
        yield mistake
        yield replace(mistake, kind="Box format, both sides", detail=real, boxes=detections.to(real))
    yield Mistake("Units", "fractions", scene, boxes=_fractions(scene.detections))
    yield Mistake("Units", "ground truth in fractions", scene, truth_boxes=_fractions(scene.truth))
    yield Mistake("Units", "pixels", scene, {"normalized": True})


def _of_classes(scene: Scene, rng: np.random.Generator) -> Iterator[Mistake]:
    names = list(map(str, scene.truth.classes.keys))
    index = np.arange(len(names))
    yield Mistake("Class numbers", "1 against 0", scene, numbers=index + 1)
    yield Mistake("Class numbers", "0 against 1", scene, truth_numbers=index + 1)
    if (ids := scene.truth.classes.ids) and ids[-1] != ids[0] + len(ids) - 1:
        yield Mistake("Class numbers", "80 against 91", scene, truth_numbers=np.array(ids))

    shuffled = rng.permutation(index)
    orders = {"shuffled": np.roll(shuffled, 1)[np.argsort(shuffled)], "two swapped": scene.commonest_two_swapped()}
    for detail, order in orders.items():
        yield Mistake(
            "Order of names", detail, scene, {"classes": [names[label] for label in order]}, {"classes": names}
        )

    objects = np.bincount(scene.truth.label, minlength=len(names))
    common = np.flatnonzero(objects >= min(5, objects.max()))
    for renamed in {int(objects.argmax()), *rng.choice(common, 2).tolist()}:
        model_names = ["other" if label == renamed else name for label, name in enumerate(names)]
        yield Mistake("Two names", f"{names[renamed]} ({objects[renamed]})", scene, {"classes": model_names})


def _of_coverage(scene: Scene, rng: np.random.Generator) -> Iterator[Mistake]:
    count = len(scene.truth.images)
    for manner, order in (("first", np.arange(count)), ("random", rng.permutation(count))):
        for seen in (
            order[: count * 9 // 10],
            order[: count * 7 // 8],
            order[: count * 3 // 4],
            order[: count // 2],
            order[:5],
        ):
            if count - len(seen) >= 10:
                partial = scene.detecting(np.isin(scene.detections.image, seen))
                detail = f"{manner} {len(seen)} of {count}"
                yield Mistake("Part of the images", detail, partial, meant=scene.on_images(seen))
    if count >= 80:
        seen = np.flatnonzero(np.arange(count) % 8 != rng.integers(8))
        yield Mistake(
            "A lost rank of 8", "", scene.detecting(np.isin(scene.detections.image, seen)), meant=scene.on_images(seen)
        )


def _of_input_size(scene: Scene) -> Iterator[Mistake]:
    sizes = _sizes(scene.detections)
    for side in (416, 640):
        yield Mistake("Input size", f"stretched to {side}", scene, boxes=_fractions(scene.detections) * side)
        gain = side / sizes.max(axis=1, keepdims=True)
        for manner, spare in (("square", side - sizes * gain), ("stride", (side - sizes * gain) % 32)):
            boxes = scene.detections.boxes.values * gain + np.hstack([spare / 2, 0 * spare])
            yield Mistake("Input size", f"letterboxed to {side}, {manner}", scene, boxes=boxes)


def _of_rows(scene: Scene) -> Iterator[Mistake]:
    rows = np.arange(len(scene.detections))
    for detail, again in (("all", rows), ("a third", rows[scene.detections.image % 3 == 0])):
        yield Mistake("Doubled detections", detail, Scene(scene.truth, scene.detections.take(np.append(rows, again))))
    for detail, areas in (("0", np.zeros(len(scene.truth))), ("the image's", _sizes(scene.truth).prod(axis=1))):
        if (np.digitize(areas, SIZE_LIMITS) != np.digitize(scene.truth.boxes.areas(), SIZE_LIMITS)).mean() >= 0.1:
            yield Mistake("Impossible areas", detail, scene, truth_areas=areas)
    crowds = replace(scene.truth, crowd=np.ones(len(scene.truth), dtype=bool))
    without_crowds = Scene(replace(scene.truth, crowd=None), scene.detections)
    yield Mistake("All crowds", "", Scene(crowds, scene.detections), meant=without_crowds)


def _of_frames(scene: Scene, rng: np.random.Generator) -> Iterator[Mistake]:
    sizes = scene.truth.images.known_sizes()
    boxes = scene.detections.boxes.values
    for detail, originals in (
        ("1920 x 1080", np.array([1920, 1080])),
        ("many", sizes * rng.uniform(2, 6, sizes.shape)),
    ):
        scale = np.tile((originals / sizes)[scene.detections.image], 2)
        yield Mistake("Larger originals", detail, scene, boxes=boxes * scale)
    for share in (0.2, 1):
        affected = rng.random(len(sizes)) < share
        swapped = np.where(affected[:, None], sizes[:, ::-1], sizes)
        yield Mistake(
            "Swapped sizes",
            f"{share:.0%}",
            scene,
            {"normalized": True},
            boxes=_fractions(scene.detections),
            sizes=swapped,
        )
        left, top, width, height = boxes.T
        turned = np.column_stack([_sizes(scene.detections)[:, 1] - top - height, left, height, width])
        yield Mistake(
            "EXIF turn", f"{share:.0%}", scene, boxes=np.where(affected[scene.detections.image, None], turned, boxes)
        )


def written(mistake: Mistake, folder: Path) -> dict[str, dict[str, object]]:
    """Writes COCO files (YOLO text for the score column), and returns both sides as a config states them."""
    truth = mistake.scene.truth
    detections = mistake.scene.detections
    index = np.arange(len(truth.classes))
    ids = index if mistake.truth_numbers is None else mistake.truth_numbers
    stems = {key: f"image{number:05}" for number, key in enumerate(truth.images.keys)}
    sizes = truth.images.known_sizes() if mistake.sizes is None else mistake.sizes
    document = {
        "images": _records(id=range(len(stems)), file_name=list(stems.values()), width=sizes[:, 0], height=sizes[:, 1]),
        "categories": _records(id=ids, name=truth.classes.keys),
        "annotations": _records(
            image_id=truth.image,
            category_id=ids[truth.label],
            bbox=truth.boxes.values if mistake.truth_boxes is None else mistake.truth_boxes,
            iscrowd=truth.flags("crowd"),
            **({} if mistake.truth_areas is None else {"area": mistake.truth_areas}),
        ),
    }
    (folder / "truth.json").write_bytes(msgspec.json.encode(document))
    if mistake.meant:
        (folder / "seen.txt").write_text("\n".join(stems[key] for key in mistake.meant.truth.images.keys))

    path = folder / "detections"
    if mistake.kind == "Score column":
        path.mkdir()
        table = np.column_stack([detections.label, mistake.scene.scores, detections.in_units(True).boxes.to("cxcywh")])
        for stem, rows in zip(stems.values(), detections.rows_by_image(), strict=True):
            (path / f"{stem}.txt").write_text("\n".join(" ".join(map(str, row)) for row in table[rows].tolist()))
    else:
        path = path.with_suffix(".json")
        results = _records(
            image_id=detections.image,
            category_id=(index if mistake.numbers is None else mistake.numbers)[detections.label],
            bbox=detections.boxes.values if mistake.boxes is None else mistake.boxes,
            score=detections.score,
        )
        path.write_bytes(msgspec.json.encode(results))
    stated = {"path": path, "format": "yolo" if path.is_dir() else "coco", **mistake.settings}
    return {"ground_truth": {"path": folder / "truth.json", "format": "coco"}, "detections": stated}


def _records(**columns: Any) -> list[dict[str, object]]:
    rows = zip(*(np.asarray(column).tolist() for column in columns.values()), strict=True)
    return [dict(zip(columns, row, strict=True)) for row in rows]
