"""A compacted topic as a table that several processes edit."""

from contextlib import ExitStack, closing

import pytest

from stream.errors import ServiceError
from stream.kafka.table import TopicTable
from stream.kafka.topics import ensure_topics
from tests.support.kafka import read_topic, wait_until


@pytest.fixture
def open_table():
    with ExitStack() as tables:

        def start(settings, *listeners):
            table = tables.enter_context(closing(TopicTable(settings, "watch")))
            for listener in listeners:
                table.listen(lambda listener=listener: listener(table))
            table.start()
            assert table.loaded.wait(60)
            return table

        yield start


def test_edits_reach_every_table_and_a_refused_one_writes_nothing(kafka_settings, open_table):
    seen = []
    first = open_table(kafka_settings, lambda _: 1 / 0, lambda table: seen.append(table.rows))
    first.edit(lambda rows: {"a": b"1", "b": b"2"})
    assert (seen[0], seen[-1]) == ({}, {"a": b"1", "b": b"2"})

    second = open_table(kafka_settings)
    second.edit(lambda rows: {"a": None, "b": rows["b"] + b"2"})
    assert second.rows == {"b": b"22"}
    wait_until(lambda: seen[-1] == {"b": b"22"})

    with pytest.raises(KeyError):
        first.edit(lambda rows: {"c": rows["a"]})
    assert len(read_topic(kafka_settings, kafka_settings.topic_names()["watch"])) == 4


def test_nothing_is_edited_before_it_has_been_read(kafka_settings):
    with pytest.raises(ServiceError, match="starting up"):
        TopicTable(kafka_settings, "watch").edit(lambda rows: {"a": b"1"})


def test_a_refused_topic_is_empty_until_it_is_granted(kafka_settings, open_table, monkeypatch):
    monkeypatch.setattr("stream.kafka.table.RETRY_REFUSED_SECONDS", 0.1)
    seen = []
    uncreating = kafka_settings.model_copy(update={"create_topics": False})
    table = open_table(uncreating, lambda table: seen.append(table.rows))
    assert seen == [{}]
    with pytest.raises(ServiceError, match=r"Have it created .* cleanup.policy=compact"):
        table.edit(lambda rows: {"a": b"1"})

    ensure_topics(kafka_settings, ["watch"], others=False)
    wait_until(lambda: not table.refusal)
    table.edit(lambda rows: {"a": b"1"})
    assert seen[-1] == {"a": b"1"}
