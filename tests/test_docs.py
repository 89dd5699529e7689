"""The docs' code is tested code."""

import re
import shlex
import shutil

import pytest

from conftest import EXAMPLE, ROOT

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", EXAMPLE / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    found = re.findall(
        rf"^```{language}\n(.*?)^```", (ROOT / page).read_text(encoding="utf-8"), re.DOTALL | re.MULTILINE
    )
    assert found
    return found


@pytest.fixture
def checkout(tmp_path, monkeypatch):
    shutil.copytree(ROOT / "configs", tmp_path / "configs")
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("page", ["README.md", "docs/python.md"])
def test_python_examples_run(checkout, page):
    namespace = {}
    for block in blocks(page, "python"):
        exec(block, namespace)
    assert 0 < namespace["result"]["coco"]["AP"] < 1


@pytest.mark.parametrize("page", ["docs/config.md", "docs/reports.md"])
def test_the_config_examples_run(cli, sample, files, page):
    files({"example.yaml": blocks(page, "yaml")[0]})
    assert cli("run", "example.yaml").status == 0


def test_the_readme_shows_what_is_printed(cli, checkout):
    command, _, output = blocks("README.md", "console")[0].partition("\n")
    assert cli(*shlex.split(command)[2:]).out == output


def test_the_crosscheck_examples_run(cli, checkout):
    for line in blocks("docs/crosscheck.md", "sh")[0].splitlines():
        assert cli(*shlex.split(line)[1:]).status == 0


def test_the_plugin_page_shows_the_example_as_it_is(cli, tmp_path, monkeypatch):
    sources = {file.read_text() for file in [*EXAMPLE.rglob("*.py"), EXAMPLE / "pyproject.toml"]}
    assert {*blocks("docs/plugins.md", "python"), *blocks("docs/plugins.md", "toml")} == sources
    for file in [EXAMPLE / "detbench_createml.py", *EXAMPLE.glob("tests/*.json")]:
        shutil.copy(file, tmp_path)
    monkeypatch.chdir(tmp_path)
    assert cli(*shlex.split(blocks("docs/plugins.md", "sh")[0])[1:]).status == 0


def test_every_note_code_is_documented():
    sources = [*ROOT.glob("detbench/**/*.py"), *ROOT.glob("plugins/**/*.py")]
    codes = {code for file in sources for code in re.findall(r'Note\(\s*"([\w-]+)"', file.read_text(encoding="utf-8"))}
    page = (ROOT / "docs/codes.md").read_text(encoding="utf-8")
    assert {code for code in codes if f"`{code}`" in page} == codes != set()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\(([^)#]+)", page.read_text(encoding="utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []
