"""A cluster gives what one machine gives. Here its steps run in this process, on tiny shares."""

import pickle
import re
from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import detbench
from detbench import cluster
from detbench.api.config import RawConfig
from detbench.api.conformance.synthetic import synthetic_with
from detbench.api.evaluate import read_pair
from detbench.cluster import checking, curves, joining, parts, shuffle, survey
from detbench.cluster.workers import Workers
from detbench.measure.metrics import measure
from detbench.plugin import Boxes, Classes, Images, Tags
from detbench_formats.parquet import schema
from open_images_oracle import node
from scenes import as_datasets, awkward_scene, street_scene

pq = pytest.importorskip("pyarrow.parquet")
PROTOCOLS = ["coco", "voc07", "voc12"]


class Here(Workers):
    """Runs each step at once. Results are pickled, as between processes."""

    def __init__(self):
        self.most_boxes = 0

    def submit(self, step, *arguments):
        value = pickle.loads(pickle.dumps(step(*arguments)))
        for piece in value if isinstance(value, list) else [value]:
            if isinstance(piece, dict):
                self.most_boxes = max(self.most_boxes, len(piece.get("boxes/values", ())))
        return value

    def fetch(self, held):
        return held


@pytest.fixture(autouse=True)
def tiny_limits(files, monkeypatch):
    monkeypatch.setattr(schema, "PART_ROWS", 40)
    monkeypatch.setattr(survey, "BATCH_ROWS", 60)
    monkeypatch.setattr(survey, "KEPT_ROWS", 130)
    monkeypatch.setattr(shuffle, "SHARE_ROWS", 70)
    monkeypatch.setattr(curves, "SPAN_MATCHED", 40)
    monkeypatch.setattr(curves, "BLOCK_CELLS", 200)
    monkeypatch.setattr(curves, "SHARES_A_SUM", 2)


def shuffled(dataset, seed=0):
    return dataset.take(np.random.default_rng(seed).permutation(len(dataset)))


def saved(truth, detections, metrics=PROTOCOLS, folder=".", truth_options=(), options=(), **settings):
    paths = [Path(folder, name).absolute() for name in ("truth", "detections")]
    for dataset, path in zip((truth, detections), paths, strict=True):
        detbench.save(dataset, path, format="parquet")
    sides = {
        "ground_truth": {"path": paths[0], **dict(truth_options)},
        "detections": {"path": paths[1], **dict(options)},
    }
    return RawConfig({**sides, "metrics": metrics, **settings}).finish()


def on_one_machine(config):
    pair, notes = read_pair(
        config.ground_truth, config.detections, config.registry, config.checks, metrics=config.metrics
    )
    return measure(pair, config.metrics, notes)


def in_shares(config, workers=None):
    return cluster.evaluate_on(workers or Here(), config, *cluster.plan(config))[1]


def assert_same_figures(config):
    result, expected = in_shares(config), on_one_machine(config)
    assert result.to_dict()["metrics"] == expected.to_dict()["metrics"]
    for name, metric in expected.items():
        assert list(result[name].per_class) == list(metric.per_class)
        assert result[name].curves["precision"].y.tobytes() == metric.curves["precision"].y.tobytes()
    assert sorted((note.code, note.count) for note in result.notes) == sorted(
        (note.code, note.count) for note in expected.notes
    )
    return result, expected


@pytest.mark.parametrize("seed", range(24))
def test_the_same_bits_with_ties_max_detections_and_crowds(seed, monkeypatch):
    rng = np.random.default_rng(seed)
    for module, limit in [(schema, "PART_ROWS"), (survey, "BATCH_ROWS"), (shuffle, "SHARE_ROWS")]:
        monkeypatch.setattr(module, limit, int(rng.integers(8, 30)))
    monkeypatch.setattr(curves, "SPAN_MATCHED", int(rng.integers(3, 30)))
    others = [{"max_detections": [1, 2, 4]}, {"class_agnostic": True}, {"difficult": "ignore", "iou": [0.3, 0.6]}]
    metrics = [*PROTOCOLS, {"coco": {"name": "other", **others[seed % 3]}}]
    assert_same_figures(saved(*as_datasets(*awkward_scene(seed, most_boxes=30)), metrics, checks=False))


