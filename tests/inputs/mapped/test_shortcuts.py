"""Outlines and the Avro kernel give what decoding each record whole would."""

import asyncio
import io
import json
import random
import uuid
from decimal import Decimal
from itertools import count
from typing import Any

import fastavro
import msgspec
import pytest

from stream.inputs.mapped import RecordReader
from stream.inputs.mapped.avro import avro_decoders
from stream.inputs.mapped.paths import Decoded
from stream.inputs.mapped.registry import Schema
from stream.inputs.mapped.schemas import VALUE_HEADER, by_schema, schema_of
from stream.inputs.payloads import RejectedRecord
from stream.kafka.records import LooseRecord
from stream.settings.records import FieldPath
from stream.settings.scorer import ScorerSettings
from tests.support.registry import avro_record

LONGS = [0, 1, -1, 64, 1_767_605_400_123, 2**63 - 1, -(2**63)]
SIMPLE = [
    ("null", [None]),
    ("boolean", [True, False]),
    ("int", [0, -65, 2**31 - 1, -(2**31)]),
    ("long", LONGS),
    ("float", [0.1, -0.0, float("inf")]),
    ("double", [0.1, 1767605400.5, float("nan")]),
    ("string", ["", "hi", 'é"\n😀', "x" * 300]),
    ("bytes", [b"", b"\xff\0"]),
    ({"type": "long", "logicalType": "timestamp-millis"}, LONGS),
    ({"type": "long", "logicalType": "local-timestamp-micros"}, LONGS),
    ({"type": "long", "logicalType": "unheard-of"}, LONGS),
    ({"type": "int", "logicalType": "date"}, [0, 20_000, 2**31 - 1]),
    ({"type": "string", "logicalType": "uuid"}, [uuid.UUID(int=5)]),
    ({"type": "bytes", "logicalType": "decimal", "precision": 9, "scale": 2}, [Decimal("-1.50")]),
]
PATHS = ["a", "b", "a.a", "a.b", "b.a", "b.a.b", "a.b.a.b", "a.0", "b[-1].a", '"a.b"', "@key"]


def random_type(chance, names, depth, kinds=("simple", "record", "array", "map", "union", "named")):
    """A schema, and a function that makes values of it."""
    kind = chance.choice(kinds) if depth else "simple"
    if kind == "simple":
        schema, values = chance.choice(SIMPLE)
        return schema, lambda: chance.choice(values)
    name = f"Type{next(names)}"
    if kind == "named" and chance.random() < 0.5:
        return {"type": "enum", "name": name, "symbols": [*"XYZ"]}, lambda: chance.choice("XYZ")
    if kind == "named":
        return {"type": "fixed", "name": name, "size": 3}, lambda: chance.randbytes(3)
    if kind == "union":
        schema, make = random_type(chance, names, depth, ("record", "array", "map", "named"))
        return ["null", schema, "string"], lambda: chance.choice([None, make(), make(), "hi"])
    (first, make), (second, other) = (random_type(chance, names, depth - 1) for _ in "ab")
    if kind == "record":
        return avro_record(name, a=first, b=second), lambda: {"a": make(), "b": other()}
    if kind == "array":
        return {"type": kind, "items": first}, lambda: [make() for _ in range(chance.randrange(3))]
    return {"type": kind, "values": first}, lambda: {
        key: make() for key in chance.sample(["a", "b", "a.b"], chance.randrange(3))
    }


def written(schema, value):
    data = io.BytesIO()
    fastavro.schemaless_writer(data, schema, value)
    return data.getvalue()


def damaged(chance, data):
    at = chance.randrange(len(data) + 1)
    junk = chance.choice([b"", b"\x01", b"\x03", b"\xff" * 9, chance.randbytes(1)])
    return data[:at] + junk + data[at + chance.choice([0, 1, 1, 999]) :]


def random_fields(chance):
    names = chance.sample(["id", "created_at", "author", "lang", "likes"], chance.randrange(3))
    fields = {name: chance.sample(PATHS, chance.choice([1, 1, 2])) for name in names}
    return fields | {"text": [*chance.sample(PATHS, 1), "@key"], "keep": chance.sample(PATHS, 2)}


def plainly_read(reader, record):
    try:
        whole = Decoded([reader.value_of(record)], [reader.key_of(record)], [None])
    except RejectedRecord as cause:
        return cause
    return reader.mapping.read(whole, lambda _: "made")[0]


def assert_read_as_plainly(reader, records):
    def described(outcome):  # `repr` tells 1 from 1.0 and True.
        return getattr(outcome, "reason", None), repr(outcome)

    expected = [described(plainly_read(reader, each)) for each in records]
    assert list(map(described, reader.read(records, lambda _: "made"))) == expected


