"""Large COCO files are decoded in pieces, some by other processes. That changes nothing."""

import json
import multiprocessing
import os
import random
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from PIL import Image

import detbench
from detbench.api.decoding import start_decoding
from detbench.base import image_headers, processes
from detbench.base.cpus import usable_cpus
from detbench.hooks.registry import registry_with
from detbench.read.spec import parse_source
from detbench_formats.decoders import coco

ODDITIES = [
    {},
    {"note": "}, {"},
    {"attributes": [{"a": 1}, {"b": [{}, {}]}]},
    {"parts": [{"image_id": 1, "category_id": 1, "bbox": [9, 9, 9, 9], "score": 1}] * 12},
    {"score": ".5"},
    {"category_id": "2"},
    {"image_id": 2**70},
    {"caption": "猫" * 400},
]


@pytest.fixture
def tiny_pieces(monkeypatch):
    monkeypatch.setattr(coco, "PIECE", 256)
    monkeypatch.setattr(coco, "SPAN", 1024)


def some_records(rng, count, odd_share):
    def record():
        box = [rng.randrange(50), rng.random(), 1 + rng.random(), 7]
        plain = {"image_id": rng.randrange(9), "category_id": rng.randrange(3), "bbox": box, "score": rng.random()}
        return plain | (rng.choice(ODDITIES) if rng.random() < odd_share else {})

    return [record() for _ in range(count)]


def rows(dataset):
    ids = dataset.images.ids, dataset.classes.ids
    columns = dataset.image.tolist(), dataset.label.tolist(), dataset.boxes.values.tolist(), dataset.score.tolist()
    return [(ids[0][image], ids[1][label], box, score) for image, label, box, score in zip(*columns, strict=True)]


def expected(listed):
    return [
        (record["image_id"], int(record["category_id"]), record["bbox"], float(record["score"])) for record in listed
    ]


@pytest.mark.parametrize("seed", range(60))
def test_cuts_change_nothing(tmp_path, tiny_pieces, seed):
    rng = random.Random(seed)
    listed = content = some_records(rng, rng.randrange(1, 200), rng.choice([0, 0.05, 0.6]))
    if seed % 2:
        sections = {
            "annotations": listed,
            "images": [{"id": key} for key in (*range(40), 2**70)],
            "categories": [{"id": key} for key in range(3)],
            "rejected": some_records(rng, rng.choice([0, 60]), 0),
        }
        content = dict(rng.sample(list(sections.items()), 4))
    text = json.dumps(content, indent=rng.choice([None, None, 1]), ensure_ascii=False)
    (tmp_path / "a.json").write_text(text, rng.choice(["utf-8", "utf-8", "utf-8-sig", "utf-16"]))
    dataset = detbench.load(tmp_path / "a.json")
    assert rows(dataset) == expected(listed)
    assert seed % 2 == 0 or len(dataset.images) == 41


@pytest.mark.parametrize(
    ("damage", "message"),
    [({"bbox": [1, 2, 3]}, "record 151: `bbox`"), ({"score": "high"}, "record 151: score is 'high'")],
)
def test_a_fault_in_the_middle_is_placed(tmp_path, tiny_pieces, damage, message):
    listed = some_records(random.Random(0), 300, 0)
    listed[150] |= damage
    (tmp_path / "a.json").write_text(json.dumps(listed))
    with pytest.raises(detbench.InputError, match=message):
        detbench.load(tmp_path / "a.json")


def helped(count=4):
    """Which jobs another process did. They are handed out ahead, and this one takes them up once all are answered."""
    jobs = (eval, ["__import__('os').getpid()"] * count, 1)
    with processes.helpers_kept():
        processes.hand_out(jobs)
        folders = list(processes._kept.get().under_way.values())
        for folder in folders:
            wait_until(lambda folder=folder: os.path.exists(f"{folder}/{count - 1}"))
        pids = list(processes.map_in_processes(*jobs))
    assert not any(map(os.path.exists, folders))
    return [pid != os.getpid() for pid in pids]


def test_helpers_take_jobs_unless_turned_off(monkeypatch):
    monkeypatch.setenv("DETBENCH_CPUS", "2")
    assert helped() == [True] * 4
    monkeypatch.setenv("DETBENCH_CPUS", "1")
    assert helped() == [False] * 4
    monkeypatch.setenv("DETBENCH_CPUS", "many")
    with pytest.raises(detbench.InputError, match="DETBENCH_CPUS"):
        helped()


def test_a_helper_that_fails_costs_nothing(monkeypatch, tmp_path):
    monkeypatch.setenv("DETBENCH_CPUS", "3")
    monkeypatch.setattr(processes, "HELPER_SCRIPT", str(tmp_path / "missing.py"))
    assert list(processes.map_in_processes(abs, [-1, -2, -3], seconds=1)) == [1, 2, 3]


def test_a_function_that_cannot_be_pickled_is_run_here(monkeypatch):
    monkeypatch.setenv("DETBENCH_CPUS", "2")
    assert list(processes.map_in_processes(lambda job: -job, [1, 2, 3], seconds=1)) == [-1, -2, -3]


