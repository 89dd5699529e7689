"""The markdown report, read back by markdown-it with GitHub's tables."""

import re

import lxml.html
import numpy as np
import pytest
from markdown_it import MarkdownIt

from detbench.plugin import Note, Result, Table
from detbench_reports.markdown import MarkdownOptions
from detbench_reports.markdown.comment import render
from report_inputs import AWKWARD_NAMES, numbered, result_with

OWN_TAGS = {"div", "h3", "h4", "ul", "li", "details", "summary", "code", "table", "thead", "tbody", "tr", "th", "td"}


def parsed(text):
    return lxml.html.fromstring(MarkdownIt().enable(["table", "strikethrough"]).render(text))


def cells(table):
    return [[cell.text_content() for cell in row] for row in table.iter("tr")]


def test_the_summary_comes_first_and_classes_are_folded():
    page = parsed(render(result_with(["cat", "dog"]), MarkdownOptions()))
    assert page[0].text == "own: A third party's metric"
    assert cells(page[1])[:2] == [["figure", "value", "low", "high"], ["mean", "0.3333", "0.2500", "0.5000"]]
    per_class, settings = page.xpath("details/table")
    assert cells(per_class)[1] == ["cat", "1", "0", "0.3333", "0.0000", "0.7500"]
    assert ["metrics.own.level", "0.5"] in cells(settings)


def test_names_stay_text_wherever_they_stand():
    rng = np.random.default_rng(0)
    pieces = [*"\\`*_[]()<>&|~$@#!:-. a1", "www.", "://", "&lt;", "<b>", "<!--"]
    random = ["".join(rng.choice(pieces, 6)).strip() or "a" for _ in range(120)]
    for name in [*AWKWARD_NAMES, *random]:
        tables = [Table(name, [name], [[name]]), Table(name, ["a"], [[name]] * 16)]
        page = parsed(render(result_with([name], title=f"own: {name}", tables=tables), MarkdownOptions()))
        assert {element.tag for element in page.iter()} <= OWN_TAGS, name
        assert cells(page.xpath("table")[1]) == [[name], [name]]
        outside_code = " ".join(page.xpath("//text()[not(ancestor::code)]"))
        assert not re.search(r"[@#$]|GH-\d|://|www\.|:[a-z]+:", outside_code), name


def test_plain_names_are_not_dressed_up_and_line_breaks_are_spelt_out():
    text = render(result_with(["traffic_light", "a\n# b"]), MarkdownOptions())
    assert "\n| traffic_light | 1 |" in text
    assert "\n| `a\\n# b` | 2 |" in text


@pytest.mark.parametrize(
    "names", [numbered(3000), [f"{'猫' * 40}{number}" for number in range(700)]], ids=["many", "wide"]
)
def test_a_long_report_fits_a_comment_and_keeps_the_largest_classes(names):
    text = render(result_with(names), MarkdownOptions())
    assert 64_000 < len(text.encode()) <= 65_000
    kept = [row[0] for row in cells(parsed(text).xpath("details/table")[0])[1:]]
    assert kept == names[-len(kept) :]
    assert f"Cut to the {len(kept):,} of {len(names):,} rows whose classes have the most objects" in text


def test_the_end_goes_when_cutting_rows_is_not_enough():
    result = Result(result_with(["cat"]).metrics, [Note("long", 1, f"{number} " + "word " * 60) for number in range(9)])
    text = render(result, MarkdownOptions(max_length=1000))
    assert len(text) <= 1000
    assert "| mean | 0.3333 |" in text
    assert "The rest is cut" in text.splitlines()[-1]
