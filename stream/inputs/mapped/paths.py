"""What lies at a path in each record of a batch.

Going a step at a time through the whole batch is several times faster than a record at a time.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import repeat
from typing import Any

from msgspec import UNSET

from stream.inputs.mapped.outlines import POSITION, Columns, Outline, as_columns
from stream.inputs.payloads import RejectedRecord
from stream.inputs.payloads.decoding import decode_json
from stream.settings.records import FieldPath


@dataclass
class Decoded:
    """The parts of some records, in lists of one length. Any may be None."""

    value: Sequence[Any]
    key: Sequence[Any]
    headers: Sequence[dict[str, str | None] | None]

    def column(self, path: FieldPath, absent: object = None) -> list[Any]:
        """What each record has there, or else `absent`."""
        values = self._columns if path.part == "value" else getattr(self, path.part)
        if path.part == "key" and path.steps:
            values = list(map(key_as_json, values))
        return _follow(values, path.steps, absent)

    def first_of(self, paths: Sequence[FieldPath]) -> list[Any]:
        """Each record's first value that is not null or missing, or else None."""
        found = self.column(paths[0]) if paths else [None] * len(self.value)
        for path in paths[1:]:
            found = _fill(found, self.column(path), None)
        return found

    @cached_property
    def _columns(self) -> Sequence[Any] | Columns:
        return as_columns(self.value)


def leaves(value: Any, steps: tuple[str, ...] = ()) -> Iterator[tuple[tuple[str, ...], Any]]:
    """The steps to each plain value in a record, and that value. A list shows its first item."""
    if isinstance(value, dict):
        for name, inner in value.items():
            yield from leaves(inner, (*steps, name))
    elif isinstance(value, list):
        for inner in value[:1]:
            yield from leaves(inner, (*steps, "0"))
    else:
        yield steps, value


def key_as_json(key: object) -> object:
    """A key that has no schema is text, which may be JSON."""
    try:
        return decode_json(key) if isinstance(key, str) and key.startswith(("{", "[")) else key
    except RejectedRecord:
        return key


def _follow(values: Sequence[Any] | Columns, steps: tuple[str, ...], absent: object) -> list[Any]:
    if not steps:
        return list(values)
    name, rest = steps[0], steps[1:]
    inside = values[name] if isinstance(values, dict) else _step(values, name, absent)
    if not rest:
        return _unset_as(inside, absent)
    is_dead_end = isinstance(inside, list) and not any(inside)
    found = [absent] * len(inside) if is_dead_end else _follow(inside, rest, absent)
    if absent in found:
        # Logs and headers have dots in their names: "user.name" may be one field and not two.
        joined = (f"{name}.{rest[0]}", *rest[1:])
        found = _fill(found, _follow(values, joined, absent), absent)
    return found


def _unset_as(values: Any, absent: object) -> list[Any]:
    """A copy. Most columns are full or empty, and need no loop in Python."""
    unset = 0 if absent is UNSET or all(values) else values.count(UNSET)
    if unset == len(values):
        return [absent] * unset
    return [absent if value is UNSET else value for value in values] if unset else list(values)


def _step(values: Sequence[Any], name: str, absent: object) -> list[Any]:
    try:
        return list(map(dict.get, values, repeat(name), repeat(absent)))
    except TypeError:  # Not all are dicts.
        if POSITION.fullmatch(name):
            return [_at_position(value, name, absent) for value in values]
        objects = dict, Outline
        return [each.get(name, absent) if isinstance(each, objects) else absent for each in values]


def _at_position(value: object, name: str, absent: object) -> object:
    if isinstance(value, list):
        return value[int(name)] if -len(value) <= int(name) < len(value) else absent
    return value.get(name, absent) if isinstance(value, dict) else absent


def _fill(found: list[Any], others: list[Any], absent: object) -> list[Any]:
    return [other if own is absent else own for own, other in zip(found, others, strict=True)]
