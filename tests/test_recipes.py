"""Runs the recipe pages on the synthetic sample. Stand-ins replay its detections in place of a model."""

import json
import pickle
import shutil
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pyarrow.json
import pytest
import yaml

import detbench
from conftest import ROOT
from doc_pages import blocks, commands

TRUTH_FILE = ROOT / "configs/sample/coco/instances.json"
RESULTS_FILE = ROOT / "configs/sample/coco/results.json"
TRUTH = json.loads(TRUTH_FILE.read_text())
RESULTS = json.loads(RESULTS_FILE.read_text())


def on_image(records, image_id):
    return [record for record in records if record["image_id"] == image_id]


def prediction_for(image_id, as_corners):
    records = on_image(RESULTS, image_id)
    boxes = np.array([record["bbox"] for record in records], dtype=float)
    if as_corners:
        boxes[:, 2:] += boxes[:, :2]
    scores = [record["score"] for record in records]
    return {"boxes": boxes, "scores": scores, "labels": [record["category_id"] for record in records]}


@pytest.fixture(scope="module")
def ap_of_the_files():
    return detbench.evaluate(TRUTH_FILE, RESULTS_FILE)["coco"]["AP"]


def test_ultralytics(cli, checkout):
    for words in commands("docs/ultralytics.md"):
        assert cli(*words).status == 0, words
    splits = yaml.safe_load(Path("dataset/data.yaml").read_text())
    images = [len(list(Path("dataset", splits[name]).glob("*.png"))) for name in ("train", "val")]
    assert min(images) > 0
    assert sum(images) == len(TRUTH["images"])


def test_the_gate_passes_and_fails(cli, checkout):
    Path("gate.yaml").write_text(blocks("docs/ci.md", "yaml")[0])
    gates = commands("docs/ci.md")
    for words in gates:
        assert cli(*words).status == 0, words
    Path("configs/sample/coco/results.json").write_text("[]")
    for words in gates:
        if "--json" not in words:  # The stored baseline stays as it is.
            assert cli(*words).status == 1, words


class Results:
    __module__ = "ultralytics"
    obb = masks = keypoints = None

    def __init__(self, image):
        prediction = prediction_for(image["id"], as_corners=True)
        rows = np.column_stack([prediction["boxes"], prediction["scores"], np.subtract(prediction["labels"], 1)])
        self.boxes = SimpleNamespace(data=rows, is_track=False)
        self.names = dict(enumerate(category["name"] for category in TRUTH["categories"]))
        self.orig_shape = (image["height"], image["width"])
        self.path = image["file_name"]


def test_ultralytics_in_python(checkout, monkeypatch, ap_of_the_files):
    model = SimpleNamespace(predict=lambda source, conf, stream: map(Results, TRUTH["images"]))
    monkeypatch.setitem(sys.modules, "ultralytics", SimpleNamespace(YOLO=lambda weights: model))
    namespace = {}
    exec(blocks("docs/ultralytics.md", "python")[0], namespace)
    assert namespace["result"]["coco"]["AP"] == ap_of_the_files


def test_hugging_face_datasets(cli, checkout, monkeypatch, ap_of_the_files):
    for words in commands("docs/hugging-face.md"):
        assert cli(*words).status == 0, words

    def load_dataset(kind, data_files, split):
        """An Arrow table, as a dataset holds one."""
        return pyarrow.json.read_json(data_files)

    monkeypatch.setitem(sys.modules, "datasets", SimpleNamespace(load_dataset=load_dataset))
    namespace = {"detbench": detbench}
    exec(blocks("docs/hugging-face.md", "python")[2], namespace)
    assert namespace["result"]["coco"]["AP"] == ap_of_the_files


class Processor:
    """The model's "outputs" are the ids of the batch's images."""

    def __call__(self, images, return_tensors):
        return {"pixel_values": [images.id]}

    def post_process_object_detection(self, outputs, threshold, target_sizes):
        return [prediction_for(image_id, as_corners=True) for image_id in outputs]


class Model:
    config = SimpleNamespace(id2label={category["id"]: category["name"] for category in TRUTH["categories"]})

    def __call__(self, pixel_values):
        return pixel_values


def labels_for(image):
    records = on_image(TRUTH["annotations"], image["id"])
    boxes = np.array([record["bbox"] for record in records], dtype=float)
    boxes[:, :2] += boxes[:, 2:] / 2
    return {
        "boxes": boxes / ([image["width"], image["height"]] * 2),
        "class_labels": [record["category_id"] for record in records],
        "iscrowd": [record["iscrowd"] for record in records],
        "image_id": np.array([image["id"]]),
        "orig_size": np.array([image["height"], image["width"]]),
    }


def test_hugging_face_loops(checkout, ap_of_the_files):
    shutil.copy(TRUTH_FILE, "instances_val.json")
    namespace = {
        "model": Model(),
        "processor": Processor(),
        "images": {image["id"]: SimpleNamespace(**image) for image in TRUTH["images"]},
        "batches": [([image["id"]], [labels_for(image)]) for image in TRUTH["images"]],
    }
    for block in blocks("docs/hugging-face.md", "python")[:2]:
        exec(block, namespace)
        assert namespace["evaluator"].compute()["coco"]["AP"] == ap_of_the_files


class LightningModule:
    global_rank = 0

    def __call__(self, images):
        return [prediction_for(image_id, as_corners=False) for image_id in images]

    def log(self, name, value, sync_dist):
        self.logged = value


def test_the_training_loop_on_two_ranks(checkout, monkeypatch, ap_of_the_files):
    dist = SimpleNamespace(is_initialized=lambda: True, get_world_size=lambda: 2)
    monkeypatch.setitem(sys.modules, "torch", SimpleNamespace(distributed=dist))
    monkeypatch.setitem(sys.modules, "torch.distributed", dist)
    monkeypatch.setitem(sys.modules, "pytorch_lightning", SimpleNamespace(LightningModule=LightningModule))
    namespace = {}
    for block in blocks("docs/evaluator.md", "python"):
        exec(block, namespace)

    ranks = [namespace["Detector"](), namespace["Detector"]()]
    image_ids = [image["id"] for image in TRUTH["images"]]
    for rank, batch in zip(ranks, [image_ids[:7], image_ids[6:]], strict=True):  # A sampler repeats one image.
        rank.validation_step((batch, batch), 0)

    def all_gather_object(gathered, evaluator):
        gathered[:] = [pickle.loads(pickle.dumps(rank.evaluator)) for rank in ranks]

    dist.all_gather_object = all_gather_object
    ranks[0].on_validation_epoch_end()
    assert ranks[0].logged == ap_of_the_files
