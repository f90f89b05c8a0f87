from contextlib import closing

import pytest
from prometheus_client import CollectorRegistry

from stream.errors import ServiceError
from stream.kafka.compacted import CompactedTopic, LatestValues, read_state
from stream.kafka.losses import LossLog
from tests.support.kafka import create_topic, delete_topic, produce, wait_until


@pytest.fixture
def topic(kafka_settings):
    name = f"{kafka_settings.prefix}.rules"
    create_topic(kafka_settings, name, partitions=2, cleanup_policy="compact")
    return name


def test_the_state_is_the_latest_value_of_each_key_in_every_partition(kafka_settings, topic):
    produce(kafka_settings, topic, [("a", "1"), ("b", "2"), ("a", "3"), ("b", None)], partition=0)
    produce(kafka_settings, topic, [("c", "4")], partition=1)
    assert read_state(kafka_settings, topic, LatestValues) == {b"a": b"3", b"c": b"4"}
    assert read_state(kafka_settings, f"{topic}.absent", LatestValues) == {}
    with closing(CompactedTopic(kafka_settings, topic, LatestValues, ordered=True)) as first:
        assert first.catch_up() == {b"a": b"3"}


@pytest.mark.parametrize("records", [0, 2, 3])
def test_a_remade_topic_replaces_the_state_whatever_its_length(kafka_settings, topic, records):
    produce(kafka_settings, topic, [("old", "1"), ("older", "2")], partition=0)
    registry = CollectorRegistry()
    losses = LossLog(kafka_settings, "test", registry)
    with closing(CompactedTopic(kafka_settings, topic, LatestValues, losses=losses)) as reader:
        assert len(reader.catch_up()) == 2
        delete_topic(kafka_settings, topic)
        create_topic(kafka_settings, topic, partitions=2, cleanup_policy="compact")
        new = {b"new %d" % number: b"3" for number in range(records)}
        produce(kafka_settings, topic, new.items(), partition=0)
        assert reader.catch_up() == new
    assert registry.get_sample_value("polarity_losses_total", {"reason": "topic_remade"}) == 2


def test_following_outlasts_a_missing_topic_and_a_failed_change(
    kafka_settings, topic, caplog, monkeypatch
):
    monkeypatch.setattr("stream.kafka.compacted._RETRY_SECONDS", 0.1)
    seen, failures = [], [ServiceError("Away.")]

    def on_change(state):
        if failures:
            raise failures.pop()
        seen.append(dict(state))

    with closing(CompactedTopic(kafka_settings, topic, LatestValues)) as reader:
        reader.follow(on_change)
        produce(kafka_settings, topic, [("a", "1")])
        wait_until(lambda: seen == [{b"a": b"1"}])
        delete_topic(kafka_settings, topic)
        wait_until(lambda: caplog.text.count("Keeping what was last read") == 2)
        assert reader.is_following and len(seen) == 1
        create_topic(kafka_settings, topic, cleanup_policy="compact")
        produce(kafka_settings, topic, [("b", "2")])
        wait_until(lambda: seen[-1] == {b"b": b"2"})
