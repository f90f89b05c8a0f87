"""Records decoded only as far as some paths need, and a batch of them turned into columns."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import reduce
from operator import iadd
from types import NoneType
from typing import Any, ClassVar, Protocol

import msgspec
from msgspec import UNSET, UnsetType

from stream.inputs.limits import MAX_RECORD_VALUES

POSITION = re.compile(r"-?[0-9]{1,9}")
# ASCII, less what JSON must escape. msgspec takes no other name for a field.
_PLAIN_NAME = re.compile(r'[^"\\\x00-\x1f\x80-\U0010ffff]*')
_DEEPEST = 3

Columns = dict[str, "list[Any] | Columns"]
"""Each field's values in a batch, UNSET where it is missing, or the columns of what is in it."""


class Outline(msgspec.Struct, gc=False):
    """Some fields of an object. It is much cheaper to make and to free than a dict."""

    __struct_encode_fields__: ClassVar[tuple[str, ...]]
    nested: ClassVar[set[str]]
    """The fields that are outlines in turn."""

    def get(self, name: str, absent: object) -> object:
        value = getattr(self, self.__struct_fields__[self.__struct_encode_fields__.index(name)])
        return absent if value is UNSET else value


class Shortcut(Protocol):
    """A quick way to outlines. A record for which `decode` raises must be decoded whole."""

    decode: Callable[[bytes], Any]

    def prepare(self, values: list[Any], start: int) -> list[bytes]:
        """What to `decode` for each record's value, whose data is from `start` on."""


class JsonShortcut:
    """For JSON, with or without a schema. A large record is left to be held to the limits."""

    def __init__(self, shape: Any) -> None:
        self.decode: Callable[[bytes], Any] = msgspec.json.Decoder(shape).decode

    def prepare(self, values: list[Any], start: int) -> list[bytes]:
        if not start and all(values) and max(map(len, values), default=0) <= MAX_RECORD_VALUES:
            return values
        return [each[start:] if each and len(each) <= MAX_RECORD_VALUES else b"" for each in values]


def outline(paths: Iterable[tuple[str, ...]], depth: int = 0) -> Any:
    """A type for msgspec that decodes only the fields on these paths, and skips all others."""
    inside = defaultdict(list)
    for steps in paths:
        if not steps or POSITION.fullmatch(steps[0]) or depth == _DEEPEST:
            return Any
        if not all(map(_PLAIN_NAME.fullmatch, steps)):
            return Any
        for end in range(1, len(steps) + 1):
            inside[".".join(steps[:end])].append(steps[end:])
    types = {name: outline(rests, depth + 1) for name, rests in inside.items()}
    fields = [
        (f"field_{at}", kind, msgspec.field(default=UNSET, name=name))
        for at, (name, kind) in enumerate(types.items())
    ]
    nested = {name for name, kind in types.items() if kind is not Any}
    made = msgspec.defstruct("Outline", fields, bases=(Outline,), namespace={"nested": nested})
    return made | None


def as_columns(values: Sequence[Any]) -> Sequence[Any] | Columns:
    """Their columns if all that are set have one outline, and else the values as they are."""
    kinds = set(map(type, values))
    outlined = kinds - {NoneType, UnsetType}
    if len(outlined) != 1 or not issubclass(kind := outlined.pop(), Outline):
        return values
    if len(kinds) > 1:
        values = [value or kind() for value in values]
    names = kind.__struct_encode_fields__
    cells: list[Any] = reduce(iadd, map(msgspec.structs.astuple, values), [])
    columns: dict[str, Any] = {name: cells[at :: len(names)] for at, name in enumerate(names)}
    for name in kind.nested:
        columns[name] = as_columns(columns[name])
    return columns
