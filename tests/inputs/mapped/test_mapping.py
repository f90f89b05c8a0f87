"""JSON records by `[scorer.fields]`. No broker is needed."""

import json
from datetime import UTC, datetime

import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ensemble.errors import InputError
from stream.inputs.limits import MAX_EXTRA_BYTES
from stream.inputs.mapped import RecordReader, parse_sent
from stream.inputs.mapped.values import RULES
from stream.inputs.payloads import RejectedRecord, Skip
from stream.inputs.sending import OWN_FORM, raw_record
from stream.kafka.records import LooseRecord
from stream.messages import Delete, Post
from stream.settings import load_settings
from stream.settings.records import FieldPath, FieldSettings
from stream.settings.scorer import ScorerSettings


def record(value, key=None, **headers):
    encoded = value if value is None or isinstance(value, bytes) else json.dumps(value).encode()
    return LooseRecord(key, encoded, list(headers.items()))


def read(*records, **fields):
    reader = RecordReader(ScorerSettings(fields=fields))
    whole = [each if isinstance(each, LooseRecord) else record(each) for each in records]
    return [
        (each.reason, str(each)) if isinstance(each, RejectedRecord) else each
        for each in reader.read(whole, lambda at: f"derived-{at}")
    ]


@pytest.mark.parametrize(
    ("path", "found"),
    [
        ("a.b", "nested"),
        ('"a.b"', "flat"),
        ('["a.b"]', "flat"),
        ("items.0.text", "first"),
        ("items[-1].text", "last"),
        ("log.user.name", "dotted"),
        ("@timestamp", "logstash"),
        ('"@key"', "a field"),
        ("@key.k", "json key"),
        ("@headers.trace.id", "header"),
        ("by_year.2026", "a name"),
        ("é.ü", "escaped"),
        (["items.7.text", "nothing", "a.b.c", "a.b"], "nested"),
    ],
    ids=str,
)
def test_paths(path, found):
    value = {
        "a": {"b": "nested"},
        "a.b": "flat",
        "items": [{"text": "first"}, {"text": "last"}],
        "log": {"user.name": "dotted"},
        "@timestamp": "logstash",
        "@key": "a field",
        "by_year": {"2026": "a name"},
        "é": {"ü": "escaped"},
        "nothing": None,
    }
    whole = record(value, b'{"k": "json key"}', **{"trace.id": b"header"})
    assert read(whole, text=path) == [Post("derived-0", found)]
    for each in FieldSettings(text=path).text:
        assert FieldPath.parse(str(FieldPath.parse(each))) == FieldPath.parse(each)


@pytest.mark.parametrize("path", ["a..b", "a.", ".a", "a[x]", 'a."b', "a[0]b", "a." * 20 + "a"])
def test_a_bad_path_is_refused_with_the_settings(path):
    with pytest.raises(InputError, match=r"scorer\.fields\.text.* is not a path"):
        load_settings(scorer={"fields": {"text": path}})


def test_ids_keep_every_digit_and_times_may_be_in_any_unit():
    ids = [2**53 + 1, 10**30 + 1, "007", 12.0, 5]
    times = [
        "2026-01-05T10:30:00+01:00",
        1767605400,
        1767605400_000,
        1767605400_000_000,
        "1767605400",
    ]
    values = [{"n": id, "t": time, "b": "hi"} for id, time in zip(ids, times, strict=True)]
    expected = [
        Post(id, "hi", "2026-01-05T09:30:00Z")
        for id in ("9007199254740993", "1" + "0" * 29 + "1", "007", "12", "5")
    ]
    fields = {"text": "b", "id": "n", "created_at": "t"}
    assert read(*values, **fields) == expected
    assert [read(each, **fields)[0] for each in values] == expected


def test_kept_values_keep_their_types_and_a_missing_one_is_left_out():
    kept = {"n": 2**70, "x": 0.1, "no": False, "null": None, "list": [1, {"a": "é"}], "s": "007"}
    whole = record({"text": "hi", "c": kept}, b"\0\0\0\0\0\0\0\x2a", trace=b"t-1", unset=None)
    paths = [f"c.{name}" for name in kept]
    post, bare = read(whole, {"text": "hi"}, keep=[*paths, "c.absent", "@key", "@headers"])
    expected = dict(zip(paths, kept.values(), strict=True))
    expected |= {"@key": "AAAAAAAAACo=", "@headers": {"trace": "t-1", "unset": None}}
    assert json.dumps(post.extra) == json.dumps(expected)
    assert bare.extra == {"@key": None, "@headers": {}}
    assert read({"text": "hi"}, keep=["absent"]) == [Post("derived-0", "hi", extra=None)]