def street(seed=0, **shape):
    truth, results = street_scene(seed, **{"images": 40} | shape)
    objects, detections = as_datasets(truth, results)
    sizes = np.tile([640.0, 480.0], (len(objects.images), 1))
    images = replace(objects.images, names=[f"im{key}.jpg" for key in objects.images.ids], sizes=sizes)
    return shuffled(replace(objects, images=images), 1), shuffled(detections, 2)


def with_classes(dataset, change):
    return replace(dataset, classes=Classes(ids=[change(key) for key in dataset.classes.ids]))


def with_strangers(detections, label):
    """The first rows move to images that the ground truth lacks. Two of three get a class of their own."""
    image, labels = detections.image.copy(), detections.label.copy()
    image[:9] = len(detections.images) + np.arange(9) % 2
    labels[[0, 1, 2, 30, 31]] = len(detections.classes) + np.array([0, 1, 1, 1, 1])
    classes = Classes(ids=[*detections.classes.ids, 70, 71])
    if label == "names":
        classes = Classes(names=[f"class{key}" for key in classes.ids])
    return replace(
        detections, image=image, label=labels, images=Images(ids=[*detections.images.ids, 901, 900]), classes=classes
    )


def in_fractions(dataset):
    return replace(dataset, boxes=Boxes(dataset.boxes.to("cxcywh") / [640, 480, 640, 480], "cxcywh"))


NAMES = [f"class{key}" for key in range(1, 6)]
OPTIONS = {
    "classes": lambda truth, detections: (truth, with_classes(detections, lambda key: key - 1), {}, {"classes": NAMES}),
    "from truth": lambda truth, detections: (
        truth,
        with_classes(detections, lambda key: key + 2),
        {},
        {"classes": "ground-truth", "first_class": 3},
    ),
    "rename": lambda truth, detections: (truth, detections, {"rename": {"class2": "class1", "none": "x"}}, {}),
    "box_format": lambda truth, detections: (
        truth,
        replace(detections, boxes=Boxes(detections.boxes.to("xyxy"), "xywh")),
        {},
        {"box_format": "xyxy"},
    ),
    "normalized": lambda truth, detections: (truth, in_fractions(detections), {}, {"normalized": True}),
    "truth's image_set": lambda truth, detections: (truth, detections, {"image_set": "set.txt"}, {}),
    "both image_sets": lambda truth, detections: (
        truth,
        detections,
        {"image_set": "set.txt"},
        {"image_set": "less.txt"},
    ),
    "drop, ids": lambda truth, detections: (truth, with_strangers(detections, "ids"), {}, {"unknown_images": "drop"}),
    "drop, names": lambda truth, detections: (
        truth,
        with_strangers(detections, "names"),
        {},
        {"unknown_images": "drop"},
    ),
    "background": lambda truth, detections: (
        truth,
        with_strangers(detections, "names"),
        {},
        {"unknown_images": "background"},
    ),
    "no detections": lambda truth, detections: (truth, detections.take(np.arange(0)), {}, {}),
    "no objects": lambda truth, detections: (truth.take(np.arange(0)), detections, {}, {}),
}


@pytest.mark.parametrize("case", OPTIONS)
def test_common_options_and_their_notes(case, files):
    files(
        {
            "set.txt": "\n".join(f"im{key}" for key in range(5, 30)),
            "less.txt": "\n".join(f"im{key}" for key in range(8, 30)),
        }
    )
    truth, detections, truth_options, options = OPTIONS[case](*street())
    result, expected = assert_same_figures(saved(truth, detections, truth_options=truth_options, options=options))
    assert set(result.notes) == set(expected.notes)


