"""An Avro schema as the steps that rewrite its records as MessagePack."""

from collections.abc import Callable, Mapping
from typing import Any

import msgspec

# A step is one of these actions and two numbers, whose meanings are given here.
CONSTANT = 0  # Write the constants from `first` on, `second` bytes long.
NUMBER = 1  # A whole number that is at most `first`.
SIZED = 2  # A length, and that many bytes.
FIXED = 3  # `first` bytes.
FLOAT = 4  # A floating-point number of `first` bytes.
BOOLEAN = 5  # `first` is its one byte.
BRANCH = 6  # Read which of the next `first` steps to take.
JUMP = 7  # Go on at step `first`.
OPEN = 8  # Leave room for a length or a count that is not known yet.
BLOCKS = 9  # Go on with an item, or else fill in the OPEN before step `first` and go to `second`.
END_EXTENSION = 10  # Fill in the OPEN before step `first`.
GIVE_UP = 11

# By Avro's type: MessagePack's first byte, and the step that writes the rest.
_PRIMITIVES = {
    "null": (b"\xc0", CONSTANT, 0),
    "boolean": (b"", BOOLEAN, 1),
    "int": (b"\xd3", NUMBER, 2**31 - 1),
    "long": (b"\xd3", NUMBER, 2**63 - 1),
    "float": (b"\xca", FLOAT, 4),
    "double": (b"\xcb", FLOAT, 8),
    "string": (b"\xdb", SIZED, 0),
    "bytes": (b"\xc6", SIZED, 0),
}
_ARRAY, _MAP, _BYTES, _EXTENSION = b"\xdd", b"\xdf", b"\xc6", b"\xc9"
_EXTENSION_TYPE, _PAIR = b"\0", b"\x92"
# Named types are spelt out at each use, which a small schema can make exponential.
_MOST_STEPS = 50_000
_DEEPEST = 32

_encode = msgspec.msgpack.Encoder().encode
_decode = msgspec.msgpack.Decoder().decode

Reader = Callable[[Any, Any, Any], Any]


class Program:
    """From a schema that fastavro has parsed, its named types, and the readers of logical types."""

    def __init__(
        self, schema: Any, named: Mapping[str, Any], readers: Mapping[str, Reader]
    ) -> None:
        self.steps: list[list[int]] = []
        self.constants = bytearray()
        self._named, self._readers = named, readers
        self._logical: list[tuple[Reader, Any]] = []
        self._add(schema, ())

    def read_extension(self, code: int, data: memoryview) -> Any:
        """A logical value travels as an extension, so that only those which are needed are made."""
        number, value = _decode(data)
        read, schema = self._logical[number]
        return read(value, schema, None)

    def _add(self, schema: Any, within: tuple[Any, ...]) -> None:
        if isinstance(schema, str):
            schema = {"type": schema} if schema in _PRIMITIVES else self._named[schema]
        is_recursive = any(schema is each for each in within)
        within = (*within, schema)
        if is_recursive or len(within) > _DEEPEST or len(self.steps) > _MOST_STEPS:
            self._step(GIVE_UP)
        elif isinstance(schema, list):
            self._add_branches(schema, lambda each: self._add(each, within))
        elif read := self._readers.get(f"{schema['type']}-{schema.get('logicalType')}"):
            self._add_logical(schema, read, within)
        else:
            self._add_plain(schema, within)

    def _add_plain(self, schema: dict[str, Any], within: tuple[Any, ...]) -> None:
        kind = schema["type"]
        if kind in _PRIMITIVES:
            marker, action, first = _PRIMITIVES[kind]
            self._write(marker)
            self._step(action, first)
        elif kind == "record":
            self._write(_MAP + len(schema["fields"]).to_bytes(4))
            for field in schema["fields"]:
                self._write(_encode(field["name"]))
                self._add(field["type"], within)
        elif kind == "enum":
            self._add_branches(schema["symbols"], lambda symbol: self._write(_encode(symbol)))
        elif kind == "fixed":
            self._write(_BYTES + schema["size"].to_bytes(4))
            self._step(FIXED, schema["size"])
        elif kind == "array":
            self._add_blocks(_ARRAY, [schema["items"]], within)
        elif kind == "map":
            self._add_blocks(_MAP, ["string", schema["values"]], within)
        else:
            self._step(GIVE_UP)

    def _add_branches(self, choices: list[Any], add: Callable[[Any], None]) -> None:
        self._step(BRANCH, len(choices))
        entries, exits = [self._step(JUMP) for _ in choices], []
        for entry, choice in zip(entries, choices, strict=True):
            entry[1] = len(self.steps)
            add(choice)
            exits.append(self._step(JUMP))
        for each in exits:
            each[1] = len(self.steps)

    def _add_blocks(self, marker: bytes, item: list[Any], within: tuple[Any, ...]) -> None:
        opened = self._open(marker)
        loop = self._step(BLOCKS, opened)
        for part in item:
            self._add(part, within)
        self._step(JUMP, opened)
        loop[2] = len(self.steps)

    def _add_logical(self, schema: dict[str, Any], read: Reader, within: tuple[Any, ...]) -> None:
        blank = {"int": 0, "long": 0, "string": ""}.get(schema["type"], b"")
        try:
            read(bytes(min(schema["size"], 64)) if "size" in schema else blank, schema, None)
        except Exception:  # Such as a decimal with no precision, for which fastavro refuses all.
            self._step(GIVE_UP)
        opened = self._open(_EXTENSION)
        self._write(_EXTENSION_TYPE + _PAIR + _encode(len(self._logical)))
        self._logical.append((read, schema))
        self._add_plain(schema, within)
        self._step(END_EXTENSION, opened)

    def _open(self, marker: bytes) -> int:
        self._write(marker)
        self._step(OPEN)
        return len(self.steps)

    def _write(self, constant: bytes) -> None:
        self._step(CONSTANT, len(self.constants), len(constant))
        self.constants += constant

    def _step(self, action: int, first: int = 0, second: int = 0) -> list[int]:
        self.steps.append([action, first, second])
        return self.steps[-1]
