"""Seeded synthetic datasets, as COCO records."""

import numpy as np

import detbench


def awkward_scene(seed, most_boxes=14):
    """Boxes on a coarse grid, so that scores and IoUs tie, and IoUs and areas fall exactly on limits."""
    rng = np.random.default_rng(seed)
    image_ids = rng.permutation(40)[: rng.integers(1, 6)].tolist()
    class_ids = rng.permutation(9)[: rng.integers(1, 5)].tolist()
    step = rng.choice([8, 16, 32, 3.2, 0.1])  # The last two do not add up exactly in binary.

    def record():
        box = [*rng.integers(0, 4, 2), *rng.choice([1, 2, 3, 4, 5, 6, 12], 2)]
        return {
            "image_id": int(rng.choice(image_ids)),
            "category_id": int(rng.choice(class_ids)),
            "bbox": [float(step * number) for number in box],
        }

    annotations = []
    for number in range(1, rng.integers(1, most_boxes) + 1):
        annotation = dict(annotations[-1]) if annotations and rng.random() < 0.15 else record()
        box_area = annotation["bbox"][2] * annotation["bbox"][3]
        area = float(rng.choice([box_area, box_area, box_area / 2, 1024, 9216]))
        flags = {"iscrowd": int(rng.random() < 0.15), "difficult": int(rng.random() < 0.2)}
        annotations.append(annotation | {"id": number, "area": area} | flags)

    results = []
    for _ in range(rng.integers(1, 3 * most_boxes)):
        detection = record()
        if rng.random() < 0.7:
            model = annotations[rng.integers(len(annotations))]
            nudge = rng.choice([0, 0, 0, 0, 1, -1, 0.5, -2], 4) * step  # At times to a zero or negative size.
            detection = {key: model[key] for key in detection} | {"bbox": (model["bbox"] + nudge).tolist()}
        results.append(detection | {"score": float(rng.choice([0.9, 0.5, 0.5, 0.0, -0.0, -0.3, rng.random()]))})

    truth = {
        "images": [{"id": key} for key in [*image_ids, 99]],
        "categories": [{"id": key, "name": f"class{key}"} for key in [*class_ids, 50]],
        "annotations": annotations,
    }
    return truth, results


def street_scene(seed, images=60, classes=5, recall=0.9, noise=0.04, clutter=2):
    """A plausible detector on 640 x 480 images. Class ids count from 1."""
    rng = np.random.default_rng(seed)

    def record(image_id):
        size = rng.uniform(25, 220, 2)
        box = [*(rng.random(2) * ((640, 480) - size)), *size]
        return {"image_id": image_id, "category_id": int(rng.integers(classes)) + 1, "bbox": np.round(box, 1).tolist()}

    annotations = []
    results = []
    for image_id in range(1, images + 1):
        for _ in range(rng.integers(1, 7)):
            annotation = record(image_id)
            area = annotation["bbox"][2] * annotation["bbox"][3]
            annotations.append(annotation | {"id": len(annotations) + 1, "area": area, "iscrowd": 0})
            if rng.random() < recall:
                box = annotation["bbox"] + rng.normal(0, noise, 4) * (annotation["bbox"][2:] * 2)
                results.append(annotation | {"bbox": box.round(1).tolist(), "score": round(rng.uniform(0.3, 1), 2)})
        results += [record(image_id) | {"score": round(rng.uniform(0, 0.5), 2)} for _ in range(clutter)]
    truth = {
        "images": [
            {"id": key, "file_name": f"im{key}.jpg", "width": 640, "height": 480} for key in range(1, images + 1)
        ],
        "categories": [{"id": key, "name": f"class{key}"} for key in range(1, classes + 1)],
        "annotations": annotations,
    }
    return truth, results


def as_datasets(truth, results):
    def columns(records, **keys):
        keys |= {"image": "image_id", "label": "category_id", "boxes": "bbox"}
        return {name: [record.get(key, 0) for record in records] for name, key in keys.items()}

    objects = detbench.Dataset.from_arrays(
        **columns(truth["annotations"], area="area", crowd="iscrowd", difficult="difficult"),
        box_format="xywh",
        classes={category["id"]: category["name"] for category in truth["categories"]},
        all_images=[image["id"] for image in truth["images"]],
    )
    return objects, detbench.Dataset.from_arrays(**columns(results, score="score"), box_format="xywh")


def corners(box):
    return [box[0], box[1], box[0] + box[2], box[1] + box[3]]


def rows_of(dataset):
    """(image, class, xyxy) for each box, in file order."""
    boxes = dataset.boxes.to("xyxy").round(9).tolist()
    return [
        (dataset.images.keys[image], dataset.classes.keys[label], box)
        for image, label, box in zip(dataset.image, dataset.label, boxes, strict=True)
    ]


def note_codes(noted):
    return {note.code: note.count for note in noted.notes}
