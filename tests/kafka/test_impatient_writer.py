"""What the page's users are told when a change does not go through."""

from contextlib import closing

import pytest

from stream.errors import ServiceError
from stream.kafka.clients import ImpatientWriter
from stream.kafka.local.broker import free_port
from tests.support.kafka import fresh_settings


def failure_of(settings, topic, value=b"value"):
    with closing(ImpatientWriter(settings)) as writer, pytest.raises(ServiceError) as failure:
        writer.write(topic, {"key": value})
    assert "Kafka" not in str(failure.value)
    assert "Error" not in str(failure.value)
    return str(failure.value)


def test_with_no_broker_nothing_was_changed(monkeypatch, caplog):
    monkeypatch.setitem(ImpatientWriter._OPTIONS, "bootstrap_timeout_ms", 100)
    assert "changed nothing" in failure_of(fresh_settings(f"127.0.0.1:{free_port()}"), "any")
    assert "Cannot reach Kafka" in caplog.text


def test_a_refusal_says_what_to_ask_for(kafka_settings, topics):
    message = failure_of(kafka_settings, topics.labeled, b"x" * 12 * 2**20)
    assert f"raise max.message.bytes of {topics.labeled}" in message
