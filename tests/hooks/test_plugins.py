import json
import sys
import textwrap

import pytest

import detbench
from conftest import EXAMPLE, EXAMPLE_PLUGINS
from detbench.hooks import registry

HEAD = "import numpy as np\nfrom dataclasses import replace\nfrom detbench.plugin import *\n"
ONE_BOX = "Dataset.from_arrays(image=['a'], label=['cat'], boxes=[[1, 2, 3, 4]], box_format='xywh')"


def provider(kind, item):
    return f"{HEAD}@hookimpl\ndef provide_{kind}s():\n    return [{item}]\n"


def metric(
    name="mine", result="MetricResult({'one': np.float32(1), 'none': np.nan}, notes=[Note('n', np.int64(2), '')])"
):
    return provider("metric", f"Metric(name={name!r}, compute=lambda pair, options: {result})")


@pytest.fixture
def install(files, sample, monkeypatch):
    """Lays a distribution out as pip would."""
    modules = []

    def distribution(name, source):
        modules.append(name)
        folder = files(
            {
                f"site/{name}.py": source,
                f"site/{name}-1.0.dist-info/METADATA": f"Name: {name}\nVersion: 1.0\n",
                f"site/{name}-1.0.dist-info/entry_points.txt": f"[detbench]\nsame-entry-name = {name}\n",
            }
        )
        monkeypatch.syspath_prepend(folder / "site")
        registry._installed_only.cache_clear()

    yield distribution
    registry._installed_only.cache_clear()
    for name in modules:
        sys.modules.pop(name, None)


def test_listing(cli):
    listing = cli("plugins", "--json", "-").json
    assert {"coco", "voc", "voc-results", "yolo"} <= {entry["name"] for entry in listing["formats"]}
    voc07 = next(entry for entry in listing["metrics"] if entry["name"] == "voc07")
    assert (voc07["package"].split()[0], voc07["options"][0]["default"]) == ("detbench", 0.5)
    assert "strict_iou: true | false = false" in cli("plugins").out


def test_a_broken_import_is_named_and_stops_nothing(cli, install):
    install("broken", "import absent_dependency")
    install("sound", metric() + "print('chatter')")
    outcome = cli("run", "voc.yaml", "-m", "mine", "--json", "-")
    assert outcome.json["metrics"]["mine"]["summary"] == {"one": 1, "none": None}
    for err in (outcome.err, cli("plugins").err, cli("run", "voc.yaml", "-m", "theirs").err):
        assert "broken 1.0 could not be imported" in err
        assert "absent_dependency" in err


def test_a_plugin_replaces_a_built_in_of_its_name(cli, install):
    install("first", metric("dota"))
    printed = cli("run", "voc.yaml", "-m", "dota", "--json", "-").json
    assert printed["metrics"]["dota"]["summary"]["one"] == 1
    assert "built-in-replaced" in [note["code"] for note in printed["notes"]]


def test_a_name_clash_names_both_packages(cli, install):
    install("first", metric())
    install("second", metric())
    outcome = cli("plugins")
    assert (outcome.status, "both first 1.0 and second 1.0 provide a metric named 'mine'" in outcome.err) == (2, True)


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (metric().replace("provide_metrics", "provide_metric"), "Did you mean 'provide_metrics'?"),
        (metric().replace("@hookimpl\n", ""), "implements no hook"),
        (metric().replace("provide_metrics()", "provide_metrics(register)"), "hooks take no arguments"),
        (metric().replace("provide_metrics", "provide_formats"), "where a detbench.plugin.Format is needed"),
        (metric().replace("return [", "return (").replace(")]\n", "))\n"), "must return a list"),
        (metric(result="{'AP': 1}"), "returned dict, not a MetricResult"),
        (metric(result="MetricResult({'AP': 'high'})"), "not a number"),
        (metric(result="MetricResult({'AP': 1}, notes=['text'])"), "`notes` is not as documented"),
        (metric(result="MetricResult({'AP': 1}, tables=[Table('t', ['a'], [[1, 2]])])"), "one cell for each column"),
        (metric().replace("compute=", "reference=print, compute="), "must be a detbench.plugin.Reference"),
        (metric(result="1 / 0"), "ZeroDivisionError"),
        (metric(result="pair.truth.label.fill(0)"), "read-only"),
    ],
    ids=lambda value: value[-30:],
)
def test_faults_name_the_package(cli, install, source, message):
    install("sloppy", source)
    outcome = cli("run", "voc.yaml", "-m", "mine")
    assert (outcome.status, "sloppy 1.0" in outcome.err, message in outcome.err) == (2, True, True)


