"""The html report: what it puts into the page. test_report_browser.py tests how the page behaves."""

import io
import sys
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

from detbench.plugin import Curve, Mark, MetricResult, Picture, Table
from detbench_reports.html import HtmlOptions, render, sections
from detbench_reports.html.words import link_text
from report_inputs import AWKWARD_NAMES, numbered, result_with
from report_page import Page

MARKS = [Mark((0.25, 0.5, 0.75, 1.5), "missed", AWKWARD_NAMES[0])]


def page_of(result, **options):
    return Page(render(result, HtmlOptions(**options)))


def curve_in_page(y, axes):
    page = page_of(result_with(["a"], curves={"p": Curve("x", np.zeros(1), np.array(y), axes)}))
    (curve,) = page.sections["own"]["whole"]["curves"]
    return dict(zip(curve["lines"], curve["overall"], strict=True)), dict(page.data(curve["byClass"]))


def test_classes_are_summed_up_by_the_mean_of_those_defined():
    y = [[[1.0], [0.5], [np.nan]], [[0.5], [0.0], [np.nan]]]
    overall, by_class = curve_in_page(y, {"iou": [0.5, 0.75], "class": ["a", "b", "c"]})
    assert overall == {"iou 0.5": [0.75], "iou 0.75": [0.25]}
    assert by_class == {"a": [[1.0], [0.5]], "b": [[0.5], [0.0]]}


def test_a_total_is_used_as_it_is():
    assert curve_in_page([[0.25], [1], [0]], {"class": ["all classes", "a", "b"]})[0] == {"P": [0.25]}


def test_models_are_drawn_side_by_side():
    axes = {"model": ["new", "old"], "class": ["a", "b"], "iou": [0.5, 0.75]}
    overall, by_class = curve_in_page(np.arange(8.0).reshape(2, 2, 2, 1), axes)
    assert overall == {"new": [(0 + 2) / 2], "old": [(4 + 6) / 2]}
    assert by_class["b"] == [[2], [6]]


def test_curves_that_lack_room_keep_their_first_line(monkeypatch):
    monkeypatch.setattr(sections, "CURVE_BYTES", 3000)
    y = np.random.default_rng(0).random((10, 200, 1))
    _, by_class = curve_in_page(y, {"iou": list(range(10)), "class": numbered(200)})
    assert by_class["class 7"] == [[round(y[0, 7, 0], 4)]]


def test_the_top_of_long_columns_gives_way_to_the_whole():
    columns = {"images": {"image": np.array(["a", "b", "c"]), "missed": np.array([3, 2, 1])}}
    tables = [Table("Top", ["image", "missed"], [["a", 3]]), Table("Other", ["image", "missed"], [["c", 1]])]
    shown = page_of(result_with(["cat"], tables=tables, columns=columns)).sections["own"]["tables"]
    assert [table["rows"] for table in shown] == [[["a", "3"], ["b", "2"], ["c", "1"]], [["c", "1"]]]


def test_a_page_names_the_model_and_holds_no_absolute_path_or_stray_digit(tmp_path):
    inputs = {
        "ground_truth": {"path": str(tmp_path / "pets" / "data.yaml")},
        "detections": {"path": str(tmp_path / "small" / "predictions.json")},
    }
    result = replace(result_with(["cat"], settings={"iou": [0.8999999999999999]}), inputs=inputs)
    page = page_of(result)
    assert page.tree.findtext(".//h1") == "small/predictions on pets"
    assert [value.replace("\\", "/") for _, value in page.contents["settings"]["rows"]] == [
        "pets/data.yaml",
        "small/predictions.json",
        "[0.9]",
    ]
    assert str(tmp_path) not in page.text
    assert page_of(result, title="Mine").tree.findtext(".//h1") == "Mine"


@pytest.mark.parametrize(
    ("label", "title", "link"),
    [("voc07", "VOC AP", "VOC07"), ("coco-mask", "COCO AP", "COCO mask"), ("worst-images", "Mistakes", "Worst images")],
)
def test_a_link_spells_its_label_as_the_title_does(label, title, link):
    assert link_text(label, MetricResult({}, title=f"{label}: {title}")) == link


def embedded(file):
    page = page_of(result_with(["cat"], pictures=[Picture("name", file, "caption", MARKS)]))
    (picture,) = page.sections["own"]["pictures"]
    return picture, page.block(picture["jpeg"]) if "jpeg" in picture else None


def test_an_image_is_turned_shrunk_and_stripped_of_its_metadata(tmp_path):
    stored = Image.new("RGB", (1600, 800), "blue")
    exif = Image.Exif()
    stored.paste("red", (0, 0, 800, 800))
    exif[0x0112] = 6  # A quarter turn clockwise, which takes the left half to the top.
    exif[0x010E] = "private"
    stored.save(tmp_path / "a.jpg", exif=exif, comment="private")
    picture, jpeg = embedded(tmp_path / "a.jpg")
    image = Image.open(io.BytesIO(jpeg))
    assert image.size == (320, 640)
    assert image.getpixel((160, 100)) == pytest.approx((255, 0, 0), abs=5)
    assert b"private" not in jpeg
    assert picture["marks"][0]["corners"] == [80, 320, 240, 640]


def test_sixteen_bits_are_stretched_and_not_clipped(tmp_path):
    Image.fromarray(np.tile(np.repeat(np.uint16([1000, 3000]), 16), (16, 1))).save(tmp_path / "a.png")
    image = Image.open(io.BytesIO(embedded(tmp_path / "a.png")[1])).convert("L")
    assert [image.getpixel((x, 8)) for x in (4, 28)] == pytest.approx([0, 255], abs=2)


@pytest.mark.parametrize("name", ["missing.jpg", "text.jpg"])
def test_an_unreadable_image_costs_only_itself(tmp_path, name):
    (tmp_path / "text.jpg").write_text("not an image")
    picture, jpeg = embedded(tmp_path / name)
    assert jpeg is None
    assert tmp_path.name not in picture["error"]


def test_pictures_can_be_left_out(sample):
    result = result_with(["cat"], pictures=[Picture("name", sample / "yolo/images/val/scene01.png", "", MARKS)])
    jpeg_start = ">/9j/"
    assert [render(result, HtmlOptions(pictures=wanted)).count(jpeg_start) for wanted in (True, False)] == [1, 0]


def test_without_plotly_the_extra_is_named_and_nothing_is_written(cli, sample, monkeypatch):
    monkeypatch.setitem(sys.modules, "plotly", None)
    run = cli("run", "coco.yaml", "--set", "reports=[{csv: {path: a.csv}}, {html: {path: a.html}}]")
    assert run.status == 2
    assert "[missing-extra]" in run.err and "[html]" in run.err
    assert list(sample.parent.glob("a.*")) == []
