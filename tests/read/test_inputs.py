"""Files as people really have them, through the command and the Python API alike."""

import pickle
import re
import shutil
from pathlib import Path

import pytest

import detbench
from conftest import ROOT
from detbench.base.errors import InputError, PluginError, default_code
from scenes import note_codes

SIDES = {
    "voc": ("voc/Annotations", "voc/results"),
    "coco": ("coco/instances.json", "coco/results.json"),
    "yolo": ("yolo/labels/val", "yolo/predictions"),
}


@pytest.fixture
def outcome(cli):
    """(AP, notes), or the error's (code, message), once the command and the API agree on it."""

    def run(truth, detections, **options):
        settings = [f"--set=detections.{key}={value}" for key, value in options.items()]
        printed = cli("run", truth, detections, *settings, "--json", "-")
        try:
            result = detbench.evaluate(truth, {"path": detections, **options})
        except InputError as error:
            assert (printed.status, printed.out) == (2, "")
            assert printed.err.endswith(f"error [{error.code}]: {error}\n")  # After a line on each side that was read.
            return error.code, str(error)
        assert (printed.status, printed.json["metrics"]["coco"]["summary"]) == (0, dict(result["coco"]))
        assert all(f"note [{note.code}]" in printed.err for note in result.notes)
        return result["coco"]["AP"], note_codes(result)

    return run


def files_of(*paths):
    return [file for path in paths for file in (sorted(path.iterdir()) if path.is_dir() else [path])]


def edit(path, old, new):
    file = files_of(path)[0]
    text, count = re.subn(old, new, file.read_text(), count=1)
    assert count
    file.write_text(text)


RESAVED = {
    "byte-order mark": lambda text: text.encode("utf-8-sig"),
    "utf-16": lambda text: text.encode("utf-16"),
    "crlf, blank lines, trailing spaces": lambda text: ("\r\n" + text.replace("\n", "  \r\n\r\n")).encode(),
    "tabs, no final newline": lambda text: text.replace(" ", "\t").rstrip().encode(),
    "exponents": lambda text: re.sub(r"\d+\.\d+(?![\w.])", r"\g<0>e+00", text).encode(),
}


@pytest.mark.parametrize("resave", RESAVED)
@pytest.mark.parametrize("name", SIDES)
def test_resaved_files_read_the_same(sample, outcome, name, resave):
    sides = [sample / side for side in SIDES[name]]
    clean = outcome(*sides)
    for file in files_of(*sides):
        file.write_bytes(RESAVED[resave](file.read_text()))
    assert 0 < clean[0] < 1
    assert outcome(*sides) == clean


@pytest.mark.parametrize("name", SIDES)
def test_odd_paths_and_clutter(sample, outcome, name):
    clean = outcome(*(sample / side for side in SIDES[name]))
    moved = sample.rename(sample.with_name("données [v1.2] 猫"))
    sides = [moved / side for side in SIDES[name]]
    for file in files_of(*sides):
        file.rename(file.with_suffix(file.suffix.upper()))
    sides = [side if side.is_dir() else side.with_suffix(".JSON") for side in sides]
    for folder in filter(Path.is_dir, sides):
        first = files_of(folder)[0]
        (folder / ".ipynb_checkpoints").mkdir()
        shutil.copy(first, folder / ".ipynb_checkpoints")
        shutil.copy(moved / "yolo/images/val/scene01.png", folder)
        for clutter in (".DS_Store", f"._{first.name}", "Thumbs.db"):
            (folder / clutter).write_bytes(b"\0\5\x16\7\xff")
        for readme in ("README.md", "README.txt"):
            (folder / readme).write_text("Labels of the second batch.")
    assert outcome(*sides) == clean


LAST_NUMBER = {"voc": r"(?<=<ymax>)[\d.]+", "coco": r'("bbox": \[[^\]]*, )[\d.]+', "yolo": r"[\d.]+(?=\n)"}


@pytest.mark.parametrize(("value", "cause"), [("NaN", "finite"), ("1e999", "finite|range"), ("-1", "negative")])
@pytest.mark.parametrize("name", SIDES)
def test_impossible_objects_stop(sample, outcome, name, value, cause):
    truth, detections = (sample / side for side in SIDES[name])
    edit(truth, LAST_NUMBER[name], (r"\g<1>" if name == "coco" else "") + value)
    _, message = outcome(truth, detections)
    assert re.search(f"{files_of(truth)[0].name}, .*({cause})", message)


