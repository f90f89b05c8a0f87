"""Confluent's wire format, and the schemas that its records name."""

import asyncio
import time
import uuid
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from stream.inputs.mapped.avro import avro_decoders
from stream.inputs.mapped.outlines import JsonShortcut, Shortcut
from stream.inputs.mapped.registry import Registry, Schema
from stream.inputs.payloads import RejectedRecord
from stream.inputs.payloads.fields import RejectReason
from stream.inputs.payloads.records import decode_record
from stream.kafka.records import Record, RecordHeaders
from stream.settings.records import RegistrySettings

KEY_HEADER, VALUE_HEADER = "__key_schema_id", "__value_schema_id"

# By its first byte, the length of what names a schema: 0 and an id, or 1 and a GUID.
_LENGTHS = {0: 5, 1: 17}
# No schema has the id 0, while most keys that are binary numbers start so.
_NO_ID = bytes(5)
# A registry's other nodes learn of a new schema a moment after the one that took it.
_SECOND_LOOK_SECONDS = 1
_UNKNOWN_SECONDS = 5
_MOST_UNKNOWN = 10_000

Decoder = Callable[[bytes], Any]


def schema_of(data: bytes | None, headers: RecordHeaders, header: str) -> tuple[bytes | None, int]:
    """The bytes that name the schema of a key or a value, if any do, and where its data starts."""
    if data is None:
        return None, 0
    for name, schema in reversed(headers) if headers else ():
        # In Protobuf, the positions of the message in its schema come after the GUID.
        if name == header and schema and len(schema) >= (length := _LENGTHS.get(schema[0], 2**31)):
            return schema[:length], 0
    if data and len(data) >= (length := _LENGTHS.get(data[0], 2**31)) and data[:5] != _NO_ID:
        return data[:length], length
    return None, 0


def by_schema(records: Sequence[Record]) -> dict[tuple[bytes | None, int], Sequence[int]]:
    """The positions of the records, by what `schema_of` gives for their values."""
    values: list[Any] = [record.value for record in records if not record.headers]
    if values and len(values) == len(records) and all(values):  # The usual batch.
        # A value that sorts between two others starts with whatever both of them start with.
        least = min(values)
        schema, start = schema_of(least, (), VALUE_HEADER)
        if least[0] > max(_LENGTHS) or (schema and max(values).startswith(schema)):
            return {(schema, start): range(len(records))}
    positions = defaultdict(list)
    for at, record in enumerate(records):
        positions[schema_of(record.value, record.headers, VALUE_HEADER)].append(at)
    return dict(positions)


class Schemas:
    """A schema never changes, so one that was fetched serves on while the registry is away."""

    def __init__(self, settings: RegistrySettings, outline: Any) -> None:
        self.registry = Registry(settings)
        self._outline = outline
        self._shortcuts: dict[bytes, Shortcut | None] = {}
        self._decoders: dict[bytes, Decoder] = {}
        self._unknown_since: dict[bytes, float] = {}

    def missing(self, schemas: Iterable[bytes]) -> list[bytes]:
        """Those to `load`. One that the registry did not know is soon asked for again."""
        if len(self._unknown_since) > _MOST_UNKNOWN:
            self._unknown_since.clear()
        stale = time.monotonic() - _UNKNOWN_SECONDS
        return [
            schema
            for schema in schemas
            if schema not in self._decoders and self._unknown_since.get(schema, stale) <= stale
        ]

    async def load(self, schemas: list[bytes]) -> None:
        """Raises `ServiceError` unless the registry gives each, or says that it has none such."""
        unknown = [schema for schema in schemas if not await self._fetch(schema)]
        if new := [schema for schema in unknown if schema not in self._unknown_since]:
            await asyncio.sleep(_SECOND_LOOK_SECONDS)
            for schema in new:
                await self._fetch(schema)
        self._unknown_since |= dict.fromkeys(unknown, time.monotonic())

    def decoder(self, schema: bytes) -> Decoder:
        """It raises `RejectedRecord`."""
        return self._decoders.get(schema) or _refusing(
            "unknown_schema",
            f"the registry lacks schema {_number(schema)}, or one that it refers to",
        )

    def shortcut(self, schema: bytes) -> Shortcut | None:
        """What decodes only the outlines of its records, if anything can."""
        return self._shortcuts.get(schema)

    async def _fetch(self, schema: bytes) -> bool:
        if schema not in self._decoders and (found := await self.registry.schema(_number(schema))):
            made = _decoders(found, f"schema {_number(schema)}", self._outline)
            self._decoders[schema], self._shortcuts[schema] = made
        return schema in self._decoders


def _number(schema: bytes) -> int | uuid.UUID:
    return uuid.UUID(bytes=schema[1:]) if schema[0] else int.from_bytes(schema[1:])


def _decoders(schema: Schema, name: str, outline: Any) -> tuple[Decoder, Shortcut | None]:
    if schema.kind == "JSON":
        # The serialiser has checked it, and JSON needs no schema to be read.
        return decode_record, JsonShortcut(outline)
    if schema.kind != "AVRO":
        problem = (
            f"{name} is {schema.kind.title()}, and only Avro and JSON Schema are read; "
            "convert the topic to one of those"
        )
        return _refusing("undecodable", problem), None
    try:
        return avro_decoders(schema.texts, name, outline)
    except RejectedRecord as cause:
        return _refusing(cause.reason, str(cause)), None


def _refusing(reason: RejectReason, message: str) -> Decoder:
    def refuse(data: bytes) -> None:
        raise RejectedRecord(reason, message)

    return refuse