@pytest.mark.parametrize(
    ("dataset", "message"),
    [
        (ONE_BOX.replace("3, 4", "3"), r"`boxes` must have the shape \(n, 4\)"),
        (ONE_BOX.replace("['a']", "['a', 'b']"), r"`image` has the shape \(2,\)"),
        (ONE_BOX.replace("xywh", "ltrb"), "unknown box_format"),
        (f"replace({ONE_BOX}, label=np.array([3]))", "positions from 0 to 0"),
        (f"replace({ONE_BOX}, score=[0.5])", "NumPy array of float64"),
        ("None", "not a Dataset"),
    ],
)
def test_bad_arrays_are_blamed_on_the_plugin(files, dataset, message):
    files({"mine.py": provider("format", f"Format(name='mine', read=lambda source, options: {dataset})"), "data": ""})
    with pytest.raises(detbench.PluginError, match=f"the format 'mine' from mine.py failed .*{message}"):
        detbench.load("data", format="mine", plugins=["mine.py"])


def test_local_files_and_modules(cli, sample, files, monkeypatch):
    report = provider("report", "Report(name='brief', render=lambda result, options: ' '.join(result))")
    config = """
        ground_truth: ../sample/voc
        detections: ../sample/voc/results
        plugins: [json.py, my_reports]
        metrics: [mine, voc07]
        reports: [brief]
    """
    folder = files({"sub/json.py": metric(), "lib/my_reports.py": report, "sub/c.yaml": textwrap.dedent(config)})
    monkeypatch.syspath_prepend(folder / "lib")
    assert cli("run", "sub/c.yaml").out == "mine voc07\n"
    assert "mine (sub/json.py)" in cli("plugins", "sub/c.yaml").out
    assert "no such plugin file" in cli("run", "sub/c.yaml", "--set", "plugins=[json.py]").err


def test_a_third_party_format_gets_the_common_options_checks_and_messages(cli, files):
    truth, detections = (
        json.loads((EXAMPLE / "tests" / name).read_text()) for name in ("truth.json", "detections.json")
    )
    files({"truth.json": truth, "results.json": json.dumps(detections).encode("utf-16"), "set.txt": "field"})
    words = ["truth.json", "results.json", "--set", f"plugins={list(map(str, EXAMPLE_PLUGINS))}"]
    assert cli("crosscheck", *words).status == 0
    outcome = cli("run", *words, "-m", "voc12", "--set", "ground_truth.image_set=set.txt", "--json", "-")
    assert outcome.json["metrics"]["voc12"]["summary"] == {"mAP": 1}
    assert "the boxes look like pixels" in cli("run", *words, "--set", "ground_truth.normalized=true").err

    del detections[1]["annotations"][0]["confidence"]
    del truth[0]["annotations"][1]["coordinates"]["x"]
    files({"results.json": detections})
    assert "results.json, row 1 (image 'field.jpg'): the score is nan" in cli("run", *words).err
    files({"truth.json": truth})
    assert "truth.json, at $[0].annotations[1].coordinates: object missing required field `x`" in cli("run", *words).err


@pytest.mark.parametrize("words", [["run", "coco.yaml"], ["crosscheck", "coco.yaml"], ["plugins"]])
def test_a_plugin_file_is_never_overwritten(cli, sample, files, words):
    folder = files({"mine.py": metric()})
    assert cli(*words, "--set", "plugins=[mine.py]", "--json", "mine.py").status == 2
    assert (folder / "mine.py").read_text() == metric()
