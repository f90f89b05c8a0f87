"""What each record of a batch holds, where a mapping or a schema registry is set."""

import asyncio
import base64
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from typing import Any, Self

import msgspec

from stream.inputs.mapped.forms import is_own_form
from stream.inputs.mapped.mapping import FieldMapping
from stream.inputs.mapped.outlines import JsonShortcut
from stream.inputs.mapped.paths import Decoded
from stream.inputs.mapped.schemas import KEY_HEADER, VALUE_HEADER, Schemas, by_schema, schema_of
from stream.inputs.payloads import (
    Outcome,
    RejectedRecord,
    parse_batch,
    parse_document,
)
from stream.inputs.payloads.records import decode_record
from stream.inputs.sending import OWN_FORM
from stream.kafka.records import Record, RecordHeaders
from stream.messages import Post
from stream.settings.scorer import ScorerSettings

_NO_SHORTCUT = (msgspec.DecodeError, UnicodeError, RecursionError)


class RecordReader:
    """Only `load` asks the registry, so that its caller decides what an outage means."""

    def __init__(self, settings: ScorerSettings) -> None:
        self.mapping = FieldMapping(settings.fields)
        registry = settings.registry
        self.schemas = Schemas(registry, self.mapping.outline) if registry.url else None
        self._maps_json = settings.fields.is_set
        self._json = JsonShortcut(self.mapping.outline)

    @classmethod
    def if_needed(cls, settings: ScorerSettings) -> Self | None:
        return cls(settings) if settings.fields.is_set or settings.registry.url else None

    def missing_schemas(self, records: Sequence[Record]) -> list[bytes]:
        """Those to pass to `schemas.load` before the records are read."""
        if not self.schemas:
            return []
        named = {schema for schema, _ in by_schema(records)}
        if "key" in self.mapping.parts:
            named |= {schema_of(each.key, each.headers, KEY_HEADER)[0] for each in records}
        return self.schemas.missing(filter(None, named))

    def load(self, records: Sequence[Record]) -> None:
        """For a command: fetch the records' schemas now, or raise `ServiceError`."""
        if self.schemas and (missing := self.missing_schemas(records)):
            asyncio.run(self.schemas.load(missing))

    def read(self, records: Sequence[Record], fallback_id: Callable[[int], str]) -> list[Outcome]:
        """An outcome for each record, whatever its bytes. Their schemas must be loaded."""
        if self._maps_json and not [each for each in records if OWN_FORM in each.headers]:
            return self._read_mapped(records, fallback_id)  # Spares a call for each record.
        rows = [at for at, record in enumerate(records) if self.maps(record)]
        if len(rows) == len(records):
            return self._read_mapped(records, fallback_id)
        own = sorted(set(range(len(records))).difference(rows))
        outcomes = [
            *self._read_mapped([records[at] for at in rows], lambda at: fallback_id(rows[at])),
            *parse_batch([records[at].value for at in own], lambda at: fallback_id(own[at])),
        ]
        by_position = dict(zip(rows + own, outcomes, strict=True))
        return [by_position[at] for at in range(len(records))]

    def maps(self, record: Record) -> bool:
        """False for a record that is read as it would be with no mapping."""
        if OWN_FORM in record.headers:
            return False
        return self._maps_json or record.value is None or self.has_schema(record)

    def falls_back(self, record: Record) -> bool:
        """Whether it is in our own form and the mapping finds no post in it."""
        with suppress(RejectedRecord):
            if is_own_form(value := self.value_of(record)):
                parts = Decoded([value], [self.key_of(record)], [headers_of(record.headers)])
                return not self.mapping.finds_post(parts)
        return False

    def has_schema(self, record: Record) -> bool:
        """Whether its value is for the registry to explain."""
        return bool(self.schemas and schema_of(record.value, record.headers, VALUE_HEADER)[0])

    def value_of(self, record: Record) -> Any:
        """Its JSON or Avro as plain objects, or its text. Raises `RejectedRecord`."""
        value = record.value
        if self.schemas and value is not None:
            schema, start = schema_of(value, record.headers, VALUE_HEADER)
            if schema:
                return self.schemas.decoder(schema)(value[start:])
        return None if value is None else decode_record(value)

    def key_of(self, record: Record) -> Any:
        """What its schema makes of it, or else its text. Raises `RejectedRecord`."""
        key = record.key
        schema, start = schema_of(key, record.headers, KEY_HEADER)
        if not (self.schemas and schema and key is not None):
            return _as_text(key)
        try:
            return self.schemas.decoder(schema)(key[start:])
        except RejectedRecord as cause:
            raise RejectedRecord(cause.reason, f"@key: {cause}") from None

    def _read_mapped(
        self, records: Sequence[Record], fallback_id: Callable[[int], str]
    ) -> list[Outcome]:
        unread: dict[int, Outcome] = {}
        values = self._values(records, unread)
        keys: list[Any] = [None] * len(records)
        headers: list[Any] = keys
        if "key" in self.mapping.parts:
            keys = [_attempt(self.key_of, records, at, unread) for at in range(len(records))]
        if "headers" in self.mapping.parts:
            headers = [headers_of(record.headers) for record in records]
        outcomes = self.mapping.read(Decoded(values, keys, headers), fallback_id)
        for at in [at for at, each in enumerate(outcomes) if type(each) is not Post]:
            if records[at].value is None:
                outcomes[at] = self.mapping.tombstone(keys[at], headers[at])
            elif not self.mapping.finds_post(Decoded([values[at]], [keys[at]], [headers[at]])):
                # It may come from a producer that is older than the mapping, and sets no header.
                with suppress(RejectedRecord):
                    if is_own_form(whole := self.value_of(records[at])):
                        outcomes[at] = parse_document(whole, partial(fallback_id, at))
        for at, cause in unread.items():
            outcomes[at] = cause
        return outcomes

    def _values(self, records: Sequence[Record], unread: dict[int, Outcome]) -> list[Any]:
        """Each value's outline, or where no shortcut gives that, all of it."""
        values: list[Any] = [record.value for record in records]
        if not any(map(self.has_schema, records[:1])):
            with suppress(*_NO_SHORTCUT):  # The usual batch of JSON.
                return list(map(self._json.decode, self._json.prepare(values, 0)))
        groups = by_schema(records) if self.schemas else {(None, 0): range(len(records))}
        for (schema, start), rows in groups.items():
            shortcut = self.schemas.shortcut(schema) if self.schemas and schema else self._json
            if not shortcut:
                for at in rows:
                    values[at] = _attempt(self.value_of, records, at, unread)
                continue
            prepared = shortcut.prepare([values[at] for at in rows], start)
            for at, data in zip(rows, prepared, strict=True):
                try:
                    values[at] = shortcut.decode(data)
                except _NO_SHORTCUT:
                    values[at] = _attempt(self.value_of, records, at, unread)
        return values


def headers_of(headers: RecordHeaders) -> dict[str, str | None]:
    """The last of each name, as text."""
    return {name: _as_text(value) for name, value in headers}


def _as_text(data: bytes | None) -> str | None:
    """Bytes that are not text come in base 64."""
    if data is None:
        return None
    try:
        if b"\0" not in data:
            return data.decode()
    except UnicodeDecodeError:
        pass
    return base64.b64encode(data).decode()


def _attempt(
    decode: Callable[[Record], Any], records: Sequence[Record], at: int, unread: dict[int, Outcome]
) -> Any:
    try:
        return decode(records[at])
    except RejectedRecord as cause:
        unread.setdefault(at, RejectedRecord(cause.reason, str(cause)))
        return None