def test_fractions_without_sizes():
    truth, detections = (replace(side, images=replace(side.images, sizes=None)) for side in map(in_fractions, street()))
    truth = replace(truth, area=truth.boxes.areas())
    both = {"normalized": True}
    result, _ = assert_same_figures(saved(truth, detections, ["coco"], truth_options=both, options=both))
    assert result["coco"]["APs"] is None


def test_a_folder_of_images_gives_the_sizes(sample):
    truth = detbench.load(sample / "yolo")
    truth = replace(truth, images=replace(truth.images, files=None))
    detections = detbench.load(sample / "voc/results")
    assert_same_figures(saved(truth, detections, truth_options={"images": sample / "yolo/images/val"}))


def test_parts_without_metadata():
    config = saved(*street(), truth_options={"box_format": "xywh"})
    for side in ("truth", "detections"):
        Path(side, "_catalog.json").unlink()
        for file in Path(side).glob("*.parquet"):
            pq.write_table(pq.read_table(file).replace_schema_metadata(), file, row_group_size=7)
    result, _ = assert_same_figures(config)
    assert "corner-assumed" in [note.code for note in result.notes]


def test_tags_and_extras_reach_the_metric():
    truth, detections = street()
    rng = np.random.default_rng(0)
    tags = {name: Tags(rng.integers(5, size=30), rng.integers(40, size=30)) for name in ("absent", "incomplete")}
    truth = replace(truth, tags=tags | {"rare": Tags(np.array([1]))}, extras={"ignore": rng.random(len(truth)) < 0.1})
    result, _ = assert_same_figures(saved(truth, detections, [{"lvis": {"max_detections": 5}}, "coco"]))
    assert result["lvis"]["APr"] > 0


def test_notes_count_the_rows_of_all_shares():
    truth, detections = street()
    detections = detections.take(np.r_[: len(detections), :15])
    detections.boxes.values[100:140, 2] = 0
    result, expected = assert_same_figures(saved(replace(truth, difficult=np.arange(len(truth)) % 2 == 0), detections))

    def wording(result):
        return {re.sub("The first: .*", "", note.message) for note in result.notes}

    assert wording(result) == wording(expected)
    assert {"duplicate-rows", "degenerate-detections", "difficult-counted"} <= {note.code for note in result.notes}


def changed(dataset, row, column, value):
    dataset.boxes.values[row, column] = value
    return dataset


ERRORS = {
    "swapped": lambda truth, detections: (detections, truth),
    "no scores": lambda truth, detections: (truth, replace(detections, score=None)),
    "unknown images": lambda truth, detections: (truth, shuffled(with_strangers(detections, "ids"))),
    "other names": lambda truth, detections: (truth, replace(detections, classes=Classes(names=list("abcde")))),
    "no class in common": lambda truth, detections: (
        truth,
        replace(detections, classes=Classes(names=list("abcde")), score=detections.score / 10),
    ),
    "negative size": lambda truth, detections: (changed(truth, 77, 2, -5), detections),
    "corners": lambda truth, detections: (truth, replace(detections, boxes=Boxes(detections.boxes.to("xyxy"), "xywh"))),
    "fractions": lambda truth, detections: (truth, in_fractions(detections)),
    "shifted classes": lambda truth, detections: (truth, with_classes(detections, lambda key: key - 1)),
    "partial": lambda truth, detections: (
        truth,
        replace(detections.reindexed("image", np.r_[:20, [-1] * 60]), images=detections.images.take(range(20))),
    ),
    "ids that are names": lambda truth, detections: (
        replace(
            truth, images=replace(truth.images, ids=truth.images.ids[::-1], names=[f"{n:04}.jpg" for n in range(1, 81)])
        ),
        detections,
    ),
}


