"""Data frames, Arrow tables and Hugging Face datasets, in and out."""

import numpy as np
import pyarrow as pa
import pytest

import detbench
from object_scenes import NAMES, RESULTS, TRUTH, corners, error_of, of_image, reference_ap

COLUMNS = {
    "image": [f"p{row['image_id']}.jpg" for row in RESULTS],
    "label": [NAMES[row["category_id"]] for row in RESULTS],
    **dict(zip(("xmin", "ymin", "xmax", "ymax"), corners(RESULTS).T.tolist(), strict=True)),
    "score": [row["score"] for row in RESULTS],
}
MAKERS = {"pandas": "DataFrame", "polars": "DataFrame", "pyarrow": "table"}


@pytest.fixture(scope="module")
def expected():
    return reference_ap(TRUTH, RESULTS)


def ap(truth, detections):
    return detbench.evaluate(truth, detections)["coco"]["AP"]


@pytest.mark.parametrize("library", MAKERS)
def test_tables(library, expected):
    make = getattr(pytest.importorskip(library), MAKERS[library])
    assert ap(TRUTH, make(COLUMNS)) == expected
    assert ap(TRUTH, make({})) == 0
    renamed = make({"photo" if name == "image" else name: cells for name, cells in COLUMNS.items()})
    assert error_of(ap, TRUTH, renamed).setting == "detections.columns.image"
    assert ap(TRUTH, {"path": renamed, "columns": {"image": "photo"}}) == expected
    assert len(detbench.compare(TRUTH, RESULTS, against=make(COLUMNS), intervals=False).results) == 2


