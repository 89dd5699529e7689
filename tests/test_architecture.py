"""The rules that keep the core, the engine and the plugins apart."""

import ast
import subprocess
import sys
from pathlib import Path

import pytest

from conftest import ROOT


def sources(pattern):
    files = sorted(ROOT.glob(pattern))
    assert files
    return [pytest.param(ast.parse(file.read_text(encoding="utf-8")), id=str(file.relative_to(ROOT))) for file in files]


def imports(tree):
    """The dotted name of everything imported, at any depth."""
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert node.level == 0, "relative imports would hide from these checks"
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def outside(names, *allowed):
    return [name for name in names if not any(f"{name}.".startswith(f"{package}.") for package in allowed)]


@pytest.mark.parametrize("tree", sources("detbench/**/*.py"))
def test_the_core_imports_no_plugin(tree):
    assert [name for name in imports(tree) if name.startswith(("detbench_", "plugins", "torch"))] == []


def test_only_the_stand_in_for_pycocotools_imports_it():
    importers = [
        source.id for source in sources("detbench/**/*.py") if "pycocotools" in " ".join(imports(*source.values))
    ]
    assert {Path(file).parent.name for file in importers} == {"cocoapi"}


@pytest.mark.parametrize("tree", [*sources("detbench/engine/*.py"), *sources("detbench/geometry/*.py")])
def test_the_engine_does_no_io(tree):
    pure = (
        "abc",
        "collections",
        "contextlib",
        "dataclasses",
        "enum",
        "functools",
        "itertools",
        "math",
        "numpy",
        "threading",
        "typing",
    )
    internal = (
        "detbench.engine",
        "detbench.base.arrays",
        "detbench.schema.shapes",
        "detbench.base.ragged",
        "detbench.base.threads",
        "detbench.base.sorting",
        "detbench.geometry",
        "detbench.schema.task",
    )
    assert outside(imports(tree), *pure, *internal) == []
    used = {getattr(node, "id", None) or getattr(node, "attr", None) for node in ast.walk(tree)}
    assert not used & {"open", "print", "input", "load", "loadtxt", "save", "savetxt", "fromfile", "tofile", "memmap"}


@pytest.mark.parametrize("tree", [*sources("plugins/detbench_*/**/*.py"), *sources("plugins/example/*.py")])
def test_plugins_use_only_what_third_parties_are_offered(tree):
    core = [name for name in imports(tree) if name.split(".")[0] == "detbench"]
    public_hooks = [f"detbench.hooks.{name}" for name in ("helpers", "mistakes", "resampling", "shapes")]
    assert outside(core, "detbench.plugin", "detbench.engine", *public_hooks) == []
    assert [name for name in core if name.startswith("detbench.engine") and name.count(".") > 2] == []


def test_the_core_has_four_loose_files():
    loose = {file.name for file in (ROOT / "detbench").glob("*.py")}
    assert loose == {"__init__.py", "__main__.py", "plugin.py", "testing.py"}


def test_a_config_of_coco_files_is_checked_without_numpy():
    """Helper processes can then decode the files while it is imported."""
    script = (
        "import sys, detbench.cli, detbench.api.run; from detbench.api.config import RawConfig\n"
        "RawConfig.of('configs/coco.yaml').finish(); assert 'numpy' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", script], cwd=ROOT, check=True)
