"""Avro records as plain objects. Each is read by the schema that it was written with."""

import io
import json
from collections.abc import Callable, Sequence
from functools import cache, partial
from typing import Any

from ensemble.errors import needing_extra
from stream.inputs.mapped.avro_program import Program
from stream.inputs.mapped.outlines import Shortcut
from stream.inputs.payloads import RejectedRecord
from stream.inputs.payloads.records import check_size

_Named = dict[str, Any]
_LENIENT = "lenient-"


def avro_decoders(
    texts: Sequence[str], name: str, outline: Any
) -> tuple[Callable[[bytes], Any], Shortcut | None]:
    """For the last of these schemas, which may use the types that those before it name.

    The first decodes a whole record, and the second is a shortcut to the outlines of a batch.
    Both this and the first raise `RejectedRecord`.
    """
    with needing_extra("Reading Avro", "avro"):
        from fastavro import parse_schema, schemaless_reader

    _add_lenient_types()
    named: _Named = {}
    schema: Any
    try:
        *references, own = (_for_reading(json.loads(text)) for text in texts)
        for reference in references:
            parse_schema(reference, named)
        # Only a record's schema is parsed once for good. A record of one field has the same bytes.
        is_record = isinstance(own, dict) and own.get("type") == "record"
        holder = {"type": "record", "name": "_Holder", "fields": [{"name": "value", "type": own}]}
        schema = parse_schema(own if is_record else holder, named)
        is_endless = any(_lists_nothings(each, named) for each in named.values())
    except Exception as error:  # fastavro has no one error for a schema that it cannot use.
        raise RejectedRecord("undecodable", f"{name} is not usable Avro ({error!r})") from None
    if is_endless:
        raise RejectedRecord(
            "undecodable", f"{name} has an array of empty items, which no size limit would bound"
        )

    def decode(data: bytes) -> Any:
        check_size(data)
        source = io.BytesIO(data)
        try:
            record: Any = schemaless_reader(source, schema, handle_unicode_errors="replace")
        except Exception as error:  # Nor for bytes that do not fit. Its words may quote them.
            problem = type(error).__name__
        else:
            if source.tell() == len(data):
                return record if is_record else record["value"]
            problem = "bytes are left over"
        raise RejectedRecord("undecodable", f"not Avro of {name} ({problem})")

    return decode, _transcoder(schema if is_record else schema["fields"][0]["type"], named, outline)


def _transcoder(schema: Any, named: _Named, outline: Any) -> Shortcut | None:
    from fastavro.read import LOGICAL_READERS

    from stream.inputs.mapped.transcoding import Transcoder  # numba is slow to import.

    try:
        program = Program(schema, named, LOGICAL_READERS)
    except Exception:  # fastavro checks little of a schema, and reads what it can by a wrong one.
        return None
    return Transcoder(program, outline)


@cache
def _add_lenient_types() -> None:
    """For each logical type, one that gives the plain value where Python has no such object.

    Otherwise a "never" of 2⁶³ - 1 milliseconds, in a field that nobody asked for, loses the post.
    """
    from fastavro.read import LOGICAL_READERS

    for name, read in list(LOGICAL_READERS.items()):
        LOGICAL_READERS[name.replace("-", f"-{_LENIENT}", 1)] = partial(_read_leniently, read)


def _read_leniently(read: Callable[..., Any], value: Any, writer: Any, reader: Any) -> Any:
    try:
        return read(value, writer, reader)
    except (ValueError, ArithmeticError):
        return value


def _for_reading(schema: Any) -> Any:
    if isinstance(schema, list):
        return list(map(_for_reading, schema))
    if not isinstance(schema, dict):
        return schema
    # Reading needs no defaults, and registries hold wrong ones, which fastavro refuses.
    changed = {key: _for_reading(each) for key, each in schema.items() if key != "default"}
    if "logicalType" in changed:
        changed["logicalType"] = _LENIENT + changed["logicalType"]
    return changed


def _lists_nothings(schema: Any, named: _Named) -> bool:
    """Whether it has an array of items that take no bytes, so that a few bytes hold billions."""
    if isinstance(schema, dict):
        if schema.get("type") == "array" and _takes_no_bytes(schema["items"], named):
            return True
        schema = [schema.get(key) for key in ("type", "fields", "items", "values")]
    return isinstance(schema, list) and any(_lists_nothings(each, named) for each in schema)


def _takes_no_bytes(schema: Any, named: _Named) -> bool:
    if isinstance(schema, str):
        schema = named.get(schema, {"type": schema})
    if not isinstance(schema, dict):
        return False
    if schema["type"] == "record":
        return all(_takes_no_bytes(field["type"], named) for field in schema["fields"])
    return schema["type"] == "null" or schema.get("size") == 0