@pytest.mark.parametrize("case", ERRORS)
def test_the_same_errors(case, monkeypatch):
    config = saved(*ERRORS[case](*street(images=80)))
    errors = []
    for evaluate, sample_rows in [(on_one_machine, 0), (in_shares, 10_000), (in_shares, 250)]:
        monkeypatch.setattr(checking, "SAMPLE_ROWS", sample_rows)
        with pytest.raises(detbench.InputError) as caught:
            evaluate(config)
        errors.append(caught.value)
    expected, whole, sampled = errors
    assert (str(whole), whole.code) == (str(expected), expected.code)
    assert (str(sampled).partition(". ")[0], sampled.code) == (str(expected).partition(". ")[0], expected.code)


@pytest.mark.parametrize("seen", [12, 150])
def test_a_sample_shows_a_partial_run_of_any_length(seen, monkeypatch):
    monkeypatch.setattr(checking, "SAMPLE_ROWS", 200)
    truth, detections = street(images=300)
    detections = replace(
        detections.reindexed("image", np.r_[:seen, [-1] * (300 - seen)]), images=detections.images.take(range(seen))
    )
    with pytest.raises(detbench.InputError, match="cover only part"):
        in_shares(saved(truth, detections))


def test_a_bad_row_is_named():
    config = saved(*street())
    table = pq.read_table("detections/part-00002.parquet")
    pq.write_table(
        table.drop_columns("score").append_column("score", [[float("nan")] * len(table)]),
        "detections/part-00002.parquet",
    )
    with pytest.raises(detbench.InputError, match=r"part-00002\.parquet, row 1: the score is missing"):
        in_shares(config)


def test_no_step_holds_all_the_boxes_of_one_large_class(monkeypatch):
    monkeypatch.setattr(checking, "SAMPLE_ROWS", 100)
    truth, detections = street(images=150, classes=1)
    config, workers = saved(truth, detections), Here()
    assert in_shares(config, workers).to_dict() == on_one_machine(config).to_dict() | {"ground_truth_checksum": {}}
    assert 0 < workers.most_boxes <= 100 < len(detections) / 5


@pytest.mark.parametrize(("kept_rows", "reads"), [(10_000, 1), (0, 3)])
def test_parts_that_fit_are_read_once(kept_rows, reads, monkeypatch):
    """The others are read for the survey, the sample and the shares."""
    read_part = parts.Parts.read
    counts = Counter()

    def counting(self, number):
        counts[self.origin.role, number] += 1
        return read_part(self, number)

    monkeypatch.setattr(parts.Parts, "read", counting)
    monkeypatch.setattr(survey, "KEPT_ROWS", kept_rows)
    in_shares(saved(*street(images=12), ["voc12"]))
    assert max(counts.values()) == reads


HIERARCHY = node("root", node(20, node(1, node(2)), node(3)), node(4, node(3)))  # No scene has the class 20.


def open_images_street(seed, labelled_images=12):
    """With groups, tied scores, and verified labels on the first images."""
    rng = np.random.default_rng(seed)
    truth, detections = street(seed, images=12)
    tags = {
        name: Tags(rng.integers(5, size=15), rng.integers(labelled_images, size=15)) for name in ("present", "absent")
    }
    truth = replace(truth, crowd=rng.random(len(truth)) < 0.3, tags=tags)
    return truth, replace(detections, score=detections.score.round(1))


@pytest.mark.parametrize("seed", range(6))
def test_open_images(seed, files, monkeypatch):
    monkeypatch.setattr(shuffle, "SHARE_ROWS", 25)
    files({"tree.json": HIERARCHY})
    truth, detections = open_images_street(seed, labelled_images=12 if seed % 2 else 2)
    truth = replace(truth, tags={}) if seed == 4 else truth
    metric = {"open-images": {"hierarchy": "tree.json" if seed else None, "group_weight": int(seed % 3 < 2)}}
    result, expected = assert_same_figures(saved(truth, detections, [metric], checks=False))
    assert result["open-images"].notes == expected["open-images"].notes
    assert 0 < result["open-images"]["mAP"] < 1


