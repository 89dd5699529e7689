"""Takes the examples out of the docs' pages."""

import re
import shlex

from conftest import ROOT


def blocks(page, language):
    text = (ROOT / page).read_text(encoding="utf-8")
    code = re.findall(rf"^```{language}\n(.*?)^```", text, re.DOTALL | re.MULTILINE)
    assert code
    return code


def commands(page):
    """The arguments of each `detbench` command in the page's shell blocks."""
    lines = "".join(blocks(page, "sh")).replace("\\\n", "").splitlines()
    return [shlex.split(line, comments=True)[1:] for line in lines if line.startswith("detbench ")]
