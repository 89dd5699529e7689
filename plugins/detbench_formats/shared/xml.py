"""XML files, read through a source."""

from collections.abc import Iterator
from contextlib import contextmanager

from lxml.etree import _Element as Element

from detbench.plugin import InputError, Source
from detbench_formats.decoders.xml import XmlProblem, parse


def parse_xml(source: Source, file: str) -> Element:
    with as_input_errors(source, f"{file}, "):
        return parse(xml_bytes(source, file))


def xml_bytes(source: Source, file: str) -> bytes:
    if not source.origin.options.encoding:
        return source.data(file)
    text = source.text(file).lstrip()  # The option overrides the declaration, which must then go.
    return (text.partition("?>")[2] if text.startswith("<?xml") else text).encode()


@contextmanager
def as_input_errors(source: Source, outer_place: str = "") -> Iterator[None]:
    try:
        yield
    except XmlProblem as problem:
        cause, place, remedy = problem.args
        place = outer_place + place
        if remedy is None:
            raise source.origin.error(cause, "Set {setting}.", "encoding", code="encoding", place=place) from problem
        raise InputError(cause, place=place, remedy=remedy) from problem
