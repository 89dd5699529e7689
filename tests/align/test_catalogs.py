"""What the join keeps of both sides' catalogs."""

from dataclasses import replace

import numpy as np

from detbench import Dataset
from detbench.check.pairing import align


def synthetic(image, label, **columns):
    boxes = [[20 * row, 0, 10, 10] for row in range(len(image))]
    return Dataset.from_arrays(image=image, label=label, boxes=boxes, box_format="xywh", **columns)


def with_attributes(dataset, **attributes):
    columns = {name: np.array(values) for name, values in attributes.items()}
    return replace(dataset, images=replace(dataset.images, attributes=columns))


def test_names_in_arrays_merge_despite_their_unicode_composition():
    labels = ["caf\u00e9", "cafe\u0301"]
    pair, _ = align(synthetic([1, 1], labels), synthetic([1, 1], labels[::-1], score=[0.9, 0.8]))
    assert pair.class_names == ("caf\u00e9",)
    assert pair.truth.label.tolist() == pair.detections.label.tolist() == [0, 0]


def test_image_attributes_follow_their_images():
    truth = with_attributes(synthetic(["b", "a"], [0, 0]), weather=["rain", "sun"])
    detections = with_attributes(synthetic(["b"], [0], score=[0.9]), weather=["fog"], camera=["left"])
    images = align(truth, detections, checks=False)[0].truth.images
    assert images.names == ["a", "b"]
    assert images.attributes["weather"].tolist() == ["sun", "rain"]
    assert images.attributes["camera"].tolist() == [None, "left"]
