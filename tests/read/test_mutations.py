"""Damaged files give a result or one clear error, and files cannot make a reader fetch, run or expand anything."""

import os
import random
import re
from pathlib import Path

import numpy as np
import pytest

import detbench
from detbench.base.errors import PluginError
from detbench.hooks.registry import registry_with

ROUNDS = int(os.environ.get("DETBENCH_MUTATIONS", 25))
WRITABLE = [entry.item.name for entry in registry_with(()).formats if entry.item.write]
ODD_VALUES = [
    *(b"", b" ", b"-1", b"0", b"1.5", b"1e999", b"-1e308", b"1e-320", b"9" * 30, b"NaN", b"inf", b"1,5", b"0x1f"),
    *(b"null", b"true", b"[]", b"{}", b'""', b'"', b"[[1]]", b"<a/>", b"&a", b"*a", b"../x", b"\0", b"\xff", b"\n"),
    *(text.encode() for text in ("猫", "²", "\u2028", "\\ud800")),
]
TOKEN = re.compile(rb'"[^"\n]*"|[\w.+-]+')


def mutated(data, rng):
    start = rng.randrange(len(data))
    stop = start + rng.randint(1, 40)
    lines = data.splitlines(keepends=True)
    line = rng.randrange(len(lines))
    token = rng.choice(list(TOKEN.finditer(data)))
    return rng.choice(
        [
            data[:start],
            data[:start] + data[stop:],
            data[:stop] + data[start:],
            data[:start] + bytes([data[start] ^ 1 << rng.randrange(8)]) + data[start + 1 :],
            b"".join(lines[:line] + lines[line + 1 :]),
            b"".join(lines[: line + 1] + lines[line:]),
            *(data[: token.start()] + odd + data[token.end() :] for odd in rng.sample(ODD_VALUES, 6)),
        ]
    )


def assert_survives_damage(targets, run):
    run()
    for seed in range(ROUNDS):
        rng = random.Random(seed)
        file = rng.choice(targets)
        sound = file.read_bytes()
        file.write_bytes(damaged := mutated(sound, rng))
        try:
            run()
        except Exception as error:
            clear = isinstance(error, detbench.InputError) and not isinstance(error, PluginError)
            assert clear, f"seed {seed}, {file.name}: {damaged[:2000]}"
        file.write_bytes(sound)


def synthetic(**columns):
    return detbench.Dataset.from_arrays(
        image=["a.jpg", "a.jpg", "b.jpg", "c.jpg"],
        label=[0, 1, 1, 0],
        boxes=np.array([[10, 20, 110, 90], [150, 30, 300, 200], [40, 50, 90.5, 220], [200, 100, 280, 180]]),
        box_format="xyxy",
        classes=["cat", "dog"],
        all_images=["a.jpg", "b.jpg", "c.jpg"],
        image_sizes=[[320, 240]] * 3,
        **columns,
    )


@pytest.mark.parametrize("side", ["ground_truth", "detections"])
@pytest.mark.parametrize("name", WRITABLE)
def test_damaged_annotations(tmp_path, name, side):
    sides = {"ground_truth": synthetic(), "detections": synthetic(score=[0.9, 0.8, 0.7, 0.6])}
    path = tmp_path / f"written.{name}"
    try:
        detbench.save(sides[side], path, format=name)
        sides[side] = {"path": path, "format": name}
        detbench.evaluate(**sides)
    except detbench.InputError as error:
        pytest.skip(f"{name} does not hold {side} by itself: {error}")
    written = [file for file in sorted(tmp_path.rglob("*")) if file.is_file() and file.stat().st_size]
    assert_survives_damage(written, lambda: detbench.evaluate(**sides))


def test_damaged_data_yaml(sample):
    file = sample / "yolo/data.yaml"
    file.write_text("path: .\ntrain: images/val\nval: [images/val]\nnc: 4\n" + file.read_text().split("\n", 1)[1])
    assert_survives_damage([file], lambda: detbench.evaluate(file, sample / "yolo/predictions"))


@pytest.mark.parametrize("config", ["voc.yaml", "yolo.yaml"])
def test_damaged_config(cli, sample, config):
    def run():
        outcome = cli("run", config, "--json", "-")
        assert outcome.status in (0, 1, 2)
        assert "fault of that plugin" not in outcome.err

    assert_survives_damage([Path(config)], run)


