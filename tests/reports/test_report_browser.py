"""The html report in a browser, on synthetic data with 80 classes whose counts are known by construction."""

import shutil
from collections import Counter
from contextlib import contextmanager
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

import detbench
from detbench.plugin import Bars, Mark, Picture
from report_inputs import AWKWARD_NAMES, numbered, result_with

CLASSES = numbered(80)
IMAGES = [f"{number}.png" for number in range(120)]
PER_IMAGE = 8


class Scene:
    """Objects stand apart. Each is detected exactly, as its own class or as the next, or is not detected."""

    def __init__(self, folder):
        random = np.random.default_rng(0)
        count = len(IMAGES) * PER_IMAGE
        self.image = np.repeat(IMAGES, PER_IMAGE)
        self.label = np.arange(count) % len(CLASSES)
        self.score = random.uniform(0.3, 1, count)
        self.detected = random.random(count) < 0.8
        self.right = self.detected & (random.random(count) < 0.8)
        self.detected_label = (self.label + ~self.right) % len(CLASSES)
        self.rainy = np.arange(count) < count // 2
        left = np.arange(count) % PER_IMAGE * 20
        self.boxes = np.column_stack([left, np.full(count, 10), left + 15, np.full(count, 40)])
        Image.new("RGB", (160, 50)).save(folder / "blank.png")
        truth = self.dataset(self.label, slice(None), attributes={"rain": self.rainy})
        self.truth = replace(truth, images=replace(truth.images, files=[folder / "blank.png"] * len(IMAGES)))

    def dataset(self, label, rows, **more):
        names = np.array(CLASSES)[label[rows]]
        shared = {"box_format": "xyxy", "all_images": IMAGES}
        return detbench.Dataset.from_arrays(
            image=self.image[rows], label=names, boxes=self.boxes[rows], **shared, **more
        )

    def detections(self, rows):
        return self.dataset(self.detected_label, rows, score=self.score[rows])


@pytest.fixture(scope="module")
def browser():
    playwright = pytest.importorskip("playwright.sync_api")
    if not (chromium := shutil.which("chromium")):
        pytest.skip("chromium is not on the PATH")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=chromium, args=["--disable-background-networking"])


@contextmanager
def opened(browser, file):
    """The page must ask for nothing, and complain of nothing."""
    page = browser.new_page(offline=True)
    requests = []
    complaints = []
    page.on("request", lambda request: requests.append(request.url))
    page.on("console", lambda message: complaints.append(message.text))
    page.on("pageerror", lambda error: complaints.append(error.message))
    page.goto(file.as_uri())
    choose(page)
    yield page
    page.close()
    assert [url for url in requests if not url.startswith("data:")] == [file.as_uri()]
    assert complaints == []


def choose(page, **choices):
    for kind, name in choices.items():
        page.select_option(f"#{kind.removesuffix('_name')}", name)
    page.wait_for_selector("body[aria-busy=false]")


def drawn(section):
    chart = section.locator(".chart").first
    chart.scroll_into_view_if_needed()
    chart.locator(".main-svg").first.wait_for()
    return chart.evaluate("chart => chart.data")


def column(table, number):
    return table.locator(f"tbody td:nth-child({number})").all_text_contents()


@pytest.fixture(scope="module")
def explored(browser, tmp_path_factory):
    folder = tmp_path_factory.mktemp("page")
    scene = Scene(folder)
    result = detbench.evaluate(scene.truth, scene.detections(scene.detected), slices=["rain"])
    result.save(folder / "report.html")
    with opened(browser, folder / "report.html") as page:
        yield page, scene, result


def test_any_class_and_slice_shows_its_figures_and_curves(explored):
    page, _, result = explored
    section = page.locator("[data-metric=coco]")
    for slice_name, part in {"rain:true": result["coco"].slices["rain:true"], "": result["coco"]}.items():
        choose(page, class_name="", slice_name=slice_name)
        assert section.locator(".value").all_text_contents()[:3] == [f"{part[name]:.4f}" for name in list(part)[:3]]
        choose(page, class_name="class 79")
        assert section.locator("[data-figure=AP] .value").text_content() == f"{part.per_class['class 79']['AP']:.4f}"
        curve = part.curves["precision"]
        expected = curve.y[0, :, list(curve.axes["class"]).index("class 79")]
        assert np.array([line["y"] for line in drawn(section)]) == pytest.approx(expected, abs=5e-5)


def test_the_slider_reads_precision_recall_and_counts(explored):
    page, scene, _ = explored
    choose(page, class_name="class 5", slice_name="")
    section = page.locator("[data-metric=thresholds]")
    section.locator("[type=range]").fill("60")
    kept = scene.detected & (scene.score >= 0.6) & (scene.detected_label == 5)
    tp = (kept & scene.right).sum()
    objects = (scene.label == 5).sum()
    rates = [2 * tp / (kept.sum() + objects), tp / kept.sum(), tp / objects]
    counts = [tp, kept.sum() - tp, objects - tp]
    assert section.locator(".readout b").all_text_contents() == [*(f"{rate:.4f}" for rate in rates), *map(str, counts)]
    section.locator("[type=range]").fill("10")  # below the lowest score
    assert set(section.locator(".readout b").all_text_contents()) == {"-"}


