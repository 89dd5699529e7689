"""The csv report, read back by the csv module."""

import csv
import io

import numpy as np
import pytest

from detbench.plugin import InputError
from detbench_reports.csv import CsvOptions
from detbench_reports.csv.sheets import render
from report_inputs import AWKWARD_NAMES, result_with


def rows_of(result, table=None):
    return list(csv.reader(io.StringIO(render(result, CsvOptions(table=table)), newline=""), strict=True))


def test_every_figure_has_every_bit(cli, sample):
    run = cli("run", "voc.yaml", "--set", "reports=[{csv: {path: all.csv}}]", "--json", "-")
    expected = {
        (label, name, figure): value
        for label, metric in run.json["metrics"].items()
        for name, figures in {"": metric["summary"], **metric["per_class"]}.items()
        for figure, value in figures.items()
    }
    _, *rows = csv.reader((sample.parent / "all.csv").read_text().splitlines())
    assert {tuple(row[:3]): float(row[3]) if row[3] else None for row in rows} == expected != {}


@pytest.mark.parametrize(
    ("table", "lines"),
    [
        (None, ["metric,class,figure,value,low,high", f"own,,mean,{1 / 3},0.25,0.5", "own,,undefined,,,"]),
        ("own.summary", ["figure,value,low,high", f"mean,{1 / 3},0.25,0.5"]),
        ("own.per_class", ["class,objects,detections,share,share low,share high", f"a,1,0,{1 / 3},0.0,0.75"]),
        ("own.table1", ["name,count", "a,-1", "b,2000"]),
        ("own.gain_curve", ["class,effort,gain", "a,0,0", f"a,0.25,{1 / 12}"]),
        ("own.swaps_matrix", ["from,to,count", "a,b,1", "b,a,2"]),
        ("own.cost_bars", ["label,loss,low,high", f"a,{1 / 3},0.0,0.75", f"b,{2 / 3},,"]),
    ],
)
def test_each_kind_of_table(table, lines):
    assert render(result_with(["a", "b"]), CsvOptions(table=table)).splitlines()[: len(lines)] == lines


def test_random_columns_come_back(monkeypatch):
    monkeypatch.setattr("detbench.base.csv_text.ROWS_AT_ONCE", 64)
    rng = np.random.default_rng(0)
    names = ["x" + "".join(rng.choice(list("ab ,;\"'\n\r\t=é猫"), 4)) for _ in range(300)]
    numbers = rng.normal(size=300) * 10.0 ** rng.integers(-30, 30, 300)
    columns = {"name": np.array(names), "number": numbers, "whole": np.arange(-150, 150), "flag": numbers > 0}
    head, *rows = rows_of(result_with(["a"], columns={"boxes": columns}), "own.boxes")
    assert head == list(columns)
    read = [(name, float(number), int(whole), flag == "true") for name, number, whole, flag in rows]
    assert read == list(zip(*(column.tolist() for column in columns.values()), strict=True))


def test_formulas_stay_text_and_numbers_stay_numbers():
    formulas = ["=1+1", "+1", "-1", "@SUM(A1)", "\tx", "\rx", " =1", "\uff1d1"]
    mixed = np.array([-1, -0.5, None, np.nan, np.float32(0.5), True, 1, "null"], dtype=object)
    rows = rows_of(result_with(["a"], columns={"t": {"=name": np.array(formulas), "mixed": mixed}}), "own.t")
    assert [row[0] for row in rows] == [f"'{text}" for text in ["=name", *formulas]]
    assert [row[1] for row in rows[1:]] == ["-1", "-0.5", "", "", "0.5", "true", "1", "null"]


def test_other_names_are_kept_as_they_are():
    names = [name for name in AWKWARD_NAMES if name[0] not in "=@"]
    assert [row[0] for row in rows_of(result_with(names), "own.per_class")[1:]] == names


def test_a_table_without_rows_has_its_headings():
    assert rows_of(result_with(["a"], columns={"t": {"a": np.empty(0), "b": np.empty(0)}}), "own.t") == [["a", "b"]]


def test_an_unknown_table_lists_the_known():
    with pytest.raises(InputError, match=r"Did you mean 'own\.per_class'\? Choices: own\.summary"):
        rows_of(result_with(["a"]), "per_class")
