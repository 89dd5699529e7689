"""Both VOC metrics as they are usually computed: ElementTree, and a NumPy step for each detection.

plain_voc.py ANNOTATIONS RESULTS
"""

import sys
from collections import defaultdict
from pathlib import Path
from xml.etree import ElementTree

import numpy as np


def read_objects(folder: Path) -> dict[str, dict[str, list[list[float]]]]:
    """Rows of corners and `difficult`, by class and image."""
    objects = defaultdict(lambda: defaultdict(list))
    for file in folder.glob("*.xml"):
        for element in ElementTree.parse(file).getroot().findall("object"):
            box = element.find("bndbox")
            corners = [float(box.findtext(tag)) for tag in ("xmin", "ymin", "xmax", "ymax")]
            objects[element.findtext("name")][file.stem].append([*corners, float(element.findtext("difficult"))])
    return objects


def both_aps(objects: dict[str, list[list[float]]], file: Path) -> tuple[float, float]:
    """The matching is done once, for the two."""
    tables = {image: np.array(rows) for image, rows in objects.items()}
    rows = sorted((line.split() for line in file.read_text().splitlines()), key=lambda words: -float(words[1]))
    taken, is_tp = set(), []
    for image, _, *corners in rows:
        box, hit = np.array(corners, dtype=float), False
        if (table := tables.get(image)) is not None:
            width = np.maximum(np.minimum(table[:, 2], box[2]) - np.maximum(table[:, 0], box[0]) + 1, 0)
            height = np.maximum(np.minimum(table[:, 3], box[3]) - np.maximum(table[:, 1], box[1]) + 1, 0)
            areas = (table[:, 2] - table[:, 0] + 1) * (table[:, 3] - table[:, 1] + 1)
            overlaps = width * height / (areas + (box[2] - box[0] + 1) * (box[3] - box[1] + 1) - width * height)
            best = overlaps.argmax()
            if overlaps[best] >= 0.5:
                if table[best, 4]:
                    continue
                hit = (image, best) not in taken
                taken.add((image, best))
        is_tp.append(hit)
    tp_count = np.cumsum(is_tp)
    recall = tp_count / sum(not row[4] for rows in objects.values() for row in rows)
    envelope = np.maximum.accumulate((tp_count / np.arange(1, len(tp_count) + 1))[::-1])[::-1]
    sampled = np.append(envelope, 0)[np.searchsorted(recall, np.arange(0, 1.1, 0.1))]
    return sampled.mean(), (np.diff(recall, prepend=0) * envelope).sum()


if __name__ == "__main__":
    by_class = read_objects(Path(sys.argv[1]))
    aps = [both_aps(by_class[file.stem.split("_")[-1]], file) for file in Path(sys.argv[2]).glob("*.txt")]
    print(np.mean(aps, axis=0).tolist())
