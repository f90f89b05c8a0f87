"""`polarity scorer` as users run it, on the real broker."""

import json
import re
import signal
from contextlib import closing

from kafka.admin import ConfigResource

import ensemble
from stream.kafka.clients import new_admin
from stream.kafka.topics import Topics
from tests.support.kafka import (
    committed,
    create_topic,
    flags,
    free_port,
    http_get,
    produce,
    read_json,
    read_topic,
    scrape,
)


def posts(stop, start=0):
    return [{"id": str(number), "text": f"I love it {number}"} for number in range(start, stop)]


def test_from_raw_to_the_three_outputs_and_the_metrics(kafka_settings, spawn, tmp_path):
    topics = Topics.named_by(kafka_settings)
    # Somebody else made these, with other partition counts and a small limit.
    tweets = f"{kafka_settings.prefix}-tweets"
    create_topic(kafka_settings, tweets, partitions=3)
    create_topic(kafka_settings, topics.scored, partitions=2, max_message_bytes=20_000)
    config = tmp_path / "polarity.toml"
    config.write_text(
        f'[kafka.topics]\nraw = "{tweets}"\n[log]\nformat = "json"\n[[brands]]\nname = "Acme"\n'
        '[scorer]\nlanguages = ["en"]\nmax_delay = 600\nsession_timeout = 60\n'
    )
    for number, codec in enumerate(["gzip", "snappy", "lz4", "zstd"]):
        batch = posts(300 * number + 300, 300 * number)
        produce(kafka_settings, tweets, batch, compression_type=codec)
    others = [
        {"id": "brand", "text": "Acme is awful", "mode": "replay"},
        {"id": "long", "text": "good " * 5000},
        b"\xff",
        {"id": "huge", "text": "x" * 5_000_000},
        {"id": "1", "deleted": True},
        {"id": "es", "text": "me encanta", "lang": "es"},
    ]
    produce(kafka_settings, tweets, others, partition=2, compression_type="zstd")

    port = free_port()
    scorer = spawn("scorer", *flags(kafka_settings), "--metrics-port", port, "--config", config)
    scorer.wait_until(lambda: scrape(port).total("polarity_raw_records_total") == 1206)

    starter = ensemble.load(effort="full")
    scored = {message["id"]: message for message in read_json(kafka_settings, topics.scored)}
    assert scored.keys() == {*map(str, range(1200)), "brand"}
    assert (scored["0"]["label"], scored["0"]["model"]) == ("positive", starter.version)
    assert [(b["name"], b["label"]) for b in scored["brand"]["brands"]] == [("Acme", "negative")]
    assert [record.key for record in read_topic(kafka_settings, topics.deleted)] == [b"1"]
    dead = {record.key: dict(record.headers) for record in read_topic(kafka_settings, topics.dead)}
    assert {key: headers["reason"] for key, headers in dead.items()} == {
        b"long": b"oversize",
        None: b"undecodable",
        b"huge": b"oversize",
    }
    assert [key for key, headers in dead.items() if "truncated_from" in headers] == [b"huge"]

    def lags():
        return [sample.value for sample in scrape(port).series("polarity_consumer_lag_records")]

    scorer.wait_until(lambda: lags() == [0, 0, 0])
    metrics = scrape(port)
    assert metrics.total("polarity_posts_scored_total", mode="live") == 1200
    assert metrics.total("polarity_brand_mentions_total", mode="replay", label="negative") == 1
    assert metrics.total("polarity_dead_letters_total", reason="oversize") == 2
    assert metrics.total("polarity_posts_skipped_total", reason="language") == 1
    assert metrics.total("polarity_posts_deleted_total") == 1
    assert metrics.total("polarity_posts_by_effort_total", effort="full") == 1201
    assert metrics.total("polarity_model_info", version=starter.version) == 1
    weights = metrics.series("polarity_model_member_weight")
    assert {sample.labels["member"]: sample.value for sample in weights} == starter.member_weights
    assert http_get(port, "/healthz")[0] == http_get(port, "/readyz")[0] == 200

    assert scorer.stop(signal.SIGTERM) == 0
    assert committed(kafka_settings) == 1206
    entries = [json.loads(line) for line in scorer.log.splitlines()]
    assert any(entry.get("topic") == tweets and "offset" in entry for entry in entries)
    assert "error" not in {entry["level"] for entry in entries}


