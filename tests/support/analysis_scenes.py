"""Seeded synthetic COCO records for the analyses, and their matching rules as plain loops.

Only `random.random` is used, whose sequence Python guarantees: recorded outputs depend on it.
"""

from random import Random

TIED_SCORES = [0.9, 0.5, 0.5, 0.25, 0.0, -0.3, 7.5]


def mixed_scene(seed, probabilities=False, difficult=False):
    """Overlapping boxes on a grid, so that IoUs tie and fall on 0.1 and 0.5. Even seeds also tie their scores."""
    random = Random(seed).random

    def pick(choices):
        return choices[int(random() * len(choices))]

    image_ids = range(1, pick([2, 3, 6, 12]))
    class_ids = range(1, pick([2, 3, 4, 6]))
    step = pick([8, 16, 3.2])

    def record():
        box = [pick(range(7)), pick(range(4)), pick([1, 2, 3, 4, 5, 10]), pick([1, 2, 3, 4])]
        return {"image_id": pick(image_ids), "category_id": pick(class_ids), "bbox": [step * side for side in box]}

    annotations = []
    for number in range(1, pick([2, 5, 12, 30])):
        entry = record()
        if annotations and random() < 0.15:
            entry |= {key: annotations[-1][key] for key in ("image_id", "bbox")}
        flags = {"iscrowd": int(random() < 0.12), "difficult": int(random() < 0.15 and difficult)}
        annotations.append(entry | {"id": number, "area": entry["bbox"][2] * entry["bbox"][3]} | flags)

    results = []
    for _ in range(pick([1, 6, 25, 70])):
        entry = record()
        if random() < 0.75:
            model = pick(annotations)
            box = [side + pick([0, 0, 0, 0, 0, 1, -1, 0.5]) * step for side in model["bbox"]]
            label = model["category_id"] if random() < 0.7 else entry["category_id"]
            entry = {"image_id": model["image_id"], "category_id": label, "bbox": box}
        score = pick([*TIED_SCORES, random()]) if seed % 2 == 0 else random()
        results.append(entry | {"score": min(abs(score), 1.0) if probabilities else score})

    truth = {
        "images": [{"id": key} for key in [*image_ids, 99]],
        "categories": [{"id": key, "name": f"class{key}"} for key in [*class_ids, 50]],
        "annotations": annotations,
    }
    return truth, results


def overlap(result, annotation):
    x, y, w, h = result["bbox"]
    left, top, width, height = annotation["bbox"]
    shared = max(min(x + w, left + width) - max(x, left), 0) * max(min(y + h, top + height) - max(y, top), 0)
    return shared and shared / (w * h if annotation["iscrowd"] else w * h + width * height - shared)


def is_ignored(annotation):
    return bool(annotation["iscrowd"] or annotation["difficult"])


def loop_verdicts(annotations, results, iou=0.5, same=("image_id", "category_id")):
    """(verdict, index of the object taken or -1) for each result."""
    verdicts = [("false", -1)] * len(results)
    taken = set()
    for row in sorted(range(len(results)), key=lambda row: -results[row]["score"]):
        result = results[row]
        choices = [
            (not is_ignored(annotation), overlap(result, annotation), object_row)
            for object_row, annotation in enumerate(annotations)
            if all(annotation[key] == result[key] for key in same)
            and object_row not in taken
            and overlap(result, annotation) >= iou
        ]
        if choices:
            counts, _, object_row = max(choices)
            verdicts[row] = ("hit" if counts else "ignored", object_row)
            taken |= {object_row} if counts else set()
    return verdicts