@pytest.mark.parametrize("expanded_images", [8, 12])
def test_whether_open_images_is_expanded_already_is_judged_on_all_shares(expanded_images, files, monkeypatch):
    monkeypatch.setattr(shuffle, "SHARE_ROWS", 25)
    files({"tree.json": node("root", node(1, node(2)))})
    truth, detections = open_images_street(0)
    children = np.flatnonzero((truth.label == 1) & (truth.image < expanded_images))
    label = np.r_[truth.label, np.zeros_like(children)]
    truth = replace(truth.take(np.r_[: len(truth), children]), label=label)
    metrics = [{"open-images": {"hierarchy": "tree.json"}}]
    result, _ = assert_same_figures(saved(truth, detections, metrics, checks=False))
    assert ("already-expanded" in [note.code for note in result.notes]) == (expanded_images == 12)


def test_lvis_takes_a_share_without_verified_labels_as_federated(files, monkeypatch):
    monkeypatch.setattr(shuffle, "SHARE_ROWS", 25)
    truth, detections = open_images_street(2, labelled_images=2)
    assert_same_figures(saved(truth, detections, ["lvis"], checks=False))


def test_slices_of_open_images(files):
    files({"tree.json": HIERARCHY})
    truth, detections = open_images_street(1, labelled_images=3)
    metrics = [{"open-images": {"hierarchy": "tree.json"}}]
    settings = {"slices": ["weather", {"level": [1]}], "filter": {"min_score": 0.2, "regions": [5]}, "checks": False}
    assert_same_slices(saved(with_conditions(truth), detections, metrics, **settings))


PLUGIN = """
from detbench.plugin import Metric, Stages, hookimpl
from detbench_metrics.protocols import voc12
import dataclasses, numpy

(VOC,) = voc12.provide_metrics()

def reversed_rows(pair, options):
    task = VOC.stages.task(pair, options)
    return task._replace(detections=task.detections.take(numpy.arange(len(pair.detections))[::-1]))

def by_hand(pair, options):
    task = VOC.stages.task(pair, options)
    return task._replace(detections=dataclasses.replace(task.detections, row=None))

@hookimpl
def provide_metrics():
    return [
        dataclasses.replace(VOC, name=name, stages=dataclasses.replace(VOC.stages, task=task))
        for name, task in {"reversed": reversed_rows, "by-hand": by_hand}.items()
    ]
"""


def test_a_task_without_row_numbers_keeps_its_ties(files):
    files({"local.py": PLUGIN})
    assert_same_figures(saved(*open_images_street(0), ["by-hand"], plugins=["local.py"], checks=False))


def test_a_metric_whose_ties_cannot_be_kept_says_so(files):
    files({"local.py": PLUGIN})
    with pytest.raises(detbench.InputError, match="reversed cannot run on a cluster: it ranks equal scores by row"):
        in_shares(saved(*street(), ["reversed"], plugins=["local.py"]))


def test_a_class_of_crowds_is_judged_on_all_shares():
    truth, detections = street()
    crowd = truth.label <= 1
    crowd[np.flatnonzero(truth.label == 1)[-1]] = False
    result, _ = assert_same_figures(saved(replace(truth, crowd=crowd), detections))
    assert [note.count for note in result.notes if note.code == "class-of-crowds"] == [1]


