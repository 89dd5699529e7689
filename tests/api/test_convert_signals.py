"""Real signals to real processes, each sent straight after a chosen change to the folder."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from test_convert_safety import document, snapshot

import detbench
from detbench.api.convert import convert

pytestmark = pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals")

# The first signal comes after that many moves. With `again`, one follows every later move and removal too.
PROGRAM = """
import os, signal, sys
import detbench, detbench.cli

name, moves_before, again, interface = sys.argv[1:]
signal.signal(signal.SIGINT, signal.default_int_handler)
signal.signal(signal.SIGHUP, signal.SIG_IGN if interface == "nohup" else signal.SIG_DFL)
moves = 0

def signalling(function, is_move):
    def call(*arguments, **options):
        global moves
        function(*arguments, **options)
        moves += is_move
        if (is_move and moves == int(moves_before)) or (again and moves >= int(moves_before)):
            os.kill(os.getpid(), getattr(signal, name))
    return call

os.replace, os.unlink = signalling(os.replace, True), signalling(os.unlink, False)
if interface == "python":
    detbench.save(detbench.load("new.json"), "out", format="yolo", force=True)
else:
    sys.exit(detbench.cli.main(["convert", "new.json", "out", "--to", "yolo", "--force"]))
"""


def command(name, moves_before, again=False, interface="cli"):
    return [sys.executable, "-c", PROGRAM, name, str(moves_before), "again" * again, interface]


def signalled(*arguments, **options):
    return subprocess.run(command(*arguments, **options), capture_output=True, text=True, check=False)


@pytest.fixture(autouse=True)
def data(files):
    files({"old.json": document("a.jpg", "b.jpg", "c.jpg"), "new.json": document("b.jpg", "c.jpg", "d.jpg")})


@pytest.fixture
def before():
    convert("old.json", "out", format="yolo")
    return snapshot()


@pytest.mark.parametrize(
    ("name", "moves_before", "interface"),
    [("SIGTERM", 1, "cli"), ("SIGTERM", 4, "python"), ("SIGHUP", 6, "cli"), ("SIGINT", 4, "cli")],
)
def test_repeated_signals_leave_the_folder_as_it_was(before, name, moves_before, interface):
    process = signalled(name, moves_before, again=True, interface=interface)
    assert process.returncode == (130 if name == "SIGINT" else -getattr(signal, name))
    assert "Traceback" not in process.stderr
    assert snapshot() == before


def test_an_ignored_signal_stays_ignored(before):
    assert signalled("SIGHUP", 3, interface="nohup").returncode == 0
    assert detbench.load("out").images.names == ["b", "c", "d"]


@pytest.mark.parametrize("moves_before", [1, 4, 6])
def test_after_a_kill_the_folder_is_refused_until_a_conversion_repairs_it(cli, before, moves_before):
    assert signalled("SIGKILL", moves_before).returncode == -signal.SIGKILL
    os.symlink("out/labels", "link")
    for path in ("out", "out/data.yaml", "out/labels/val", "link/val"):
        with pytest.raises(detbench.InputError) as caught:
            detbench.load(path)
        assert caught.value.code == "unfinished-conversion"
    os.unlink("link")
    assert "[unfinished-conversion]" in cli("inspect", "out").err
    assert "[exists]" in cli("convert", "new.json", "out", "--to", "yolo").err
    assert snapshot() == before


def test_a_dataset_that_points_into_the_folder_is_refused(files, before):
    files({"elsewhere.yaml": "val: out/images/val\nnames: [cat, dog]\n"})
    assert len(detbench.load("elsewhere.yaml")) == 3
    signalled("SIGKILL", 4)
    with pytest.raises(detbench.InputError) as caught:
        detbench.load("elsewhere.yaml")
    assert caught.value.code == "unfinished-conversion"


def test_what_a_kill_leaves_does_not_block_a_retry(files):
    files({"out/.detbench-k3j2h1g0/new/out/data.yaml": ""})
    signalled("SIGKILL", 3)
    convert("new.json", "out", format="yolo")
    assert detbench.load("out").images.names == ["b", "c", "d"]


def test_a_running_conversion_is_not_taken_for_a_killed_one(cli, before):
    with subprocess.Popen(command("SIGSTOP", 3), stdout=subprocess.DEVNULL) as process:
        os.waitpid(process.pid, os.WUNTRACED)
        outcome = cli("convert", "old.json", "out", "--to", "yolo", "--force")
        process.send_signal(signal.SIGCONT)
    assert "[unfinished-conversion]" in outcome.err
    assert process.returncode == 0
    assert sorted(file.stem for file in Path("out/labels/val").iterdir()) == ["b", "c", "d"]