@pytest.mark.parametrize("name", SIDES)
def test_missing_swapped_and_unscored_input_stops(sample, outcome, name):
    truth, detections = (sample / side for side in SIDES[name])
    assert outcome(truth, sample / "gone")[0] == "bad-path"
    assert outcome(detections, truth)[0] == "swapped"
    code, message = outcome(truth, truth)
    assert (code, "save_conf=True" in message) == ("no-scores", name == "yolo")


@pytest.mark.parametrize("name", SIDES)
def test_no_detections_score_zero(sample, outcome, name):
    truth, detections = (sample / side for side in SIDES[name])
    for file in files_of(detections):
        file.write_text("[]" if name == "coco" else "")
    figure, notes = outcome(truth, detections)
    assert (figure, notes["no-detections"]) == (0, 1)


@pytest.mark.parametrize(
    ("content", "code"), [("", "bad-file"), ("Dear all,", "unknown-format"), (b"\x89PNG\0\xff", "unknown-format")]
)
def test_files_of_no_format_stop(sample, files, outcome, content, code):
    files({"detections.json": content})
    assert outcome(sample / "voc", "detections.json")[0] == code


def test_joining_errors_have_their_own_codes(sample, files, outcome):
    row = " .9 1 1 9 9\n"
    files({"stray/cat.txt": f"scene01{row}other{row}", "apart/cat.txt": f"other{row}", "latin/cat.txt": b"caf\xe9"})
    files({"twins/cat.txt": f"scene01.jpg{row}scene01.png{row}"})
    codes = {"stray": "unknown-images", "apart": "mismatch", "twins": "name-clash", "latin": "encoding"}
    assert {path: outcome(sample / "voc", path, format="voc-results")[0] for path in codes} == codes
    assert outcome(sample / "voc", sample / "yolo/predictions")[0] == "no-class-names"
    assert outcome(sample / "voc", "stray", colour="red")[0] == "bad-setting"


def test_a_data_yaml_with_dead_paths_gives_its_names(sample, files, outcome):
    files({"old.yaml": "path: D:\\gone\nval: nowhere\nnames: {'0': bicycle, '1': cat, '2': dog, '3': person}"})
    by_names = outcome(sample / "voc", sample / "yolo/predictions", classes="old.yaml")
    assert by_names == outcome(sample / "voc", sample / "voc/results")


def test_a_data_yaml_that_only_counts_its_classes(sample, outcome):
    sides = sample / "yolo/data.yaml", sample / "yolo/predictions"
    named = outcome(*sides)
    sides[0].write_text("val: images/val\nnc: 4")
    assert outcome(*sides) == named


def test_edges_a_hair_outside_the_image(files, outcome):
    files({"labels/a.txt": "0 .5 .5 1.000001 1.000001", "detections/a.txt": "0 .5 .5 1 1 .9"})
    assert outcome("labels", "detections")[0] == pytest.approx(1)


@pytest.mark.parametrize(
    ("text", "remedy"),
    [
        ('ground_truth: "C:\\Users\\me"', "single quotes"),
        ("ground_truth:\n\tpath: a", "not tabs"),
        ("```yaml\nground_truth: a\n```", "code fence"),
        ("ground_truth:\n  path:\xa0a\n  format: voc", r"Line 2 has the character '\xa0'"),
    ],
)
def test_pasted_yaml_gets_its_cause_named(cli, files, text, remedy):
    files({"config.yaml": text})
    assert remedy in cli("run", "config.yaml").err


def test_the_innermost_code_stands_and_survives_pickling():
    def code_of(error, cause=None):
        with pytest.raises(InputError) as caught, default_code("outer"), default_code("inner"):
            raise error from cause
        copy = pickle.loads(pickle.dumps(caught.value))
        assert (type(copy), str(copy)) == (type(error), "text")
        return copy.code

    assert code_of(InputError("text")) == "inner"
    assert code_of(InputError("text", code="specific")) == "specific"
    assert code_of(InputError("text"), InputError("without its place", code="specific")) == "specific"
    assert code_of(PluginError("text")) == "plugin-fault"


def test_one_page_lists_every_code():
    code = re.compile(r'(?:\b(?:Note|default_code)\(\s*|\bcode ?= ?)"([a-z-]+)"|"(misread-[a-z-]+)"')
    sources = [*ROOT.glob("detbench/**/*.py"), *ROOT.glob("plugins/detbench_*/**/*.py")]
    codes = {"".join(groups) for file in sources for groups in code.findall(file.read_text(encoding="utf-8"))}
    page = (ROOT / "docs/codes.md").read_text(encoding="utf-8")
    assert {name for name in codes if f"`{name}`" in page} == codes != set()
