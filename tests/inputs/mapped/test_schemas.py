"""Records that Confluent's serialisers made, read through a loopback registry."""

import base64
import random
import sys
import uuid
from datetime import UTC, date, datetime
from decimal import Decimal

import pytest

from ensemble.errors import InputError, MissingExtraError
from stream.errors import ServiceError
from stream.inputs.mapped import RecordReader, schemas
from stream.inputs.payloads import RejectedRecord
from stream.kafka.records import LooseRecord
from stream.messages import Delete, Post
from stream.settings import load_settings
from stream.settings.scorer import ScorerSettings
from tests.support.identity_provider import IdentityProvider
from tests.support.receivers import loopback_tls
from tests.support.registry import DROP, STALL, FakeRegistry, avro_record

REVIEW = avro_record("Review", id="long", text="string")
HELLO = {"id": 1, "text": "hello"}
NOON = datetime(2026, 1, 5, 12, 0, 0, 123000, UTC)


@pytest.fixture
def registry(monkeypatch):
    monkeypatch.setattr(schemas, "_SECOND_LOOK_SECONDS", 0)
    with FakeRegistry() as running:
        yield running


def reader_of(registry, fields=None, **options):
    settings = ScorerSettings(fields=fields or {}, registry={"url": registry.url} | options)
    return RecordReader(settings)


def read(reader, *records):
    reader.load(records)
    return [
        (each.reason, str(each)) if isinstance(each, RejectedRecord) else each
        for each in reader.read(records, str)
    ]


def framed(id, data):
    return LooseRecord(None, b"\0" + id.to_bytes(4) + data)


@pytest.mark.parametrize("in_header", [False, True], ids=["id", "guid"])
def test_avro_json_schema_and_plain_records_share_a_topic(registry, in_header):
    json_schema = {"title": "Review", "type": "object"}
    records = [
        registry.record(REVIEW, HELLO, in_header=in_header),
        registry.record(json_schema, HELLO, kind="JSON", in_header=in_header),
        LooseRecord(None, b"a plain line"),
    ]
    assert bool(records[0].headers) == in_header
    reader = reader_of(registry)
    assert read(reader, *records) == [Post("1", "hello")] * 2 + [[Post("2", "a plain line")]]
    registry.trouble = DROP
    assert read(reader, *records[:2]) == [Post("1", "hello")] * 2


def test_json_with_a_schema_is_refused_as_plain_json_is_once_there_is_a_mapping(registry):
    header = registry.record({"title": "Review", "type": "object"}, HELLO, kind="JSON").value[:5]
    values = [
        b'{"id": 1, "text": "hi", "unread": %s}' % (b"[" * 250 + b"]" * 250),
        b'{"id": 1, "text": "hi", "unread": [}',
        b'{"id": {}, "text": "hi"}',
        b'{"id": 1}',
    ]

    def reasons(fields, start):
        outcomes = read(
            reader_of(registry, fields), *(LooseRecord(None, start + x) for x in values)
        )
        return [each[0] if isinstance(each, tuple) else None for each in outcomes]

    for start in (b"", header):
        mapped = reasons({"id": "id", "text": "text"}, start)
        assert mapped == [None, "undecodable", "invalid", "textless"]
    assert reasons({}, b"") == ["too_deep", "undecodable", "invalid", "textless"]
    assert reasons({}, header) == [None, "undecodable", None, "textless"]