def test_jobs_that_a_helper_claimed_and_never_answered_are_done_here(tmp_path):
    for number in (0, 2, 9):
        (tmp_path / f"claim{number}").touch()
    assert list(processes._answers(abs, range(0, -10, -1), str(tmp_path))) == list(range(10))


def test_the_first_job_that_fails_is_reported_though_a_later_one_was_tried_first(tmp_path):
    (tmp_path / "claim0").touch()
    with pytest.raises(ValueError, match="first"):
        list(processes._answers(int, ["first", "second"], str(tmp_path)))


def test_a_file_that_changes_after_its_jobs_are_handed_out_is_read_as_it_is_then(tmp_path, monkeypatch):
    monkeypatch.setenv("DETBENCH_CPUS", "2")
    monkeypatch.setattr("detbench_formats.decoders.coco.BYTES_A_SECOND", 1)
    path = tmp_path / "a.json"
    text = json.dumps([{"image_id": 1, "category_id": 1, "bbox": [0, 0, 1, 1], "score": 0.25}] * 30_000)
    path.write_text(text)
    with processes.helpers_kept():
        start_decoding(None, parse_source(path, "detections", registry_with(())), registry_with(()), [])
        (folder,) = processes._kept.get().under_way.values()
        wait_until(lambda: os.path.exists(f"{folder}/0"))
        path.write_text(text.replace("0.25", "0.75"))
        assert set(detbench.load(path, duplicates="keep").score) == {0.75}


def test_helpers_work_in_a_daemon_process(monkeypatch):
    """A DataLoader worker is one, and multiprocessing would refuse it children."""
    monkeypatch.setenv("DETBENCH_CPUS", "2")
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        assert pool.apply(helped) == [True] * 4


def test_a_script_without_a_main_guard_runs_once(tmp_path):
    listed = some_records(random.Random(1), 30_000, 0.001)
    (tmp_path / "a.json").write_text(json.dumps(listed))
    (tmp_path / "script.py").write_text(
        "import detbench, detbench_formats.decoders.coco as coco\n"
        "coco.BYTES_A_SECOND = 1\n"
        "print(detbench.load('a.json').score.sum())"
    )
    environment = os.environ | {"DETBENCH_CPUS": "2"}
    done = subprocess.run([sys.executable, "script.py"], cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert (done.stdout, done.stderr) == (f"{np.array([float(record['score']) for record in listed]).sum()}\n", "")


@pytest.mark.skipif(not hasattr(os, "sched_setaffinity"), reason="needs CPU affinity")
def test_affinity_is_followed(monkeypatch):
    monkeypatch.delenv("DETBENCH_CPUS", raising=False)
    allowed = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {min(allowed)})
    try:
        assert usable_cpus() == 1
    finally:
        os.sched_setaffinity(0, allowed)


def test_a_second_list_of_annotations_is_not_mixed_with_the_first(tmp_path, tiny_pieces):
    lists = (json.dumps(some_records(random.Random(0), count, 0)) for count in (100, 2))
    (tmp_path / "a.json").write_text('{{"annotations": {}, "annotations": {}}}'.format(*lists))
    with pytest.raises(detbench.InputError, match="`annotations` twice"):
        detbench.load(tmp_path / "a.json")


def test_a_file_that_is_rewritten_while_it_is_read_is_refused(tmp_path, tiny_pieces, monkeypatch):
    file = tmp_path / "a.json"
    decode_span = coco.decode_span
    file.write_text(json.dumps(some_records(random.Random(0), 100, 0)))

    def rewriting(span):
        if span.start == 2 * coco.SPAN:
            file.write_text(json.dumps(some_records(random.Random(1), 101, 0)))
        return decode_span(span)

    monkeypatch.setattr(coco, "decode_span", rewriting)
    with pytest.raises(detbench.InputError, match="changed while"):
        detbench.load(file)


def wait_until(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


@pytest.mark.skipif(not hasattr(os, "killpg"), reason="needs process groups")
def test_a_run_that_is_terminated_leaves_no_folder(tmp_path):
    script = (
        "import time; from detbench.base.processes import map_in_processes\n"
        "list(map_in_processes(time.sleep, [60, 0, 0], seconds=1))"
    )
    environment = os.environ | {"DETBENCH_CPUS": "2", "TMPDIR": str(tmp_path)}
    with subprocess.Popen([sys.executable, "-c", script], env=environment, start_new_session=True) as run:
        try:
            wait_until(lambda: list(tmp_path.glob("detbench-*/1/1")))
        finally:
            os.killpg(run.pid, signal.SIGTERM)  # As `timeout` does.
    wait_until(lambda: not list(tmp_path.iterdir()))


def test_reading_sizes_in_threads_leaves_pillows_guard_on(tmp_path, monkeypatch):
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 1)
    Image.new("L", (3, 2)).save(tmp_path / "a.png")
    open_image = Image.open
    monkeypatch.setattr(Image, "open", lambda file: time.sleep(0.01) or open_image(file))  # So that they overlap.
    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(image_headers.size_as_shown, [tmp_path / "a.png"] * 8)) == {(3, 2)}
    assert Image.MAX_IMAGE_PIXELS == 1