def test_shapes_and_image_attributes_reach_each_share(monkeypatch):
    read_part = parts.Parts.read

    def with_more(self, number):
        part = read_part(self, number)
        images = replace(part.images, attributes={"twice": 2 * np.array(part.images.ids)})
        return replace(part, images=images, shapes={"larger": Boxes(part.boxes.values + 1, "xywh")})

    monkeypatch.setattr(parts.Parts, "read", with_more)
    config, workers = saved(*street()), Here()
    sides = [joining.SurveyedSide.of(side, workers, config.registry) for side in cluster.plan(config)[1]]
    pairs = [shuffle.pair_of(*share) for share in shuffle.shares_of(joining.join(*sides), *sides, workers)]
    assert len(pairs) > 1
    for side in [side for pair in pairs for side in (pair.truth, pair.detections)]:
        assert np.array_equal(side.shapes["larger"].values, side.boxes.values + 1)
        assert side.images.attributes["twice"].tolist() == [2 * key for key in side.images.ids]


def with_shapes(claim, boxes_derived=False):
    truth, detections = synthetic_with(claim)
    return truth, replace(detections, boxes_derived=boxes_derived)


@pytest.mark.parametrize("geometry", ["mask", "boundary", "keypoints", "rotated"])
def test_every_geometry_gives_the_bits_of_one_machine(geometry):
    sides = with_shapes({"mask": "mask.rle", "boundary": "mask.parts"}.get(geometry, geometry))
    result, _ = assert_same_figures(saved(*sides, ["coco"], geometry=["box", geometry]))
    assert result[f"coco-{geometry}"].geometry == geometry
    assert result[f"coco-{geometry}"]["AP"] not in (0, result["coco-box"]["AP"])


@pytest.mark.parametrize(("boxes_derived", "geometry"), [(True, "mask"), (False, "box")])
def test_the_default_geometry_is_that_of_one_machine(boxes_derived, geometry):
    result, _ = assert_same_figures(saved(*with_shapes("mask.rle", boxes_derived), ["coco"]))
    assert result["coco"].geometry == geometry
    assert ("unused-shapes" in [note.code for note in result.notes]) == (geometry == "box")


def test_other_skeletons_and_missing_shapes():
    def shortened(dataset):
        values = dataset.shapes["keypoints"].values[:, :5].copy()
        values[dataset.image == 1] = np.nan
        return replace(dataset, shapes={"keypoints": replace(dataset.shapes["keypoints"], values=values)})

    options = {"missing_shapes": "ignore"}
    metrics = [{"coco": {"geometry": "keypoints", "sigmas": [0.1] * 5}}]
    assert_same_figures(
        saved(*map(shortened, with_shapes("keypoints")), metrics, truth_options=options, options=options)
    )


def test_boxes_are_never_scored_in_place_of_masks():
    with pytest.raises(detbench.InputError) as raised:
        in_shares(saved(*street(), ["coco"], geometry="mask"))
    assert raised.value.code == "missing-shapes"


def test_filters_are_applied():
    truth, detections = street()
    rules = {"min_score": 0.4, "nms": 0.3, "skip": [truth.classes.keys[0]]}
    assert_same_figures(saved(truth, detections, filter=rules))


def with_conditions(truth):
    rng = np.random.default_rng(0)
    weather = rng.choice(np.array(["rain", "sun", "fog", None]), len(truth.images))
    images = replace(truth.images, attributes={"weather": weather, "frame": np.arange(len(weather))})
    level = rng.integers(0, 3, len(truth))
    level[:8] = np.arange(3, 11)  # Most shares lack these, and one batch cannot hold them all.
    return replace(truth, images=images, extras={"level": level})


def assert_same_slices(config):
    result, expected = assert_same_figures(config)
    for name, metric in expected.items():
        assert list(result[name].slices) == list(metric.slices) != []
        for part, expected_part in zip(result[name].slices.values(), metric.slices.values(), strict=True):
            assert part.title == expected_part.title
            assert part.curves["precision"].y.tobytes() == expected_part.curves["precision"].y.tobytes()


