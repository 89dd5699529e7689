"""XML files, read through a source."""

from collections.abc import Iterator
from contextlib import contextmanager

from lxml.etree import _Element as Element

from detbench.plugin import InputError, Source
from detbench_formats.decoders.xml import EncodingProblem, XmlProblem, parse


def parse_xml(source: Source, file: str) -> Element:
    with as_input_errors(source):
        return parse(xml_bytes(source, file), file)


def xml_bytes(source: Source, file: str) -> bytes:
    if not source.origin.options.encoding:
        return source.data(file)
    text = source.text(file).lstrip()  # The option overrides the declaration, which must then go.
    return (text.partition("?>")[2] if text.startswith("<?xml") else text).encode()


@contextmanager
def as_input_errors(source: Source) -> Iterator[None]:
    try:
        yield
    except EncodingProblem as problem:
        raise InputError(f"{problem} Set {source.origin.setting('encoding')}.", "encoding") from problem
    except XmlProblem as problem:
        raise InputError(str(problem)) from problem
