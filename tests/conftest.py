import json
import shutil
from pathlib import Path
from typing import NamedTuple

import pytest

from detbench.cli import main

ROOT = Path(__file__).parent.parent
EXAMPLE = ROOT / "plugins" / "example"
EXAMPLE_PLUGINS = [EXAMPLE / "detbench_createml.py", EXAMPLE / "detbench_count_error.py"]


class Outcome(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


@pytest.fixture
def cli(capsys):
    def run(*words):
        status = main(list(map(str, words)))
        return Outcome(status, *capsys.readouterr())

    return run


@pytest.fixture
def files(tmp_path, monkeypatch):
    """Writes {name: text, bytes or JSON value} into a fresh working folder."""
    monkeypatch.chdir(tmp_path)

    def write(contents):
        for name, content in contents.items():
            path = tmp_path / name
            path.parent.mkdir(parents=True, exist_ok=True)
            content = content if isinstance(content, str | bytes) else json.dumps(content)
            path.write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path

    return write


@pytest.fixture
def sample(tmp_path, monkeypatch):
    """A copy of configs/ as the working folder."""
    shutil.copytree(ROOT / "configs", tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    return tmp_path / "sample"


@pytest.fixture
def checkout(tmp_path, monkeypatch):
    """A working folder with a copy of configs/ in it, as the docs' examples expect."""
    shutil.copytree(ROOT / "configs", tmp_path / "configs")
    monkeypatch.chdir(tmp_path)
