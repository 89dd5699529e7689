"""The docs' code is tested code."""

import re
import shlex
import shutil
from importlib import import_module

import pytest

from conftest import EXAMPLE, ROOT
from detbench.testing import check_metric
from doc_pages import blocks, commands

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", EXAMPLE / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


@pytest.mark.parametrize(
    "page", ["README.md", "docs/python.md", "docs/slices.md", "docs/matches.md", "docs/objects.md"]
)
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


@pytest.mark.parametrize("page", ["crosscheck", "geometries", "slices", "matches"])
def test_the_commands_run(cli, checkout, page):
    for words in commands(f"docs/{page}.md"):
        assert cli(*words).status == 0, words


def test_the_ranking_example_runs(cli, checkout):
    (words,) = [words for words in commands("docs/compare.md") if words[0] == "rank"]
    assert cli(*words).status == 0


def test_the_slices_are_those_that_the_page_names(cli, sample, files):
    config = blocks("docs/slices.md", "yaml")[0]
    files({"conditions.csv": blocks("docs/slices.md", "csv")[0], "example.yaml": config})
    outcome = cli("run", "example.yaml", "--json", "-")
    assert outcome.status == 0
    slice_names = re.findall(r"\w+:[^\s,]+", " ".join(re.findall(r"#.*", config)))
    assert set(outcome.json["metrics"]["coco"]["slices"]) == set(slice_names)


def test_the_plugin_page_shows_the_example_as_it_is(cli, tmp_path, monkeypatch):
    sources = {file.read_text() for file in [*EXAMPLE.rglob("*.py"), EXAMPLE / "pyproject.toml"]}
    assert {*blocks("docs/plugins.md", "python"), *blocks("docs/plugins.md", "toml")} == sources
    for file in [EXAMPLE / "detbench_createml.py", *EXAMPLE.glob("tests/*.json")]:
        shutil.copy(file, tmp_path)
    monkeypatch.chdir(tmp_path)
    assert cli(*shlex.split(blocks("docs/plugins.md", "sh")[0])[1:]).status == 0


def test_the_engine_example_is_a_sound_metric():
    namespace = {}
    exec(blocks("docs/engine.md", "python")[0], namespace)
    check_metric(namespace["metric"])


@pytest.mark.parametrize(
    ("module", "pages"),
    [
        ("detbench", ["python.md", "evaluator.md", "compare.md", "convert.md", "inspect.md"]),
        ("detbench.plugin", ["plugin-api.md"]),
        ("detbench.hooks.helpers", ["helpers.md"]),
        ("detbench.hooks.shapes", ["helpers.md"]),
        ("detbench.hooks.mistakes", ["helpers.md"]),
        ("detbench.hooks.resampling", ["engine.md"]),
        ("detbench.engine", ["engine.md"]),
    ],
)
def test_every_exported_name_is_documented(module, pages):
    text = "".join((ROOT / "docs" / page).read_text(encoding="utf-8") for page in pages)
    documented = set(re.findall(r"(?:`|\bdetbench\.)(?=(\w+))", text))
    assert set(import_module(module).__all__) - documented == set()


def test_every_note_code_is_documented():
    sources = [*ROOT.glob("detbench/**/*.py"), *ROOT.glob("plugins/**/*.py")]
    note = re.compile(r'Note(?:\.of)?\(\s*"([\w-]+)"')
    codes = {code for file in sources for code in note.findall(file.read_text(encoding="utf-8"))}
    page = (ROOT / "docs/codes.md").read_text(encoding="utf-8")
    assert {code for code in codes if f"`{code}`" in page} == codes != set()


def anchors(page):
    """The link targets that GitHub makes of a page's headings."""
    headings = re.findall(r"^#+ (.+)", page.read_text(encoding="utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
        target = page.parent / path if path else page
        assert target.exists()
        assert not anchor or anchor in anchors(target)


def test_the_readme_links_every_page():
    readme = (ROOT / "README.md").read_text(encoding="utf-8")
    assert [page.name for page in (ROOT / "docs").glob("*.md") if f"(docs/{page.name})" not in readme] == []