def voc_xml(name, prologue=""):
    box = "<bndbox><xmin>1</xmin><ymin>1</ymin><xmax>9</xmax><ymax>9</ymax></bndbox>"
    return f"{prologue}<annotation><object><name>{name}</name>{box}</object></annotation>"


def names_or_message(path, **options):
    try:
        return str(detbench.load(path, **options).classes.names)
    except detbench.InputError as error:
        assert not isinstance(error, PluginError)
        return str(error)


@pytest.mark.parametrize(
    "prologue",
    [
        '<!DOCTYPE annotation [<!ENTITY e SYSTEM "{folder}/other.txt">]>',
        '<!DOCTYPE annotation SYSTEM "{folder}/other.dtd">',
        '<!DOCTYPE annotation [<!ENTITY % outer SYSTEM "{folder}/other.dtd"> %outer;]>',
        '<!DOCTYPE annotation [<!ENTITY a "ELSE"><!ENTITY e "&a;WHERE">]>',
    ],
)
def test_xml_entities_are_not_expanded(files, prologue):
    folder = files({"other.txt": "ELSEWHERE", "other.dtd": '<!ENTITY e "ELSEWHERE">'})
    files({"labels/a.xml": voc_xml("cat&e;", prologue.format(folder=folder.as_uri()))})
    assert "ELSEWHERE" not in names_or_message("labels", format="voc")


def test_yaml_runs_no_code(cli, files):
    call = "!!python/object/apply:os.mkdir [made]"
    files({"config.yaml": f"ground_truth: {call}", "data.yaml": f"names: [{call}]", "labels/a.txt": "0 .5 .5 .2 .2"})
    assert "not valid YAML" in cli("run", "config.yaml").err
    assert "not a name" in names_or_message("labels", classes="data.yaml")
    assert not Path("made").exists()


def aliases(pattern):
    return "k0: &k0 {a: b}\n" + "".join(
        f"k{level}: &k{level} {pattern.format(', '.join([f'*k{level - 1}'] * 9))}\n" for level in range(1, 12)
    )


@pytest.mark.parametrize(
    "text",
    [aliases("[{}]"), aliases("{{<<: [{}]}}"), "names: &a [*a]", "names: " + "[" * 100_000, "#" * 3_000_000],
    ids=["lists", "merges", "loop", "nesting", "length"],
)
def test_absurd_yaml_is_refused(cli, files, text):
    files({"absurd.yaml": text, "labels/a.txt": "0 .5 .5 .2 .2"})
    assert cli("run", "absurd.yaml").err.startswith("error [too-large]: absurd.yaml: the YAML")
    assert "absurd.yaml: the YAML" in names_or_message("labels", classes="absurd.yaml")


@pytest.mark.parametrize("value", ["!!bool maybe", "!!int [1]", "!!float ''", "!!set a", "!!map [a]", "!!timestamp {}"])
def test_yaml_tags_on_the_wrong_values(cli, files, value):
    files({"config.yaml": f"checks: {value}"})
    assert "config.yaml, line 1: not valid YAML" in cli("run", "config.yaml").err


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("coco", "[" * 100_000 + "]" * 100_000),
        ("coco", '{"images": [], "annotations": [], "info": ' + '{"a":' * 100_000 + "1" + "}" * 100_001),
        ("voc", voc_xml("<a>" * 100_000 + "</a>" * 100_000)),
    ],
    ids=["lists", "objects", "elements"],
)
def test_absurd_nesting_is_refused(files, name, text):
    path = "deep.xml" if name == "voc" else "deep.json"
    files({path: text})
    with pytest.raises(detbench.InputError, match=path) as caught:
        detbench.load(path, format=name)
    assert not isinstance(caught.value, PluginError)


def test_markup_prints_as_typed(cli, files):
    files({"truth/a.xml": voc_xml("[red]x"), "detections/a.txt": "0 1 1 9 9 .9\n1 2 2 9 9 .8"})
    settings = ["classes=['[red]x', '[/b]:smile:']", "box_format=xyxy", "normalized=false"]
    outcome = cli("run", "truth", "detections", "-m", "voc12", *(f"--set=detections.{setting}" for setting in settings))
    assert "[red]x" in outcome.out
    assert "[/b]:smile:" in outcome.err
