"""XML, parsed without expanding entities or fetching anything."""

from codecs import BOM_UTF8

from lxml import etree
from lxml.etree import _Element as Element

from detbench.plugin import InputError, Source

_PARSER = etree.XMLParser(resolve_entities=False, no_network=True, remove_comments=True, remove_pis=True)


def parse_xml(source: Source, file: str) -> Element:
    """The root element. Tags lose their namespace."""
    data = source.data(file)
    if source.origin.options.encoding:  # It overrides the declaration, which must then go.
        text = source.text(file).lstrip()
        data = (text.partition("?>")[2] if text.startswith("<?xml") else text).encode()
    try:
        root = etree.fromstring(data.removeprefix(BOM_UTF8).lstrip(), _PARSER)
    except etree.XMLSyntaxError as error:
        cause = str(error.msg).partition(", line ")[0].strip()
        remedy = f"Set {source.origin.setting('encoding')}" if "encod" in cause else "Correct it, or copy it again"
        raise InputError(f"{file}, line {error.lineno or 1}: not well-formed XML ({cause}). {remedy}.") from error
    if root.tag.startswith("{"):
        for element in root.iter("*"):
            element.tag = etree.QName(element).localname
    return root
