"""XML, parsed without expanding entities or fetching anything."""

from codecs import BOM_UTF8

from lxml import etree
from lxml.etree import _Element as Element

_PARSER = etree.XMLParser(
    resolve_entities=False, no_network=True, remove_comments=True, remove_pis=True, remove_blank_text=True
)


class XmlProblem(Exception):
    """Something wrong in a file, with its place, cause and remedy."""


class EncodingProblem(XmlProblem):
    """Its remedy is a setting, which the caller adds."""


def parse(data: bytes, file: str) -> Element:
    """The root element. Tags lose their namespace."""
    try:
        root = etree.fromstring(data.removeprefix(BOM_UTF8).lstrip(), _PARSER)
    except etree.XMLSyntaxError as error:
        cause = str(error.msg).partition(", line ")[0].strip()
        message = f"{file}, line {error.lineno or 1}: not well-formed XML ({cause})."
        if "encod" in cause:
            raise EncodingProblem(message) from error
        raise XmlProblem(f"{message} Correct it, or copy it again.") from error
    if root.tag[0] == "{":
        for element in root.iter("*"):
            element.tag = etree.QName(element).localname
    return root