def test_logical_types_unions_and_an_avro_key(registry):
    def logical(kind, name, **others):
        return {"type": kind, "logicalType": name, **others}

    schema = avro_record(
        "Review",
        body=["null", "string"],
        at=["null", logical("long", "timestamp-micros")],
        seen=logical("long", "timestamp-millis"),
        day=logical("int", "date"),
        price=logical("bytes", "decimal", precision=30, scale=2),
        order=logical("string", "uuid"),
        never=logical("long", "timestamp-millis"),
        blob="bytes",
        tier={"type": "enum", "name": "Tier", "symbols": ["gold"]},
        counts={"type": "map", "values": "long"},
        who=[avro_record("Guest", alias="string"), avro_record("Member", name="string")],
    )
    kept = {
        "seen": (NOON, "2026-01-05T12:00:00.123000Z"),
        "day": (date(2026, 1, 5), "2026-01-05"),
        "price": (Decimal("12345678901234567890.10"), "12345678901234567890.10"),
        "order": (uuid.UUID(int=5), "00000000-0000-0000-0000-000000000005"),
        "never": (2**63 - 1, 2**63 - 1),
        "blob": (b"\xff", "/w=="),
        "tier": ("gold", "gold"),
        "counts": ({"a": 2**63 - 1}, {"a": 2**63 - 1}),
    }
    value = {"body": "hi", "at": NOON, "who": {"name": "Ann"}}
    data, _ = registry.serialiser(schema)(value | {name: pair[0] for name, pair in kept.items()})
    key, _ = registry.serialiser(avro_record("Key", n="long"), part="key")({"n": 2**62 + 1})
    word, headers = registry.serialiser({"type": "string"}, part="key", in_header=True)("a word")
    fields = {"text": "body", "created_at": "at", "author": ["who.alias", "who.name"]}
    reader = reader_of(registry, fields | {"id": ["@key.n", "@key"], "keep": list(kept)})

    records = LooseRecord(key, data), LooseRecord(key, None), LooseRecord(word, None, headers)
    extra = {name: pair[1] for name, pair in kept.items()}
    assert read(reader, *records) == [
        Post(str(2**62 + 1), "hi", "2026-01-05T12:00:00.123000Z", author="Ann", extra=extra),
        Delete(str(2**62 + 1)),
        Delete("a word"),
    ]


def test_references_and_a_union_of_events(registry):
    def reference(name, schema, *references):
        registry.register(f"shop/{name}", schema, references=references)
        return {"name": name, "subject": f"shop/{name}", "version": 1}

    user = reference("User", avro_record("User", name="string"))
    review = reference("Review", avro_record("Review", body="string", by="User"), user)
    chat = reference("Chat", avro_record("Chat", said="string", by="User"), user)
    encode = registry.serialiser(["Review", "Chat"], references=[review, chat])
    values = [{"body": "one", "by": {"name": "a"}}, {"said": "two", "by": {"name": "b"}}]
    records = [LooseRecord(None, *encode(value)) for value in values]
    fields = {"text": ["body", "said"], "author": "by.name"}

    registry.deleted.add("shop/User")
    posts = read(reader_of(registry, fields), *records)
    assert posts == [Post("0", "one", author="a"), Post("1", "two", author="b")]
    del registry.subjects["shop/User"]
    assert read(reader_of(registry, fields), records[0])[0][0] == "unknown_schema"


def test_each_version_of_a_schema_is_read_as_it_was_written(registry):
    newer = avro_record("Review", stars="int", comment="string", id="string")
    records = [
        registry.record(REVIEW, HELLO),
        registry.record(newer, {"stars": 5, "comment": "later", "id": "r-2"}),
    ]
    wrong_default = avro_record("Review", text="string")
    wrong_default["fields"][0]["default"] = None
    records.append(framed(registry.register("old", wrong_default), b"\x04hi"))
    reader = reader_of(registry, {"text": ["comment", "text"], "keep": ["stars"]})
    posts = [Post("1", "hello"), Post("r-2", "later", extra={"stars": 5}), Post("2", "hi")]
    assert read(reader, *records) == posts


def test_what_cannot_be_decoded_is_rejected_alone(registry):
    good = registry.record(REVIEW, HELLO)
    protobuf = registry.register("p", 'syntax = "proto3"; message R {}', "PROTOBUF")
    nulls = registry.register("n", avro_record("N", all={"type": "array", "items": "null"}))
    chain = registry.register("c", avro_record("Chain", next=["null", "Chain"]))
    broken = registry.register("b", avro_record("B", x="Undefined"))
    cases = {
        "Protobuf, and only Avro and JSON Schema": framed(protobuf, b"\0"),
        "not Avro of schema 1 (EOFError)": good._replace(value=good.value[:-1]),
        "bytes are left over": good._replace(value=good.value + b"!"),
        "array of empty items": framed(nulls, b"\xfe" * 8 + b"\x01\0"),
        "RecursionError": framed(chain, b"\x02" * 100_000 + b"\0"),
        "is not usable Avro": framed(broken, b""),
        "the registry lacks schema 99": framed(99, b"x"),
    }
    reader = reader_of(registry)
    *rejections, post = read(reader, *cases.values(), good)
    assert post == Post("1", "hello")
    assert [reason for reason, _ in rejections] == ["undecodable"] * 6 + ["unknown_schema"]
    for words, (_, detail) in zip(cases, rejections, strict=True):
        assert words in detail
    chance = random.Random(0)
    junk = [framed(1, chance.randbytes(chance.randrange(12))) for _ in range(2000)]
    assert read(reader, *junk, good)[-1] == post


