"""Typed options: one class gives the validation, the messages and the listing in `detbench plugins`."""

import os
import re
from collections.abc import Callable, Iterator, Mapping
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import msgspec
from msgspec import inspect

from detbench.base.errors import InputError, default_code
from detbench.base.wording import quoted, unknown


class Options(msgspec.Struct):
    """Subclass this and annotate fields to declare a plugin's options."""


OptionsT = TypeVar("OptionsT", bound=Options)
FolderOf = Callable[[str], Path]
"""Gives the folder against which the path at a dotted config key is resolved."""


fields_of = lru_cache(maxsize=256)(msgspec.structs.fields)  # It evaluates every annotation anew.


def about(description: str) -> msgspec.Meta:
    """Describes an option: `iou: Annotated[float, about("...")] = 0.5`."""
    return msgspec.Meta(description=description)


def working_folder(key: str) -> Path:
    return Path()


def resolve_path(value: object, key: str, folder_of: FolderOf) -> Path:
    if isinstance(value, bool) or not isinstance(value, str | int | os.PathLike) or value == "" or "\0" in str(value):
        raise InputError(f"expected a path, got {quoted(value)}.", place=key, setting=key)
    path = Path(os.path.expanduser(str(value) if isinstance(value, int) else value))
    return path if str(path) == "-" else folder_of(key) / path


def reject_unknown(given: Mapping[Any, Any], known: list[str], where: str) -> None:
    for key in given:
        if key not in known:
            raise InputError(unknown("option", key, known), place=where)


@default_code("bad-setting")
def parse_options(
    kind: type[OptionsT], given: Mapping[str, Any], where: str, folder_of: FolderOf = working_folder
) -> OptionsT:
    """Builds options from those keys of `given` that `kind` declares."""
    values = {}
    for field in fields_of(kind):
        key = f"{where}.{field.name}" if where else field.name
        if field.name in given:
            values[field.name] = parse_value(given[field.name], field.type, key, folder_of)
        elif field.required:
            raise InputError(f"{key} is missing.", remedy=f"Set it to {describe_type(field.type)}.", setting=key)
    try:
        return kind(**values)
    except ValueError as error:  # From the options' own __post_init__.
        raise InputError(str(error), place=where) from error


def parse_value(value: object, annotation: Any, key: str, folder_of: FolderOf = working_folder) -> Any:
    def to_path(kind: type, text: object) -> Path:
        return resolve_path(text, key, folder_of)

    try:
        return msgspec.convert(_without_numpy(value), annotation, strict=False, dec_hook=to_path)
    except msgspec.ValidationError as error:
        kinds = _alternatives(inspect.type_info(annotation))
        choices = [str(word) for kind in kinds if isinstance(kind, inspect.LiteralType) for word in kind.values]
        if choices and isinstance(value, str):
            raise InputError(unknown("value", value, choices), place=key, setting=key) from error
        limit = re.match(r"Expected `\w+` ([<>]=? [\d.]+|of length [^-]*\d)", str(error))
        expected = describe_type(annotation) + (f" ({limit[1]})" if limit else "")
        raise InputError(f"expected {expected}, got {quoted(value)}.", place=key, setting=key) from error


def _without_numpy(value: object) -> object:
    """Lets thresholds come straight from `np.linspace`."""
    if isinstance(value, list | tuple):
        return [item.tolist() if hasattr(item, "tolist") else item for item in value]
    return value.tolist() if hasattr(value, "tolist") else value


def _alternatives(kind: inspect.Type) -> Iterator[inspect.Type]:
    if isinstance(kind, inspect.Metadata):
        yield from _alternatives(kind.type)
    elif isinstance(kind, inspect.UnionType):
        for member in kind.types:
            yield from _alternatives(member)
    elif not isinstance(kind, inspect.NoneType):
        yield kind


def describe_type(annotation: Any) -> str:
    return _in_words(inspect.type_info(annotation))


def _in_words(kind: inspect.Type) -> str:
    words: list[str] = []
    for member in _alternatives(kind):
        match member:
            case inspect.LiteralType(values=values):
                words += map(str, values)
            case inspect.BoolType():
                words += ["true", "false"]
            case inspect.CollectionType(item_type=item):
                words.append(f"[{_in_words(item)}, ...]")
            case inspect.TupleType(item_types=items):
                words.append(f"[{', '.join(map(_in_words, items))}]")
            case inspect.DictType(key_type=key, value_type=item):
                words.append(f"{{{_in_words(key)}: {_in_words(item)}}}")
            case _:
                names = {inspect.IntType: "integer", inspect.FloatType: "number", inspect.StrType: "text"}
                words.append("path" if isinstance(member, inspect.CustomType) else names.get(type(member), "any"))
    return " | ".join(words)


class OptionHelp(NamedTuple):
    name: str
    type: str
    default: Any
    required: bool
    description: str


def describe_options(kind: type[Options]) -> list[OptionHelp]:
    described = []
    for field in msgspec.structs.fields(kind):
        default = field.default if field.default_factory is msgspec.NODEFAULT else field.default_factory()
        notes = getattr(field.type, "__metadata__", ())
        description = next(filter(None, (getattr(note, "description", None) for note in notes)), "")
        shown_default = None if field.required else to_plain(default)
        described.append(OptionHelp(field.name, describe_type(field.type), shown_default, field.required, description))
    return described


def to_plain(value: object) -> Any:
    """Options, or anything else, as JSON would give them back."""
    return msgspec.json.decode(
        msgspec.json.encode(value, enc_hook=lambda odd: odd.tolist() if hasattr(odd, "tolist") else str(odd))
    )