def test_what_does_not_fit_names_its_path_and_the_rest_flows_on():
    good = {"r": {"id": 1, "body": "fine"}}
    deep = json.loads("[" * 199 + "]" * 199)
    changes = [
        {"r": {"id": 1}},
        {"r": {"id": 1, "body": 5}},
        {"r": {"body": "x"}},
        {"r": {"id": 1e20, "body": "x"}},
        {"at": "yesterday"},
        {"who": {"name": "Ann"}},
        {"k": "x" * MAX_EXTRA_BYTES},
        {"k": [deep]},
        {"r": {"id": 1, "body": " "}},
        # These are not named in the settings, so they refuse nothing.
        {"url": {"web": "x"}, "likes": -1, "source": "app", "lang": ["de", "en"], "at": 0},
    ]
    fields = {"text": "r.body", "id": "r.id", "created_at": "at", "author": "who", "keep": ["k"]}
    assert read(*(good | each for each in changes), b"{", b"a line", **fields) == [
        ("textless", "text at r.body: missing or null"),
        ("textless", "text at r.body: a number, not text"),
        ("invalid", "id at r.id: missing, null or empty"),
        ("invalid", "id at r.id: a floating-point number, too large to have kept its digits"),
        ("invalid", "created_at at at: text that is neither a date nor an epoch time"),
        ("invalid", "author at who: an object, not text"),
        ("oversize", "keep: 16,392 bytes, over the limit of 16,384; the largest is at k"),
        ("too_deep", "keep: JSON nested deeper than the limit of 200 levels"),
        Skip("empty_text"),
        Post("1", "fine", lang="de,en", source="app"),
        (
            "undecodable",
            "not valid JSON (Expecting property name enclosed in double quotes at character 2)",
        ),
        ("textless", "text at r.body: missing or null"),
    ]


def test_a_tombstone_deletes_only_where_the_key_is_the_id():
    tombstone = record(None, b'{"review": 7}')
    assert read(tombstone, text="body", id="@key.review") == [Delete("7")]
    assert read(tombstone, text="body", id="review") == [Skip("tombstone")]
    flagged = [{"n": 7, "__deleted": "true"}, {"n": 8, "body": "hi", "__deleted": "false"}]
    assert read(*flagged, text="body", id="n", deleted="__deleted") == [
        Delete("7"),
        Post("8", "hi"),
    ]


def test_our_own_records_pass_beside_the_companys():
    ours = Post("1", "ours", author="ann", mode="replay", extra={"order": 5})
    marked = [LooseRecord(*raw_record(item), [OWN_FORM]) for item in (ours, Delete("2"))]
    # The mapping would fit the first, and take its author for its id.
    outcomes = read(marked[0], {"text": "theirs", "author": "a"}, marked[1], id="author")
    assert outcomes == [[ours], Post("a", "theirs", author="a"), [Delete("2")]]
    unmarked = [raw_record(item)[1] for item in (ours, Delete("2"))]
    assert read(*unmarked, text="body", id="n") == [[ours], [Delete("2")]]
    ((reason, _),) = read({"id": "1", "text": "x", "created_at": "?"}, created_at="created_at")
    assert reason == "invalid"


def test_what_is_sent_over_http_may_have_either_form():
    fields = FieldSettings(text="body", id="n", keep=["k", "@key", "@headers"])

    def sent(value):
        return parse_sent(json.dumps(value).encode(), fields, lambda: "made")

    assert sent({"n": 1, "body": "hi", "k": 2}) == [Post("1", "hi", extra={"k": 2})]
    assert sent({"text": "hi"}) == sent("hi") == [Post("made", "hi")]
    with pytest.raises(RejectedRecord, match="id at n"):
        sent({"body": "hi", "text": "other"})


_ODD = st.sampled_from([None, "", " ", "und", True, 0, -1, 2.5, b"x", "x" * 3000, float("nan")])
_ALIKE = [
    st.text(max_size=3),
    st.integers(),
    *(st.integers(10**8 * unit - 1, 10**10 * unit) for unit in (1, 10**3, 10**6)),
    st.floats(10**8, 10**10),
    st.datetimes(timezones=st.sampled_from([UTC, None])),
    st.datetimes(timezones=st.just(UTC)).map(datetime.isoformat),
    st.datetimes().map(lambda time: f"{time.isoformat()}Z"),
]


@settings(derandomize=True, max_examples=150)
@given(
    st.one_of([st.lists(each, min_size=1, max_size=3) for each in _ALIKE]),
    st.lists(_ODD, max_size=1),
)
def test_the_shortcut_for_a_column_gives_what_each_value_would(values, odd):
    column = values + odd
    for rule in RULES.values():
        if (usual := rule.usual(list(column))) is not None:
            assert usual == list(map(rule.one, column))


_JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=3),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from("ab"), inner),
    max_leaves=5,
)


@settings(derandomize=True, max_examples=100)
@given(st.lists(_JSON | st.binary(max_size=8), max_size=4), st.sampled_from(["a", "b.a", "b.0"]))
def test_any_record_has_an_outcome_that_its_neighbours_do_not_change(values, path):
    fields = {"text": ["a", "b"], "id": path, "created_at": "b.b", "lang": path, "keep": ["b"]}
    together = read(*values, **fields)
    assert together == [read(value, **fields)[0] for value in values]
    for post in (each for each in together if isinstance(each, Post)):
        assert msgspec.json.decode(msgspec.json.encode(post), type=Post) == post