def test_an_id_is_unknown_only_after_a_second_look_and_not_for_good(registry, monkeypatch):
    record, reader = framed(1, b"\x02\x04hi"), reader_of(registry)
    assert read(reader, record) == read(reader, record) != [Post("1", "hi")]
    assert len(registry.requests) == 2
    registry.register("late", REVIEW)
    monkeypatch.setattr(schemas, "_UNKNOWN_SECONDS", 0)
    assert read(reader, record) == [Post("1", "hi")]


@pytest.mark.parametrize(
    ("trouble", "words"),
    [
        (DROP, "cannot be reached"),
        (STALL, "did not answer in 0.1 s"),
        ((500, {"error_code": 50001}), "failing or busy"),
        ((429, ""), "failing or busy"),
        ((403, {"error_code": 40301}), "refused our login"),
        ((404, {"error_code": 404}), "as a registry does"),
        ((404, "<h1>Not found</h1>"), "as a registry does"),
        ((200, "<h1>Sign in</h1>"), "as a registry does"),
        ((302, ""), "as a registry does"),
    ],
    ids=["drop", "stall", "500", "429", "403", "route", "proxy", "portal", "redirect"],
)
def test_trouble_with_the_registry_is_never_blamed_on_the_record(registry, trouble, words):
    record = framed(registry.register("r", REVIEW), b"\x02\x04hi")
    registry.trouble = trouble
    options = {"timeout": 0.1} if trouble is STALL else {}
    with pytest.raises(ServiceError, match=words):
        reader_of(registry, **options).load([record])
    with FakeRegistry() as second:
        second.schemas = registry.schemas
        if trouble is not STALL:
            both = reader_of(registry, url=f"{registry.url}, {second.url}/")
            assert read(both, record) == [Post("1", "hi")]


def test_logins_and_a_private_authority(tmp_path):
    token = tmp_path / "token"
    with FakeRegistry(loopback_tls(tmp_path)) as registry:
        record = framed(registry.register("r", REVIEW), b"\x02\x04hi")
        with pytest.raises(ServiceError, match=r"scorer\.registry\.tls\.ca_file"):
            reader_of(registry).load([record])

        def reader(**login):
            return reader_of(registry, tls={"ca_file": tmp_path / "cert.pem"}, **login)

        registry.authorization = "Basic " + base64.b64encode("key:sé:cret".encode()).decode()
        assert read(reader(username="key", password="sé:cret"), record) == [Post("1", "hi")]
        registry.authorization = "Bearer new"
        assert read(reader(token="new", headers={"target-sr-cluster": "c"}), record)[0].text == "hi"
        assert registry.requests[-1][2]["target-sr-cluster"] == "c"

        rotating = reader(token_file=token)
        with pytest.raises(ServiceError, match="token_file"):
            rotating.load([record])
        token.write_text("expired\n")
        with pytest.raises(ServiceError, match="HTTP 401") as refusal:
            rotating.load([record])
        assert "expired" not in str(refusal.value)
        token.write_text("new\n")
        assert read(rotating, record) == [Post("1", "hi")]

        with IdentityProvider() as provider:
            client = provider.register(trouble=(200, {"access_token": "new", "expires_in": 86400}))
            assert read(reader(oauth=client.settings()), record) == [Post("1", "hi")]
            with pytest.raises(ServiceError, match=r"scorer\.registry\.oauth\.client_id"):
                reader(oauth=client.settings(client_secret="wrong")).load([record])
            with pytest.raises(ValueError, match="in the clear"):
                reader(oauth=client.settings(), url="http://registry.example.com")


@pytest.mark.parametrize(
    "options",
    [{"url": "registry:8081"}, {"url": "http://a:hunter2@host"}, {"password": "hunter2"}],
    ids=["scheme", "login in the address", "no user"],
)
def test_bad_settings_are_refused_without_their_secrets(options):
    with pytest.raises(InputError, match=r"scorer\.registry") as refusal:
        load_settings(scorer={"registry": options})
    assert "hunter2" not in str(refusal.value)


def test_without_fastavro_the_install_command_is_named(registry, monkeypatch):
    record = registry.record(REVIEW, HELLO)
    monkeypatch.setitem(sys.modules, "fastavro", None)
    with pytest.raises(MissingExtraError, match=r"\[avro\]"):
        reader_of(registry).load([record])