def test_a_frame_with_an_index_categories_and_pictures(expected):
    frame = pytest.importorskip("pandas").DataFrame(COLUMNS).astype({"label": "category"}).set_index("image")
    frame["crop"] = [object()] * len(frame)
    frame["mixed"] = [1, "a", None] * (len(frame) // 3)
    dataset = detbench.load(frame)
    frame.loc[:, "score"] = 0.0
    assert dataset.score.tolist() == COLUMNS["score"]
    assert dataset.extras["mixed"][:3].tolist() == ["1", "a", None]
    assert ap(TRUTH, dataset) == expected


def test_a_frame_of_coco_results_needs_its_box_format(expected):
    frame = pytest.importorskip("pandas").DataFrame(RESULTS)
    assert error_of(ap, TRUTH, frame).setting == "detections.box_format"
    assert ap(TRUTH, {"path": frame, "box_format": "xywh"}) == expected


def rich_dataset():
    return detbench.Dataset.from_arrays(
        image=["a.jpg", "b.jpg"],
        label=[1, 0],
        classes=["cat", "dog", "unused"],
        boxes=[[0.1, 0.2, 0.3, 0.1], [0.5, 0.5, 0.25, 0.125]],
        box_format="cxcywh",
        normalized=True,
        crowd=[0, 1],
        area=[np.nan, 7],
        masks=[[0.1, 0.1, 0.3, 0.1, 0.3, 0.4], np.eye(4, dtype=bool)],
        keypoints=[[[0.1, 0.2, 2]], [[np.nan] * 3]],
        rotated=np.arange(16).reshape(2, 4, 2) / 16,
        all_images=["empty.jpg", "a.jpg", "b.jpg"],
        image_sizes=[[9, 8], [6, 5], [4, 4]],
        attributes={"pose": ["left", None], "track": [4, 5], "mixed": [1, None]},
        image_attributes={"weather": ["rain", None, "sun"]},
    )


@pytest.mark.parametrize("method", ["to_arrow", "to_pandas"])
@pytest.mark.parametrize("rows", [[0, 1], [0], [1], []])
def test_tables_read_back_to_the_same_values(method, rows):
    if method == "to_pandas":
        pytest.importorskip("pandas")
    dataset = rich_dataset().take(np.array(rows, dtype=np.int64))
    back = detbench.load(getattr(dataset, method)(), geometry=["mask", "keypoints", "rotated"])
    for name in ("image", "label", "crowd"):
        np.testing.assert_array_equal(getattr(back, name), getattr(dataset, name))
    np.testing.assert_array_equal(back.areas(), dataset.areas())
    np.testing.assert_equal(vars(back.boxes), vars(dataset.boxes))
    np.testing.assert_equal(dict(back.extras), dict(dataset.extras))
    np.testing.assert_equal(vars(back.images), vars(dataset.images))
    assert vars(back.classes) == vars(dataset.classes)
    for kind, column in dataset.shapes.items():
        for row in np.flatnonzero(~column.missing()):
            np.testing.assert_equal(back.shapes[kind].outline(row), column.outline(row))


def test_a_filtered_table_says_that_it_keeps_its_images(expected):
    table = detbench.load(TRUTH).to_arrow()
    assert ap(table, detbench.load(RESULTS).to_arrow()) == expected
    assert not detbench.load(table).notes
    assert [(note.code, note.count) for note in detbench.load(table.slice(3)).notes] == [("images-kept", 2)]


def test_a_dataset_shares_no_memory_with_its_table():
    scores = np.array(COLUMNS["score"])
    dataset = detbench.load(pa.table({**COLUMNS, "score": scores}))
    assert not np.shares_memory(dataset.score, scores)


@pytest.fixture(scope="module")
def hub_dataset():
    """Its pictures cannot be decoded."""
    datasets = pytest.importorskip("datasets")
    lists = {
        "bbox": datasets.Sequence(datasets.Sequence(datasets.Value("float32"), length=4)),
        "category": datasets.Sequence(datasets.ClassLabel(names=list(NAMES.values()))),
    }
    features = {"image": datasets.Image(), "weather": datasets.Value("string"), "objects": lists}
    rows = []
    for image in TRUTH["images"]:
        records = of_image(TRUTH["annotations"], image)
        objects = {"bbox": [row["bbox"] for row in records], "category": [row["category_id"] - 1 for row in records]}
        picture = {"bytes": b"no picture", "path": image["file_name"]}
        rows.append({"image": picture, "weather": image["weather"], "objects": objects})
    return datasets.Dataset.from_list(rows, features=datasets.Features(features))


def test_hugging_face(hub_dataset, expected):
    import datasets

    detections = pa.table(COLUMNS)
    assert error_of(ap, hub_dataset, detections).code == "box-format-needed"
    for truth in (
        hub_dataset,
        hub_dataset.shuffle(seed=1).with_transform(lambda batch: 1 / 0),
        hub_dataset.to_iterable_dataset(),
        datasets.DatasetDict(train=hub_dataset.select([0]), validation=hub_dataset),
    ):
        assert ap({"path": truth, "box_format": "xywh"}, detections) == expected
    assert hub_dataset.format["type"] is None
    frame = {"path": hub_dataset.to_pandas(), "box_format": "xywh", "classes": list(NAMES.values())}
    assert ap(frame, detections) == expected


def test_a_selection_of_a_hugging_face_dataset(hub_dataset):
    dataset = detbench.load(hub_dataset.select([7, 2]), box_format="xywh")
    assert dataset.images.names == ["p8.jpg", "p3.jpg"]
    assert dataset.images.attributes["weather"].tolist() == ["rain", "sun"]
    assert dataset.boxes.values.tolist() == [row["bbox"] for row in of_image(TRUTH["annotations"], {"id": 3})]


def test_a_hugging_face_dataset_with_renamed_classes(hub_dataset):
    import datasets

    lists = hub_dataset.features["objects"] | {"category": datasets.Sequence(datasets.ClassLabel(names=["a", "b"]))}
    renamed = hub_dataset.cast(datasets.Features({**hub_dataset.features, "objects": lists}))
    assert detbench.load(renamed, box_format="xywh").classes.names == ["a", "b"]
