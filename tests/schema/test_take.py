import detbench


def test_rows_are_taken_by_flags():
    boxes = [[0, 0, 1, 1], [0, 0, 2, 2], [0, 0, 3, 3]]
    dataset = detbench.Dataset.from_arrays(
        image=[1, 2, 3], label=[0, 0, 0], boxes=boxes, box_format="xyxy", score=[0.9, 0.1, 0.8]
    )
    kept = dataset.take(dataset.score > 0.5)
    assert kept.score.tolist() == [0.9, 0.8]
    assert kept.boxes.to("xyxy").tolist() == [boxes[0], boxes[2]]
