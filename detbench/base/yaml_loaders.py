"""YAML loaders that build plain values only, and refuse a document of absurd depth or size as they meet it."""

import re
from collections.abc import Hashable
from typing import Any

import yaml
from yaml.composer import Composer
from yaml.parser import Parser

LARGEST_YAML = 2_000_000  # characters, or values: a list of 20,000 class names takes a quarter of this
DEEPEST_YAML = 50


class TooLargeError(Exception):
    """Its text completes "the YAML ..."."""


class _Bounded(Parser, Composer):
    """Counts values as if aliases were written out, since a few lines of them can stand for billions."""

    _depth = 0
    _values = 0

    def compose_document(self) -> yaml.Node | None:
        self._values_in: dict[yaml.Node | None, int] = {}
        return super().compose_document()

    def compose_node(self, parent: yaml.Node | None, index: Any) -> Any:
        is_alias = self.check_event(yaml.AliasEvent)
        before = self._values
        if self._depth == DEEPEST_YAML:
            raise TooLargeError(f"is nested too deeply, beyond {DEEPEST_YAML} levels")
        self._depth += 1
        node = super().compose_node(parent, index)
        self._depth -= 1
        # An alias of a value that is still open contains itself without end.
        self._values += self._values_in.get(node, LARGEST_YAML) if is_alias else 1
        if self._values > LARGEST_YAML:
            raise TooLargeError(f"has aliases that expand to more than {LARGEST_YAML:,} values")
        self._values_in[node] = self._values - before
        return node


class TextLoader(yaml.BaseLoader, _Bounded):
    """Every value stays text."""


class TypedLoader(yaml.SafeLoader, _Bounded):
    def construct_object(self, node: yaml.Node, deep: bool = False) -> Any:
        try:
            return super().construct_object(node, deep)
        except (LookupError, TypeError) as error:  # As from `!!bool maybe`.
            raise yaml.MarkedYAMLError(problem=f"this is no {node.tag}", problem_mark=node.start_mark) from error

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Hashable, Any]:
        seen = set()
        for key, _ in node.value if isinstance(node, yaml.MappingNode) else ():
            if isinstance(key, yaml.ScalarNode):
                if key.value in seen:
                    raise yaml.MarkedYAMLError(problem=f"{key.value} is set twice", problem_mark=key.start_mark)
                seen.add(key.value)
        return super().construct_mapping(node, deep)


def _plain_integer(loader: TypedLoader, node: yaml.ScalarNode) -> int | str:
    """YAML would make numbers of the names 007 and 2007_01."""
    text = loader.construct_scalar(node)
    return int(text) if re.fullmatch(r"[-+]?(0|[1-9]\d*)", text) else text


TypedLoader.add_constructor("tag:yaml.org,2002:int", _plain_integer)
TypedLoader.add_constructor("tag:yaml.org,2002:timestamp", TypedLoader.yaml_constructors["tag:yaml.org,2002:str"])
