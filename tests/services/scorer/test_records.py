"""A company's own topic, through the real scorer and the tools around it."""

import json
import tomllib

import pytest
from typer.testing import CliRunner

from stream.cli.main import build_app
from stream.inputs.files import ReadOptions
from stream.inputs.mapped import RecordReader
from stream.kafka.clients import BlockingWriter
from stream.kafka.records import LooseRecord
from stream.messages import Labeled
from stream.settings import load_settings
from stream.tools.replay.topic import Bounds
from stream.tools.replay.topic import read_topic as replayed
from tests.support.kafka import (
    committed,
    create_topic,
    flags,
    free_port,
    http_get,
    read_json,
    read_topic,
    scrape,
)
from tests.support.registry import FakeRegistry, avro_record

REVIEW = avro_record(
    "Review",
    review_id="long",
    body=["null", "string"],
    title="string",
    created={"type": "long", "logicalType": "timestamp-millis"},
    customer=avro_record("Customer", username="string", tier="int"),
)
FIELDS = """
[scorer.fields]
text = "body"
id = "@key"
created_at = "created"
author = "customer.username"
keep = ["review_id", "customer.tier", "@headers.reason"]
"""
WAITING = "polarity_schema_registry_waiting"


def review(number, body="I love it"):
    customer = {"username": f"ann{number}", "tier": 2}
    own = {"review_id": 2**60 + number, "body": body, "title": "Awful service"}
    return own | {"created": 1767605400_000, "customer": customer}


class Company:
    """Its topic and registry, and the settings that read them."""

    def __init__(self, kafka, registry, folder):
        self.kafka, self.registry, self.config = kafka, registry, folder / "polarity.toml"
        self.topic = f"{kafka.prefix}-reviews"
        create_topic(kafka, self.topic)

    def configure(self, fields=FIELDS, as_raw=False, registry=True):
        topic = f'read_only = ["raw"]\ntopics.raw = "{self.topic}"\n' * as_raw
        others = f'other_topics = ["{self.topic}"]\n' * (not as_raw)
        url = f'registry.url = "{self.registry.url}"\n' * registry
        self.config.write_text(
            f'[kafka]\npartitions = 1\n{topic}[scorer]\neffort = "fast"\n{others}{url}{fields}'
        )

    def write(self, **records):
        with BlockingWriter(self.kafka) as writer:
            for key, record in records.items():
                # A header that has the name of one of a dead letter's.
                headers = [*record.headers, ("reason", b"theirs")]
                writer.send(self.topic, key.encode(), record.value, headers=headers)

    def run(self, *words, expect=0):
        arguments = [*map(str, words), *flags(self.kafka), "--config", str(self.config)]
        result = CliRunner().invoke(build_app([words[0]]), arguments, catch_exceptions=False)
        assert result.exit_code == expect, result.output
        return result

    def examine(self):
        """What `doctor` says of the records."""
        arguments = ["doctor", "--for", "scorer", "--json", *flags(self.kafka)]
        result = CliRunner().invoke(build_app(["doctor"]), [*arguments, "--config", self.config])
        return [
            each for each in json.loads(result.stdout)["findings"] if each["check"] == "records"
        ]


@pytest.fixture
def company(kafka_settings, tmp_path):
    with FakeRegistry() as registry:
        yield Company(kafka_settings.model_copy(update={"partitions": 1}), registry, tmp_path)


def test_scoring_pauses_for_the_registry_and_dead_letters_come_back(company, spawn, tmp_path):
    kafka, registry, names = company.kafka, company.registry, company.kafka.topic_names()
    company.configure()
    untitled = registry.record(REVIEW, review(2, body=None), in_header=True)
    company.write(
        a=registry.record(REVIEW, review(1)),
        b=untitled,
        c=registry.record({"title": "R", "type": "object"}, review(3), kind="JSON"),
        d=LooseRecord(None, json.dumps(review(4)).encode()),
        e=LooseRecord(None, b"\0\0\0\0\x63?"),
        gone=LooseRecord(None, None),
    )
    registry.trouble = (503, "")
    port = free_port()
    arguments = [*flags(kafka), "--config", company.config, "--metrics-port", port]
    scorer = spawn("scorer", *arguments)

    scorer.wait_for_log("Scoring is paused")
    registry.trouble = (401, {"error_code": 401})
    scorer.wait_until(lambda: "refused our login" in http_get(port, "/readyz")[1])
    assert (http_get(port, "/readyz")[0], http_get(port, "/healthz")[0]) == (503, 200)
    paused = scrape(port)
    assert paused.total(WAITING) == paused.total("polarity_consumer_ready") == 1
    assert committed(kafka) == 0
    assert read_topic(kafka, names["dead"]) == []

    registry.trouble = None
    scored = {each["id"]: each for each in read_json(kafka, names["scored"], at_least=3)}
    assert scored.keys() == {"a", "c", "d"}
    for id, number in zip("acd", (1, 3, 4), strict=True):
        extra = {"review_id": 2**60 + number, "customer.tier": 2, "@headers.reason": "theirs"}
        details = {"author": f"ann{number}", "created_at": "2026-01-05T09:30:00Z", "extra": extra}
        assert scored[id] | details | {"label": "positive"} == scored[id]
    assert [each.key for each in read_topic(kafka, names["deleted"], at_least=1)] == [b"gone"]
    letter, unknown = read_topic(kafka, names["dead"], at_least=2)
    own_headers = [*untitled.headers, ("reason", b"theirs")]
    assert (letter.key, letter.value, letter.headers[:2]) == (b"b", untitled.value, own_headers)
    assert dict(letter.headers)["detail"] == b"text at body: missing or null"
    assert dict(unknown.headers)["reason"] == b"unknown_schema"
    scorer.wait_until_ready(port)
    assert scrape(port).total(WAITING) == 0
    assert scrape(port).total("polarity_consumer_rebalances_total") == paused.total(
        "polarity_consumer_rebalances_total"
    )

    # Our own writers still have `raw`, and a replay keeps the scorer's ids and fields.
    company.run("replay", "--from-topic", company.topic, "--to-offset", 1)
    again = read_json(kafka, names["scored"], at_least=4)[-1]
    assert (again["id"], again["mode"], again["extra"]) == ("a", "replay", scored["a"]["extra"])

    listed = json.loads(company.run("dead", "list", "--json").stdout.splitlines()[0])
    assert (listed["reason"], listed["decoded"]["title"]) == ("textless", "Awful service")
    assert listed["headers"][-1] == {"name": "reason", "value": "theirs"}
    assert "Left 2: still without a post" in company.run("dead", "resend").stdout

    # A stop does not wait for the registry, and what was held back is not committed.
    held = registry.record(avro_record("Newer", body="string"), {"body": "new"})
    registry.trouble = (503, "")
    company.write(f=held)
    scorer.wait_until(lambda: scrape(port).total(WAITING))
    assert scorer.stop() == 0
    assert committed(kafka) == 6 + 1
    registry.trouble = None

    company.configure(FIELDS.replace('"body"', '["body", "title"]'))
    assert f"Sent 1 to {names['raw']}" in company.run("dead", "resend").stdout
    resent = read_topic(kafka, names["raw"])[-1]
    assert (resent.key, resent.value, resent.headers) == (b"b", untitled.value, own_headers)

    company.configure(FIELDS.replace('"body"', '["body", "title"]'), as_raw=True)
    company.run("dead", "resend", "--again", "--rescore")
    last = read_json(kafka, names["scored"])[-1]
    assert (last["id"], last["text"], last["label"]) == ("b", "Awful service", "negative")
    assert last["extra"]["review_id"] == 2**60 + 2
    assert len(read_topic(kafka, company.topic)) == 7


