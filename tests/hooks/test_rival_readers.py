"""A third party's reader, beside the built-in ones. All inputs are synthetic."""

import subprocess
import sys
from types import SimpleNamespace

import pytest

import detbench
from detbench.plugin import Dataset, Format, Metric, MetricResult, hookimpl

CAR = "Car 0.00 2 -1.58 587.01 173.33 614.12 200.12 1.65 1.67 3.64 -0.65 1.71 46.70 -1.59"


def read_kitti(source, options):
    files = source.files(".txt")
    names = [file[-10:-4] for file in files]
    rows = [(file[-10:-4], line.split()) for file in files for line in source.text(file).splitlines()]
    return Dataset.from_arrays(
        image=[name for name, _ in rows],
        label=[words[0] for _, words in rows],
        boxes=[list(map(float, words[4:8])) for _, words in rows],
        box_format="xyxy",
        score=[float(words[15]) for _, words in rows] if len(rows[0][1]) == 16 else None,
        all_images=names,
        attributes={"occluded": [int(words[2]) for _, words in rows]},
        image_attributes={"frame": list(map(int, names))},
    )


def recognize_kitti(source):
    return any(len(source.head(file).partition("\n")[0].split()) in (15, 16) for file in source.files(".txt")[:1])


@pytest.fixture
def kitti(files):
    files({"truth/000001.txt": CAR, "truth/000007.txt": "", "model/000001.txt": f"{CAR} 0.9"})
    pairs = []
    metric = Metric(name="spy", compute=lambda pair, options: pairs.append(pair) or MetricResult({"none": 0}))
    return SimpleNamespace(
        pairs=pairs,
        provide_formats=hookimpl(lambda: [Format(name="my-kitti", read=read_kitti, recognize=recognize_kitti)]),
        provide_metrics=hookimpl(lambda: [metric]),
    )


def test_it_wins_its_own_files_against_the_built_in_formats(kitti):
    assert detbench.load("truth", plugins=[kitti]).origin.format == "my-kitti"
    assert detbench.load("truth").origin.format == "kitti"


def test_its_attributes_reach_the_pair(kitti):
    detbench.evaluate("truth", "model", metrics=["spy"], plugins=[kitti])
    truth = kitti.pairs[0].truth
    assert truth.extras["occluded"].tolist() == [2]
    assert dict(zip(truth.images.names, truth.images.attributes["frame"], strict=True)) == {"000001": 1, "000007": 7}


def test_finding_the_formats_imports_no_reader_or_writer():
    script = "import sys; from detbench.hooks.registry import Registry; Registry(); print(*sys.modules)"
    modules = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()
    assert [
        name for name in modules if name.startswith("detbench_formats") and name.endswith(("reader", "writer"))
    ] == []