def test_a_class_and_a_confusion_lead_to_their_images(explored):
    page, scene, _ = explored
    confused = scene.detected & ~scene.right
    label = scene.label[confused][0]
    choose(page, class_name=CLASSES[label], slice_name="")
    page.get_by_label(f"true class class {label}, detected class class {label + 1}:").press("Enter")
    page.wait_for_selector("#images[open]")
    assert sorted(column(page.locator("#images"), 1)) == sorted(scene.image[confused & (scene.label == label)])
    page.keyboard.press("Escape")

    page.click("#class-images")
    page.wait_for_selector("#images[open]")
    has_class = (scene.label == label) | (scene.detected & (scene.detected_label == label))
    assert set(column(page.locator("#images"), 1)) == set(scene.image[has_class])
    page.keyboard.press("Escape")


def test_a_label_issue_leads_to_its_picture_and_tps_can_be_hidden(explored):
    page, _, _ = explored
    link = page.locator("[data-metric=label-issues] td:first-child .link").first
    link.press("Enter")
    assert page.text_content("#viewer h2") == link.text_content()
    assert page.locator("#viewer .mark.label").count() > 0
    page.keyboard.press("Escape")

    page.locator("[data-metric=worst-images] .gallery button").first.press("Enter")
    page.uncheck("#viewer [value=hit]")
    assert page.locator("#viewer .mark.hit:visible").count() == 0
    assert page.locator("#viewer .tag:visible").count() == page.locator("#viewer .mark:visible").count() > 0
    page.keyboard.press("Escape")
    assert page.locator("dialog[open]").count() == 0


def test_sorting_and_filtering_take_in_every_row(explored):
    page, scene, _ = explored
    table = page.locator("[data-metric=worst-images] .table").first
    table.locator(".scroll").evaluate("box => box.scrollTop = 300")
    table.locator("th button").nth(2).click()
    missed = Counter(scene.image[~scene.right])
    assert list(map(int, column(table, 3))) == sorted((missed[name] for name in IMAGES), reverse=True)[:100]
    assert table.locator(".scroll").evaluate("box => box.scrollTop") == 0
    table.locator("input").fill("19.PNG")
    assert sorted(column(table, 1)) == ["119.png", "19.png"]
    assert table.locator(".count").text_content() == "2 of 120 rows"


def test_on_a_phone_in_the_dark_and_on_paper(explored):
    page, _, _ = explored
    page.set_viewport_size({"width": 375, "height": 700})
    page.emulate_media(color_scheme="dark")
    assert page.evaluate("document.documentElement.scrollWidth") <= 375
    assert page.evaluate("getComputedStyle(document.documentElement).colorScheme") == "dark"
    box = page.locator("[data-metric=coco] .per-class .scroll")
    box.evaluate("box => box.scrollLeft = 200")
    assert box.locator("td").first.bounding_box()["x"] == pytest.approx(box.bounding_box()["x"], abs=1)

    page.set_viewport_size({"width": 700, "height": 1000})  # A4, less its margins
    page.emulate_media(media="print")
    assert page.evaluate("document.documentElement.scrollWidth") <= 700


def test_a_comparison_opens_with_its_verdict(tmp_path):
    scene = Scene(tmp_path)
    worse = scene.detections(scene.detected & scene.rainy)
    comparison = detbench.compare(scene.truth, worse, scene.detections(scene.detected), names=["new", "old"])
    comparison.as_result().save(tmp_path / "report.html")
    assert '<p class="verdict">new is worse than old' in (tmp_path / "report.html").read_text(encoding="utf-8")


def test_a_third_partys_metric_with_awkward_names_stays_text(browser, tmp_path):
    Image.new("RGB", (40, 30)).save(tmp_path / "a.png")
    names = [*AWKWARD_NAMES, '<a href="x">y</a>', "<b>%{x}</b>"]
    short = [name for name in names if len(name) <= 22][-12:]
    shares = [None, -0.5, 1200.0, *np.linspace(0.1, 0.9, len(names) - 3).tolist()]
    result = result_with(
        names,
        curves={},
        bars={names[0]: Bars(names[-2], dict.fromkeys(short, 0.5))},
        per_class={name: {"share": share} for name, share in zip(names, shares, strict=True)},
        pictures=[Picture(names[1], tmp_path / "a.png", names[2], [Mark((0, 0, 1, 1), "missed", names[0])])],
    )
    result.save(tmp_path / "report.html", title=names[0])
    with opened(browser, tmp_path / "report.html") as page:
        table = page.locator(".per-class")
        assert column(table, 1) == names
        assert page.title() == names[0]
        drawn(page)
        assert {*short, names[-2]} <= {text.strip() for text in page.locator(".chart text").all_text_contents()}
        assert page.evaluate("[window.ran, document.images.length]") == [None, 0]
        assert page.locator("main a").count() == 0

        falling = [names[2], *names[:2:-1], names[1]]
        for expected in (falling, falling[::-1]):
            table.locator("th button").nth(3).click()
            assert column(table, 1) == [*expected, names[0]]
        choose(page, class_name=names[1])
        assert page.text_content("[data-figure=share] .value") == "-0.5000"