def test_doctor_leads_from_no_settings_to_a_mapping_that_fits(company):
    encode = company.registry.serialiser(REVIEW)
    texts = ["I love the new app, thanks", "My parcel never came at all", None]
    company.write(
        **{f"r{n}": LooseRecord(None, *encode(review(n, text))) for n, text in enumerate(texts)},
        gone=LooseRecord(None, None),
    )
    company.configure("", as_raw=True, registry=False)
    assert "Set scorer.registry.url" in company.examine()[-1]["remedy"]

    company.configure("", as_raw=True)
    (proposal,) = [
        "\n".join(each["details"]) for each in company.examine() if "guessed" in each["message"]
    ]
    assert tomllib.loads(proposal)["scorer"]["fields"] == {
        "text": "body",
        "id": "review_id",
        "created_at": "created",
        "author": "customer.username",
    }
    assert "customer.tier: a number" in proposal

    company.configure(f'{proposal}\nkeep = ["customer.teir"]', as_raw=True)
    summary, misspelt, tombstones = company.examine()
    assert "give 2 post(s), 0 delete(s), 1 skip(s) and 1 dead letter(s)" in summary["message"]
    assert f'"id":"{2**60 + 1}","text":"My parcel never came at all"' in summary["details"][0]
    assert summary["details"][-1] == "1 like [0]@2: text at body: missing or null"
    assert misspelt["remedy"] == "Did you mean customer.tier?"
    assert '"@key"' in tombstones["remedy"]

    company.configure('[scorer.fields]\ntext = "comment"', as_raw=True)
    assert company.examine()[0]["status"] == "failure"

    company.registry.trouble = (401, "")
    (refused,) = company.examine()
    assert (refused["status"], "refused our login" in refused["message"]) == ("failure", True)


def test_doctor_does_not_blame_the_mapping_for_our_own_posts_without_a_header(company):
    company.write(a=LooseRecord(None, b'{"id": "a", "text": "so good"}'))
    company.configure(as_raw=True, registry=False)
    untried, summary = company.examine()
    assert "no record yet" in untried["message"]
    assert (summary["status"], "give 1 post(s)" in summary["message"]) == ("ok", True)


def test_replay_reads_labels_flags_and_saved_records_beside_the_mapping(company, tmp_path):
    schema = avro_record("Rated", n="int", body="string", title="string", verdict="string")
    value = {"n": 1, "body": "so good", "title": "a title", "verdict": "POS"}
    company.write(a=company.registry.record(schema, value))
    company.configure('[scorer.fields]\ntext = "body"\nid = "n"\nkeep = ["title"]', as_raw=True)
    reader = RecordReader(load_settings(company.config).scorer)

    said = []

    def items(**options):
        reading = ReadOptions(keep_unlabeled=True, **options)
        return list(replayed(company.kafka, company.topic, Bounds(), said.append, reading, reader))

    (label,) = items(labels=True, label_column="verdict")
    assert isinstance(label, Labeled)
    assert (label.id, label.text, label.label) == ("1", "so good", "positive")
    assert [line for line in said if " from " in line or "columns" in line] == [
        f"{company.topic}: label from 'verdict'"
    ]
    assert [post.text for post in items(text_column="title")] == ["a title"]

    saved = tmp_path / "saved.jsonl"
    saved.write_text(f'{json.dumps(value | {"n": 2})}\n{{"n": 3}}\n')
    assert "line 2: text at body" in company.run("replay", saved, "--rescore").stderr
    company.run("replay", "--from-topic", company.topic, "--rescore")
    scored = read_json(company.kafka, company.kafka.topic_names()["scored"])
    assert [(each["id"], each["extra"]) for each in scored] == [
        (id, {"title": "a title"}) for id in "21"
    ]
