"""Builds HTML in which whatever is not known to be markup is escaped."""

from collections.abc import Iterable
from html import escape

from detbench_reports.shared import visible


class Html(str):
    """Markup that is safe as it stands."""


Content = str | Iterable["Content"]


def joined(*content: Content) -> Html:
    return Html("".join(map(_as_markup, content)))


def _as_markup(content: Content) -> str:
    if isinstance(content, str):
        return content if isinstance(content, Html) else escape(visible(content))
    return joined(*content)


def tag(element: str, *content: Content, **attributes: str | bool) -> Html:
    """`tag("p.hint", "text", id="a")`. Attributes that are empty or False are left out."""
    name, *classes = element.split(".")
    attributes = {"class": " ".join(classes), **attributes}
    stated = "".join(
        f" {key.replace('_', '-')}" + ("" if value is True else f'="{escape(visible(value))}"')
        for key, value in attributes.items()
        if value
    )
    return Html(f"<{name}{stated}>" if name in ("input", "meta") else f"<{name}{stated}>{joined(*content)}</{name}>")


def hint(text: str) -> Html:
    return tag("p.hint", text) if text else Html()


def key(entries: Iterable[tuple[str, str]]) -> Html:
    """The legend for (label, colour)s."""
    return tag("ul.key", (tag("li", tag("i", style=f"background:{colour}"), label) for label, colour in entries))


def capitalized(text: str) -> str:
    return text[:1].upper() + text[1:]
