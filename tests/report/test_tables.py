"""Tables lose nothing at any width, and long class tables list the worst classes."""

import re

import pytest
from rich.cells import cell_len

from detbench.plugin import Table, draw


@pytest.mark.parametrize("width", [10, 34, 50, 80, 200])
def test_nothing_is_cut_off(monkeypatch, width):
    for name, value in {"FORCE_COLOR": "1", "TERM": "xterm", "COLUMNS": str(width)}.items():
        monkeypatch.setenv(name, value)
    values = [number / 100 for number in range(15)]
    columns = ["class", *(f"AP{number} high" for number in range(15)), "meaning"]
    text = draw([Table("Title", columns, [["猫" * 45, *values, "Z" * 70 + " Z"]])])
    text = re.sub(r"\x1b\[[\d;]*m", "", text)
    assert all(f"{value:.4f}" in text for value in values)
    assert (text.count("猫"), text.count("Z")) == (45 * text.count("class"), 71)
    assert max(map(cell_len, text.splitlines())) <= max(width, 34)


@pytest.mark.parametrize(
    ("count", "flags", "listed"),
    [(30, [], range(30)), (31, [], range(21, 31)), (31, ["--per-class"], range(31)), (31, ["-q"], [])],
)
def test_which_classes_are_listed(cli, files, count, flags, listed):
    """Each class has one object, and only the first 21 are detected."""
    boxes = [{"image_id": 1, "category_id": number, "bbox": [60 * number, 0, 50, 50]} for number in range(count)]
    truth = {
        "images": [{"id": 1}],
        "categories": [{"id": number, "name": f"kind{number}"} for number in range(count)],
        "annotations": [box | {"id": number} for number, box in enumerate(boxes, 1)],
    }
    files({"truth.json": truth, "results.json": [box | {"score": 0.9} for box in boxes[:21]]})
    outcome = cli("run", "truth.json", "results.json", *flags)
    assert sorted(map(int, re.findall(r"kind(\d+)", outcome.out))) == list(listed)
    assert "AR100" in outcome.out