@pytest.mark.parametrize(
    ("metric", "slices", "rules"),
    [
        ("coco", ["weather", {"frame": [-9, -1, 2]}, {"area": [900, 1e9, 1e10]}], {}),
        ({"coco": {"class_agnostic": True, "iou": 0.5}}, ["level", "folder"], {"min_score": 0.2}),
        ("voc12", ["level", "weather", "difficult"], {"nms": 0.6, "regions": [2], "skip": [1]}),
        ("lvis", ["weather", {"level": [1]}], {}),
    ],
)
def test_slices(metric, slices, rules, monkeypatch):
    monkeypatch.setattr(curves, "BLOCK_CELLS", 10_000)
    truth, detections = street(images=12)
    assert_same_slices(saved(with_conditions(truth), detections, [metric], slices=slices, filter=rules, checks=False))


@pytest.mark.parametrize("geometry", ["mask", "keypoints", "rotated"])
def test_slices_of_shapes(geometry):
    truth, detections = synthetic_with(geometry)
    slices = ["weather", {"area": [5000]}]
    assert_same_slices(saved(with_conditions(truth), detections, ["coco"], slices=slices, geometry=geometry))


def test_an_unknown_attribute_is_refused():
    with pytest.raises(detbench.InputError) as caught:
        in_shares(saved(*street(images=5), slices="wether"))
    assert (caught.value.code, caught.value.setting) == ("bad-setting", "slices")


def test_a_lowest_score_above_every_detection_gets_its_note():
    results = assert_same_figures(saved(*street(images=12), ["voc12"], filter={"min_score": 2}))
    notes, expected = ([note for note in result.notes if note.code == "all-below-score"] for result in results)
    assert notes == expected != []


def leaves(value):
    items = value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list | tuple) else None
    return [value] if items is None else [leaf for key, item in items for leaf in (key, *leaves(item))]


@pytest.mark.parametrize(
    ("geometry", "options", "scale", "rules"),
    [("box", {}, 1, {"regions": [2]}), ("box", {"score": 1}, 0.5, {}), ("box", {}, 100, {}), ("mask", {}, 1, {})],
)
def test_metrics_whose_counts_add_up(geometry, options, scale, rules):
    truth, detections = street(images=12) if geometry == "box" else synthetic_with(geometry)
    detections = replace(detections, score=detections.score * scale)
    metrics = [{"confusion": options}, {"calibration": options}]
    settings = {"geometry": geometry, "filter": rules, "slices": ["weather", {"level": [1], "frame": [-9, -1]}]}
    config = saved(with_conditions(truth), detections, metrics, checks=False, **settings)
    result, expected = in_shares(config), on_one_machine(config)
    assert set(result.notes) == set(expected.notes)
    result, expected = result.to_dict()["metrics"], expected.to_dict()["metrics"]
    assert result["confusion"] == expected["confusion"]
    # Each share sums its own scores, so the last bits may differ.
    assert leaves(result["calibration"]) == pytest.approx(leaves(expected["calibration"]), abs=1e-12)


TALLY_PLUGIN = """
from detbench.plugin import Metric, MetricResult, Tally, hookimpl

TALLY = Tally(
    count=lambda pair, options: len(pair.detections),
    summarize=lambda counts, pair, options: MetricResult(
        summary={"detections": sum(counts)}, per_class={name: {} for name in pair.class_names}
    ),
)

@hookimpl
def provide_metrics():
    return [Metric(name="how-many", summary="Counts the detections.", compute=TALLY.compute, tally=TALLY)]
"""


def test_a_third_party_tally(files):
    files({"how_many.py": TALLY_PLUGIN})
    truth, detections = street(images=12)
    truth = with_conditions(truth)
    config = saved(truth, detections, ["how-many"], plugins=["how_many.py"], slices="weather", checks=False)
    for result in (in_shares(config), on_one_machine(config)):
        assert result["how-many"]["detections"] == len(detections)
        assert sum(counts["objects"] for counts in result["how-many"].counts.values()) == len(truth)
        assert sum(part["detections"] for part in result["how-many"].slices.values()) == len(detections)
