"""The html report: what it picks to show, and how it behaves in a browser."""

import base64
import io
import shutil
import sys

import lxml.html
import matplotlib
import numpy as np
import pytest
from detbench_reports.html.panels import panels
from PIL import Image

from detbench.plugin import Bars, Curve, Interval, Mark, Matrix, Picture
from detbench_reports.html import HtmlOptions, render
from report_inputs import AWKWARD_NAMES, numbered, result_with

NO_CHARTS = {"curves": {}, "bars": {}}
MARKS = [Mark((0.25, 0.5, 0.75, 1.5), "missed", AWKWARD_NAMES[0])]


def parsed(result, **options):
    return lxml.html.fromstring(render(result, HtmlOptions(**options)))


def lines_of(names=("a",), **curves):
    metric = result_with(names, curves=curves)["own"]
    return [{label: y.tolist() for label, y in panel.lines} for panel in panels(metric)]


def test_classes_are_summed_up_by_the_mean_of_those_defined():
    y = np.array([[[1.0], [0.5], [np.nan]], [[0.5], [0.0], [np.nan]]])
    curve = Curve("x", np.zeros(1), y, {"iou": [0.5, 0.75], "class": ["a", "b", "c"]})
    assert lines_of(p=curve) == [{"iou 0.5": [0.75], "iou 0.75": [0.25]}, {"a": [1.0], "b": [0.5]}]


def test_a_total_is_used_as_it_is_and_curves_alike_share_a_chart():
    axes = {"class": ["all classes", "a", "b"]}
    one, two = (Curve("x", np.zeros(1), np.array([[0.25], [1], [0]]) * factor, axes) for factor in (1, 2))
    assert lines_of(one=one, two=two) == [{"one": [0.25], "two": [0.5]}, {"a": [1], "b": [0]}]


def test_models_are_drawn_side_by_side():
    y = np.arange(8.0).reshape(2, 2, 2, 1)
    curve = Curve("x", np.zeros(1), y, {"model": ["new", "old"], "class": ["a", "b"], "iou": [0.5, 0.75]})
    assert lines_of(p=curve) == [{"new": [(0 + 2) / 2], "old": [(4 + 6) / 2]}]


def test_many_classes_make_a_light_page_that_says_what_it_left_out():
    text = render(result_with(numbered(20_000)), HtmlOptions())
    assert len(text) < 600_000
    for remark in ("The 8 of 20,000 classes", "The 12 of 20,000", "The 21 of 20,000 labels", "2,000 of 20,000 rows"):
        assert remark in text
    assert lxml.html.fromstring(text).xpath("//ul[@class='key']")[1].xpath("li/text()") == numbered(20_000)[-8:]


def test_a_large_matrix_keeps_confusions_that_the_background_would_crowd_out():
    names, every = [*numbered(50), "background"], np.arange(50)
    matrix = Matrix("true", "found", names, np.r_[every, 0], np.r_[[50] * 50, 1], np.r_[100 + every, 25])
    (table,) = parsed(result_with(names, matrices={"m": matrix}, **NO_CHARTS)).find_class("matrix")
    assert table.xpath("tbody/tr/th/@title") == [*names[:2], *names[32:]]
    assert table.xpath("tbody/tr[1]/td/text()") == ["25", "100"]
    assert table.xpath("tbody/tr[1]/td/@title")[0] == "true class 0, found class 1: 20.0% of the row"


def test_of_many_bars_those_beyond_noise_are_kept():
    values = {name: 0.1 + at / 100 for at, name in enumerate(numbered(30))}
    bars = Bars("gain", values, dict.fromkeys(values, Interval(-1, 1)) | {"class 0": Interval(0.05, 0.15)})
    page = parsed(result_with(["cat"], bars={"b": bars}, curves={}))
    assert [text for text in page.xpath("//text/text()") if text in values] == [*numbered(30)[:18:-1], "class 0"]


def test_the_page_is_the_same_whatever_matplotlibs_settings_and_leaves_them_alone():
    result = result_with(["cat"])
    plain = render(result, HtmlOptions())
    with matplotlib.rc_context({"text.usetex": True, "lines.linestyle": ":", "svg.fonttype": "path"}):
        before = dict(dict.items(matplotlib.rcParams))
        assert render(result, HtmlOptions()) == plain
        assert dict(dict.items(matplotlib.rcParams)) == before


def embedded(file):
    page = parsed(result_with(["cat"], pictures=[Picture("name", file, "caption", MARKS)], **NO_CHARTS))
    return page, [base64.b64decode(own.partition(",")[2]) for own in page.xpath("//image/@href")]