def test_the_kernel_reads_all_that_is_sound_and_nothing_differently_from_fastavro():
    chance, names, compared = random.Random(0), count(), 0
    for _ in range(200):
        schema, make = random_type(chance, names, 3)
        try:
            decode, shortcut = avro_decoders([json.dumps(schema)], "it", Any)
        except RejectedRecord:  # An array of nulls.
            continue
        sound = [written(schema, make()) for _ in range(4)]
        values = [*(damaged(chance, each) for each in sound * 4), *sound]
        prepared = shortcut.prepare([b"id" + each for each in values], 2)
        for data, rewritten in zip(values, prepared, strict=True):
            try:
                found = shortcut.decode(rewritten)
            except (msgspec.DecodeError, UnicodeError):
                assert data not in sound, schema
            else:
                assert repr(found) == repr(decode(data)), (schema, data)
                compared += 1
    assert compared > 1000


CHAIN = avro_record("Chain", next=["null", "Chain"])
WORDY = {"type": "array", "items": avro_record("Wordy", **{"x" * 500: "boolean"})}


@pytest.mark.parametrize(
    ("schema", "data", "is_read"),
    [
        ({"type": "array", "items": "int"}, b"\x03\x04\x02\x04\x02\x06\0", True),
        (avro_record("Twice", a=CHAIN, b="Chain"), b"\0\0", True),
        (CHAIN, b"\x02\0", False),
        (WORDY, b"\x40" + bytes(33), False),
        ({"type": "bytes", "logicalType": "decimal"}, b"\x02\x01", False),
    ],
    ids=["blocks with sizes", "a type used twice", "recursion", "no room", "no precision"],
)
def test_what_the_kernel_leaves_to_fastavro(schema, data, is_read):
    decode, shortcut = avro_decoders([json.dumps(schema)], "it", Any)
    (rewritten,) = shortcut.prepare([data], 0)
    assert shortcut.decode(rewritten) == decode(data) if is_read else not rewritten


def test_a_batch_of_avro_gives_the_posts_and_errors_of_its_whole_records():
    chance, names = random.Random(1), count()
    for _ in range(120):
        settings = ScorerSettings(fields=random_fields(chance), registry={"url": "http://unused"})
        reader, records = RecordReader(settings), []
        for id in (b"\0\0\0\0\1", b"\0\0\0\0\2")[: chance.choice([1, 2])]:
            schema, make = random_type(chance, names, 3, ["record", "record", "union"])

            async def fetch(number, schema=schema):
                return Schema("AVRO", [json.dumps(schema)])

            reader.schemas.registry.schema = fetch
            asyncio.run(reader.schemas.load([id]))
            sound = [written(schema, make()) for _ in range(5)]
            values = sound + [damaged(chance, each) for each in sound[: chance.choice([0, 3])]]
            records += [LooseRecord(b"a key", id + each) for each in values]
        chance.shuffle(records)
        assert_read_as_plainly(reader, records)


def test_a_batch_of_json_gives_the_posts_and_errors_of_its_whole_records():
    chance = random.Random(2)

    def document(depth):
        if not depth or chance.random() < 0.2:
            return chance.choice([None, "", "hi", "en", 0, 7, 2**70, 1767605400, 0.5, True, ["x"]])
        keys = chance.sample(["a", "b", "a.b", "b.a", "c"], chance.randrange(5))
        return {key: document(depth - 1) for key in keys}

    for _ in range(400):
        reader = RecordReader(ScorerSettings(fields=random_fields(chance)))
        depth = chance.randint(1, 4)
        values = [json.dumps(document(depth)).encode() for _ in range(chance.randint(1, 4))]
        assert_read_as_plainly(reader, [LooseRecord(b"a key", each) for each in values])


def test_records_are_grouped_by_the_schema_that_each_names():
    chance, guid = random.Random(3), b"\1" + bytes(16)
    values = [None, b"", b"{}", b"\0\0\0\0\1", b"\0\0\0\0\1z", b"\0\0\0\0\2", bytes(6), b"\1", guid]
    for _ in range(500):
        records = [
            LooseRecord(None, value, [(VALUE_HEADER, guid)] * (chance.random() < 0.1))
            for value in chance.choices(values, k=chance.randrange(4))
        ]
        found = {at: named for named, rows in by_schema(records).items() for at in rows}
        assert found == {
            at: schema_of(each.value, each.headers, VALUE_HEADER) for at, each in enumerate(records)
        }


def test_a_name_with_a_dot_is_found_whatever_stands_for_a_missing_value():
    records = Decoded([{"a.b": 1}, {}], [None] * 2, [None] * 2)
    for absent in (None, msgspec.UNSET, object()):
        assert records.column(FieldPath.parse("a.b"), absent) == [1, absent]