def test_two_scorers_on_default_ports_share_the_work(kafka_settings, topics, spawn):
    env = {"POLARITY_SCORER__SESSION_TIMEOUT": "3", "POLARITY_SCORER__EFFORT": "fast"}
    scorers = [spawn("scorer", *flags(kafka_settings), env=env) for _ in range(2)]
    ports = [
        int(scorer.wait_until(lambda s=scorer: re.search(r":(\d+)/metrics", s.log))[1])
        for scorer in scorers
    ]
    sent = 0

    def both_have_scored():
        nonlocal sent
        produce(kafka_settings, topics.raw, posts(sent + 100, sent))
        sent += 100
        return all(scrape(port).total("polarity_posts_scored_total") for port in ports)

    scorers[0].wait_until(both_have_scored)
    produce(kafka_settings, topics.raw, posts(sent + 2000, sent))
    scorers[0].kill()
    scorers[1].wait_until(lambda: committed(kafka_settings) == sent + 2000)
    ids = {record.key for record in read_topic(kafka_settings, topics.scored)}
    assert ids == {b"%d" % number for number in range(sent + 2000)}
    assert scorers[1].stop(signal.SIGINT) == 0


def test_it_starts_on_the_published_model_and_follows_the_next(
    kafka_settings, topics, spawn, model_store, small_models
):
    first, second, *_ = small_models
    model_store.publish(first)
    produce(kafka_settings, topics.raw, posts(1))
    port = free_port()
    scorer = spawn("scorer", *flags(kafka_settings), "--metrics-port", port)
    scorer.wait_until(lambda: scrape(port).total("polarity_posts_scored_total"))
    model_store.publish(second)
    scorer.wait_until(lambda: scrape(port).total("polarity_model_info", version=second.version))
    assert len(scrape(port).series("polarity_model_info")) == 1
    produce(kafka_settings, topics.raw, posts(2, 1))
    scored = read_json(kafka_settings, topics.scored, at_least=2)
    assert {m["id"]: m["model"] for m in scored} == {"0": first.version, "1": second.version}


def test_a_pinned_scorer_stops_at_a_refused_write_and_commits_nothing_past_it(
    kafka_settings, topics, spawn, model_store, small_models, tmp_path
):
    pinned, published, *_ = small_models
    pinned.save(tmp_path / "pinned.model")
    model_store.publish(published)
    produce(kafka_settings, topics.raw, posts(10))
    arguments = ["--model", tmp_path / "pinned.model", "--metrics-port", 0]
    scorer = spawn("scorer", *flags(kafka_settings), *arguments)
    scorer.wait_until(lambda: committed(kafka_settings) == 10)
    written = read_json(kafka_settings, topics.scored)
    assert {(m["model"], m["pinned"]) for m in written} == {(pinned.version, True)}

    with closing(new_admin(kafka_settings)) as admin:
        admin.alter_configs([ConfigResource("topic", topics.scored, {"max.message.bytes": "80"})])

    def has_stopped():
        # The new limit takes a moment to reach the partitions.
        produce(kafka_settings, topics.raw, posts(1))
        return scorer.process.poll() is not None

    scorer.wait_until(has_stopped)
    assert scorer.wait() == 1
    assert f"error: Cannot write to {topics.scored}" in scorer.log
    assert "Traceback" not in scorer.log
    assert 10 <= committed(kafka_settings) <= len(read_topic(kafka_settings, topics.scored))


def test_only_brands_needs_brands_where_the_page_can_add_none(polarity, kafka_settings, topics):
    env = {"POLARITY_SCORER__ONLY_BRANDS": "true", "POLARITY_KAFKA__CREATE_TOPICS": "false"}
    result = polarity("scorer", *flags(kafka_settings), env=env, expect=2)
    assert "would skip every post" in result.stderr
