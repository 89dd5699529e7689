import numpy as np

import detbench
from detbench.engine import Detections, Task
from detbench.plugin import Boxes


def test_rows_are_taken_by_flags():
    boxes = [[0, 0, 1, 1], [0, 0, 2, 2], [0, 0, 3, 3]]
    dataset = detbench.Dataset.from_arrays(
        image=[1, 2, 3], label=[0, 0, 0], boxes=boxes, box_format="xyxy", score=[0.9, 0.1, 0.8]
    )
    kept = dataset.take(dataset.score > 0.5)
    assert kept.score.tolist() == [0.9, 0.8]
    assert kept.boxes.to("xyxy").tolist() == [boxes[0], boxes[2]]
    assert dataset.boxes.take(dataset.score > 0.5).values.tolist() == [boxes[0], boxes[2]]


def test_a_tasks_rows_are_taken_by_flags():
    boxes = Boxes(np.array([[0.0, 0, 1, 1], [0, 0, 2, 2], [0, 0, 3, 3]]), "xyxy")
    detections = Detections(np.arange(3), np.zeros(3, dtype=int), boxes, score=np.array([0.9, 0.1, 0.8]))
    kept = Task(None, detections, 1, None).take(detections=detections.score > 0.5).detections
    assert (kept.image.tolist(), kept.score.tolist(), kept.areas().tolist()) == ([0, 2], [0.9, 0.8], [1, 9])