def test_an_image_is_turned_shrunk_and_stripped_of_its_metadata(tmp_path):
    stored, exif = Image.new("RGB", (1600, 800), "blue"), Image.Exif()
    stored.paste("red", (0, 0, 800, 800))
    exif[0x0112], exif[0x010E] = 6, "private"  # A quarter turn clockwise, which takes the left half to the top.
    stored.save(tmp_path / "a.jpg", exif=exif, comment="private")
    page, (jpeg,) = embedded(tmp_path / "a.jpg")
    image = Image.open(io.BytesIO(jpeg))
    assert image.size == (320, 640)
    assert image.getpixel((160, 100)) == pytest.approx((255, 0, 0), abs=5)
    assert b"private" not in jpeg
    assert dict(page.find(".//rect").attrib) == {"x": "80.0", "y": "320.0", "width": "160.0", "height": "320.0"}


def test_sixteen_bits_are_stretched_and_not_clipped(tmp_path):
    Image.fromarray(np.tile(np.repeat(np.uint16([1000, 3000]), 16), (16, 1))).save(tmp_path / "a.png")
    image = Image.open(io.BytesIO(embedded(tmp_path / "a.png")[1][0])).convert("L")
    assert [image.getpixel((x, 8)) for x in (4, 28)] == pytest.approx([0, 255], abs=2)


@pytest.mark.parametrize("name", ["missing.jpg", "text.jpg"])
def test_an_unreadable_image_costs_only_itself(tmp_path, name):
    (tmp_path / "text.jpg").write_text("not an image")
    page, images = embedded(tmp_path / name)
    assert images == []
    assert "The image cannot be shown" in page.text_content()


def test_pictures_can_be_left_out(sample):
    pictures = [Picture("name", sample / "yolo/images/val/scene01.png", "", MARKS)]
    result = result_with(["cat"], pictures=pictures, **NO_CHARTS)
    assert [len(parsed(result, pictures=wanted).xpath("//image")) for wanted in (True, False)] == [1, 0]


def test_without_matplotlib_the_extra_is_named_and_nothing_is_written(cli, sample, monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    run = cli("run", "coco.yaml", "--set", "reports=[{csv: {path: a.csv}}, {html: {path: a.html}}]")
    assert run.status == 2
    assert "pip install 'detbench[html]'" in run.err
    assert list(sample.parent.glob("a.*")) == []


def test_in_a_browser(tmp_path):
    playwright = pytest.importorskip("playwright.sync_api")
    if not (chromium := shutil.which("chromium")):
        pytest.skip("chromium is not on the PATH")
    Image.new("RGB", (40, 30)).save(tmp_path / "a.png")
    names, file = AWKWARD_NAMES, tmp_path / "report.html"
    shares = [None, -0.5, 1200.0, *np.linspace(0.1, 0.9, len(names) - 3).tolist()]
    short = [name for name in names if len(name) <= 24][-12:]
    result = result_with(
        names,
        bars={names[0]: Bars(names[9], dict.fromkeys(short, 0.5))},
        per_class={name: {"share": share} for name, share in zip(names, shares, strict=True)},
        pictures=[Picture(names[1], tmp_path / "a.png", names[2], MARKS)],
    )
    file.write_text(render(result, HtmlOptions(title=names[0])), encoding="utf-8")

    with playwright.sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=chromium, args=["--disable-background-networking"])
        page, requests, complaints = browser.new_page(offline=True), [], []
        page.on("request", lambda request: requests.append(request.url))
        page.on("console", lambda message: complaints.append(message.text))
        page.on("pageerror", lambda error: complaints.append(error.message))
        page.goto(file.as_uri())
        table = page.locator("details", has_text="Per class")

        def classes():
            return table.locator("tbody tr:not([hidden]) td:first-child").all_text_contents()

        assert classes() == names
        assert page.title() == page.text_content(".picture text") == names[0]
        assert set(short) <= set(page.locator(".chart text").all_text_contents())
        assert page.evaluate("[window.ran, document.scripts.length, document.images.length]") == [None, 1, 0]

        falling = [names[2], *names[:2:-1], names[1]]
        for expected in (falling, falling[::-1]):
            table.get_by_role("button").nth(3).click()
            assert classes() == [*expected, names[0]]
        table.locator("input").fill("LIGHT")
        assert classes() == ["traffic_light"]
        page.click(".picture")
        assert page.locator(".gallery .whole").count() == 1

        page.set_viewport_size({"width": 375, "height": 700})
        assert page.evaluate("document.documentElement.scrollWidth") <= 375
        assert [url for url in requests if not url.startswith("data:")] == [file.as_uri()]
        assert complaints == []
