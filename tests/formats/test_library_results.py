"""Real Ultralytics `Results` and real supervision `Detections`, filled with synthetic rows."""

import os
import weakref
from unittest import mock

import numpy as np
import pytest
from pycocotools import mask as rle

import detbench
from object_scenes import HEIGHT, NAMES, RESULTS, TRUTH, WIDTH, bitmap, corners, error_of, of_image, reference_ap

MODEL_NAMES = dict(enumerate(NAMES.values()))


@pytest.fixture(scope="module")
def make_results(tmp_path_factory):
    settings = {"YOLO_OFFLINE": "true", "YOLO_CONFIG_DIR": str(tmp_path_factory.mktemp("yolo"))}
    with mock.patch.dict(os.environ, settings):
        module = pytest.importorskip("ultralytics.engine.results")
    import torch

    def make(path, **arrays):
        tensors = {name: torch.tensor(np.array(array), dtype=torch.float32) for name, array in arrays.items()}
        return module.Results(np.zeros((HEIGHT, WIDTH, 3), np.uint8), path, MODEL_NAMES, **tensors)

    return make


@pytest.fixture(scope="module")
def sv():
    return pytest.importorskip("supervision")


def bitmaps(records):
    return np.array([bitmap(row["bbox"]) for row in records]).reshape(-1, HEIGHT, WIDTH)


def predicted(make_results, letterbox=lambda masks: masks):
    for image in TRUTH["images"]:
        records = of_image(RESULTS, image)
        rest = np.array([[row["score"], row["category_id"] - 1] for row in records]).reshape(-1, 2)
        masks = {"masks": letterbox(bitmaps(records))} if records else {}
        yield make_results(f"/photos/{image['file_name']}", boxes=np.hstack([corners(records), rest]), **masks)


def ap(truth, detections, geometry=None):
    return detbench.evaluate(truth, detections, geometry=geometry)["coco"]["AP"]


def test_results_as_a_list_a_generator_and_a_mapping(make_results):
    results = list(predicted(make_results))
    by_id = {image["id"]: [one] for image, one in zip(TRUTH["images"], results, strict=True)}
    for detections in (results, predicted(make_results), by_id):
        assert ap(TRUTH, detections) == reference_ap(TRUTH, RESULTS)
    assert detbench.load(results[0]).images.names == ["p1.jpg"]
    assert error_of(detbench.load, [results[0], results[0]]).code == "name-clash"
    assert error_of(detbench.load, [make_results("a.jpg", probs=[0.5, 0.5])]).code == "bad-arrays"


def test_a_generators_pictures_are_let_go(make_results):
    references = []

    def stream():
        for results in predicted(make_results):
            assert sum(reference() is not None for reference in references) <= 2
            references.append(weakref.ref(results.orig_img))
            yield results

    dataset = detbench.load(stream())
    assert len(dataset) == len(RESULTS)
    assert not any(reference() is not None for reference in references)


@pytest.mark.parametrize(("scale", "above", "below"), [(1, 0, 0), (1, 4, 5), (2, 8, 8)])
def test_letterboxed_masks(make_results, scale, above, below):
    def letterbox(masks):
        return np.pad(masks.repeat(scale, axis=1).repeat(scale, axis=2), [(0, 0), (above, below), (0, 0)])

    assert ap(TRUTH, predicted(make_results, letterbox), "mask") == reference_ap(TRUTH, RESULTS, "segm")


def test_masks_are_scaled_as_ultralytics_scales_them(make_results):
    from ultralytics.utils.ops import scale_masks

    y, x = np.mgrid[:64, :96]
    results = make_results("a.jpg", boxes=[[0, 0, 9, 9, 0.5, 0]], masks=[(x - 40) ** 2 + 3 * (y - 30) ** 2 < 700])
    reference = (scale_masks(results.masks.data[None], (HEIGHT, WIDTH))[0, 0] > 0.5).numpy()
    masks = detbench.load(results, geometry="mask").shapes["mask"]
    mask = {"size": [HEIGHT, WIDTH], "counts": masks.text[0].tobytes()}
    assert rle.iou([mask], [rle.encode(np.asfortranarray(reference, np.uint8))], [0]) > 0.999


@pytest.mark.parametrize("numbers", [2, 3])
def test_keypoints_and_tracks(make_results, numbers):
    points = np.array([[[10, 20, 0.75], [30, 40, 0.875]]])[..., :numbers]
    results = make_results("a.jpg", boxes=[[5, 6, 50, 60, 7, 0.5, 1]], keypoints=points)
    dataset = detbench.load(results, geometry="keypoints")
    assert dataset.shapes["keypoints"].values[..., :numbers].tolist() == points.tolist()
    assert (dataset.extras["track_id"].tolist(), dataset.score.tolist(), dataset.label.tolist()) == ([7], [0.5], [1])
    assert detbench.load(results).unread == {"keypoints": 1}


def test_rotated_boxes(make_results, sv):
    results = make_results("a.jpg", obb=[[80, 60, 50, 20, 0.4, 0.5, 1]])
    for given in (results, {"a.jpg": sv.Detections.from_ultralytics(results)}):
        dataset = detbench.load(given)
        corners = sorted(dataset.shapes["rotated"].corners[0].tolist())
        np.testing.assert_allclose(corners, sorted(results.obb.xyxyxyxy[0].tolist()), atol=1e-4)
        np.testing.assert_allclose(dataset.boxes.to("xyxy"), results.obb.xyxy, atol=1e-4)
        assert dataset.boxes_derived


def detections_of(sv, records, first_class=1, **more):
    scores = np.array([row["score"] for row in records]) if records and "score" in records[0] else None
    class_id = np.array([row["category_id"] - 1 + first_class for row in records], dtype=int)
    if not records:
        return sv.Detections.empty()
    return sv.Detections(corners(records), bitmaps(records).astype(bool), scores, class_id, **more)


def test_detections_by_image_in_metadata_and_in_data(sv):
    images = TRUTH["images"]
    by_name = {image["file_name"]: detections_of(sv, of_image(RESULTS, image)) for image in images}
    listed = [detections_of(sv, of_image(RESULTS, image), metadata={"image_id": image["id"]}) for image in images]
    data = {
        "file_name": np.array([f"p{row['image_id']}.jpg" for row in RESULTS]),
        "class_name": np.array([NAMES[row["category_id"]] for row in RESULTS]),
    }
    for detections in (by_name, listed, detections_of(sv, RESULTS, first_class=40, data=data)):
        assert ap(TRUTH, detections, "mask") == reference_ap(TRUTH, RESULTS, "segm")
    assert error_of(detbench.load, list(by_name.values())).code == "bad-arrays"


def test_detection_dataset(sv, make_results):
    by_path = {
        f"/photos/{image['file_name']}": detections_of(sv, of_image(TRUTH["annotations"], image), first_class=0)
        for image in TRUTH["images"]
    }
    truth = sv.DetectionDataset(list(NAMES.values()), list(by_path), by_path)
    detections = {results.path: sv.Detections.from_ultralytics(results) for results in predicted(make_results)}
    assert ap(truth, detections) == reference_ap(TRUTH, RESULTS)
    assert ap(truth, predicted(make_results), "mask") == reference_ap(TRUTH, RESULTS, "segm")
