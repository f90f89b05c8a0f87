"""`polarity scorer` at each effort, on the real broker."""

import json
import signal

import pytest

from stream.kafka.topics import Topics
from stream.messages import Post
from stream.pipeline import Pipeline
from stream.settings.brands import Brand
from stream.watch.brands import Brands
from tests.support.kafka import (
    committed,
    create_topic,
    flags,
    free_port,
    http_get,
    produce,
    read_json,
    scrape,
)

BRANDS = {"POLARITY_BRANDS": '[{"name": "Acme"}]'}


def posts(count, text):
    return [{"id": str(number), "text": text(number)} for number in range(count)]


@pytest.fixture
def topics(kafka_settings):
    """With one partition of `raw`, so that the order of all posts is known."""
    names = Topics.named_by(kafka_settings)
    create_topic(kafka_settings, names.raw)
    return names


def test_auto_clears_a_backlog_with_mentions_first_and_then_goes_back_to_full(
    kafka_settings, topics, spawn, starter
):
    # Long, so that no machine's encoder could read them all within the delay.
    filler = " the parcel came on a day when nobody was in" * 20
    backlog = posts(30_000, lambda n: f"{n} is late{filler}" if n % 1000 != 500 else f"Acme is {n}")
    produce(kafka_settings, topics.raw, backlog, compression_type="zstd")
    port, env = free_port(), BRANDS | {"POLARITY_SCORER__MAX_DELAY": "20", "OMP_NUM_THREADS": "1"}
    env["POLARITY_SCORER__SESSION_TIMEOUT"] = "60"  # A rebalance would repeat some posts.
    scorer = spawn("scorer", *flags(kafka_settings), "--metrics-port", port, env=env)
    scorer.wait_for_log("Caught up")
    produce(kafka_settings, topics.raw, [{"id": "later", "text": "all is well"}])

    *scored, later = read_json(kafka_settings, topics.scored, at_least=30_001)
    assert [each["id"] for each in scored] == [each["id"] for each in backlog]
    assert {each["effort"] for each in scored if each["brands"]} == {"full"}
    assert [each["effort"] for each in scored].count("fast") > 29_000
    assert later["effort"] == "full"
    assert scorer.log.count("Behind: ") == 1
    for message in scored[499:502]:
        post, model = Post(message["id"], message["text"]), starter.at(message["effort"])
        (alone,) = (
            Pipeline(Brands([Brand(name="Acme")])).match([post], [""]).score(model).messages()
        )
        assert message["probabilities"] == alone.probabilities

    scorer.wait_until(lambda: scrape(port).total("polarity_posts_by_effort_total") == 30_001)
    at_fast = scrape(port).total("polarity_posts_by_effort_total", effort="fast")
    assert at_fast == [each["effort"] for each in scored].count("fast")
    assert scrape(port).total("polarity_consumer_rebalances_total") == 1


def test_full_lags_but_stops_in_mid_batch_and_loses_nothing(kafka_settings, topics, spawn):
    # One record, and so one batch, that is minutes of an encoder's work.
    page = posts(2000, lambda n: f"{n} " + "the parcel came late again " * 100)
    values = [*posts(1000, lambda n: "fine"), json.dumps(page)]
    produce(kafka_settings, topics.raw, values, compression_type="zstd", max_request_size=2**24)
    port, env = free_port(), {"POLARITY_SCORER__MAX_DELAY": "1", "OMP_NUM_THREADS": "1"}
    arguments = ["scorer", *flags(kafka_settings), "--metrics-port", port]
    scorer = spawn(*arguments, "--effort", "full", env=env)
    scorer.wait_until(lambda: committed(kafka_settings) == 1000)
    assert http_get(port, "/healthz")[0] == http_get(port, "/readyz")[0] == 200
    assert scorer.stop(signal.SIGTERM) == 0
    assert committed(kafka_settings) == 1000
    assert "did not confirm" not in scorer.log

    spawn(*arguments, "--effort", "fast").wait_until(lambda: committed(kafka_settings) == 1001)
    efforts = [each["effort"] for each in read_json(kafka_settings, topics.scored)]
    assert efforts == ["full"] * 1000 + ["fast"] * 2000


@pytest.mark.parametrize(("name", "value"), [("EFFORT", "slow"), ("MAX_DELAY", "0")])
def test_a_bad_setting_is_named(polarity, kafka_settings, name, value):
    env = {f"POLARITY_SCORER__{name}": value}
    result = polarity("scorer", *flags(kafka_settings), env=env, expect=2)
    assert f"scorer.{name.lower()}" in result.stderr
