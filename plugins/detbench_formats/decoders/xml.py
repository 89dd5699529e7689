"""XML, parsed without expanding entities or fetching anything."""

from codecs import BOM_UTF8

from lxml import etree
from lxml.etree import _Element as Element

_PARSER = etree.XMLParser(
    resolve_entities=False, no_network=True, remove_comments=True, remove_pis=True, remove_blank_text=True
)


class XmlProblem(Exception):
    """Its arguments are a cause, a place and a remedy. The remedy is None where the encoding must be set."""


def parse(data: bytes) -> Element:
    """The root element. Tags lose their namespace."""
    try:
        root = etree.fromstring(data.removeprefix(BOM_UTF8).lstrip(), _PARSER)
    except etree.XMLSyntaxError as error:
        cause = str(error.msg).partition(", line ")[0].strip()
        remedy = None if "encod" in cause else "Correct it, or copy it again."
        raise XmlProblem(f"not well-formed XML ({cause}).", f"line {error.lineno or 1}", remedy) from error
    if root.tag[0] == "{":
        for element in root.iter("*"):
            element.tag = etree.QName(element).localname
    return root
