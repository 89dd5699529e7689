"""Puts the page together from its template, styles, scripts and data."""

from base64 import b64encode
from hashlib import sha256
from importlib.metadata import version
from importlib.resources import files

from jinja2 import Environment, PackageLoader, StrictUndefined
from plotly.offline import get_plotlyjs

from detbench.plugin import MetricResult, Result
from detbench_reports.html import HtmlOptions
from detbench_reports.html.blocks import Blocks
from detbench_reports.html.sections import Sections, class_names, figure_cards
from detbench_reports.html.tables import table_data
from detbench_reports.html.words import link_text, page_title, section_titles
from detbench_reports.shared import settings_table, visible, with_relative_paths

STYLES = ("page", "tables", "pictures", "print")
SCRIPTS = ("base", "tables", "charts", "curves", "matrix", "pictures", "sections", "main")


def page(result: Result, options: HtmlOptions) -> str:
    title = page_title(result) if options.title is None else options.title
    result = with_relative_paths(result)
    blocks = Blocks()
    contents = {
        "sections": Sections(blocks, options.pictures).data(result),
        "settings": table_data(settings_table(result), MetricResult({})),
        "maxRows": options.max_rows,
    }
    template = _environment().get_template("page.html")
    return template.render(
        title=title,
        result=result,
        classes=class_names(result),
        slices={name: part for metric in result.values() for name, part in metric.slices.items()},
        contents=blocks.add(contents),
        blocks=blocks.texts,
        style="\n".join(_asset(f"styles/{name}.css") for name in STYLES),
        script="\n".join(_asset(f"scripts/{name}.js") for name in SCRIPTS),
        library=get_plotlyjs(),
        version=version("detbench"),
    )


def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters.update(visible=visible, digest=_digest)
    environment.globals.update(section_titles=section_titles, link_text=link_text, figure_cards=figure_cards)
    return environment


def _asset(name: str) -> str:
    return files(__package__).joinpath(name).read_text(encoding="utf-8")


def _digest(script: str) -> str:
    """What a content security policy knows a script by."""
    return b64encode(sha256(script.encode()).digest()).decode()
