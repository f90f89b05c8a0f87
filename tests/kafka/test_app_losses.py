"""What the batch app reports, and goes on to read, when its topic loses records."""

import asyncio
import time
from contextlib import closing

import pytest
from kafka import KafkaProducer, OffsetAndMetadata, TopicPartition

from stream.kafka.clients import connection_options, new_admin, new_consumer
from stream.kafka.faust import topic_watch
from stream.kafka.faust.topic_watch import TopicWatch, report_lost_offsets
from tests.support.batch_reader import Reader, numbers
from tests.support.kafka import committed, create_topic, delete_topic, produce


class Losses(list):
    def record(self, reason, count=1, **details):
        self.append((reason, count))


def expire(settings, topic, before):
    """Move the partition's beginning, as retention does."""
    with closing(new_admin(settings)) as admin:
        admin.delete_records({TopicPartition(topic, 0): before})


def remake(settings, topic, values, gone_for=0):
    delete_topic(settings, topic)
    time.sleep(gone_for)
    create_topic(settings, topic)
    produce(settings, topic, values)


def read(settings, topic, until):
    losses = Losses()
    reader = Reader(settings, topic, losses=losses)
    reader.run_until(lambda: until(reader))
    return reader.values, losses


def test_records_that_expire_while_it_is_down_are_counted_once(kafka_settings, topic):
    # It has read nothing, so this also needs the commit of its starting offset.
    assert read(kafka_settings, topic, lambda reader: reader.app.lag) == ([], [])
    produce(kafka_settings, topic, numbers(100))
    expire(kafka_settings, topic, 100)
    assert read(kafka_settings, topic, lambda reader: reader.batches) == ([], [("expired", 100)])
    produce(kafka_settings, topic, [b"next"])
    assert read(kafka_settings, topic, lambda reader: reader.values) == ([b"next"], [])


def test_records_that_expire_while_it_is_behind_are_counted(kafka_settings, topic):
    values = [b"%d" % number + b" " * 200_000 for number in range(150)]
    produce(kafka_settings, topic, values)
    losses = Losses()

    async def run():
        confirmation = asyncio.Future()
        reader = Reader(kafka_settings, topic, lambda batch: confirmation, losses=losses)
        async with reader.running():
            await reader.until(lambda: reader.batches)
            await asyncio.to_thread(expire, kafka_settings, topic, 149)
            confirmation.set_result(None)
            await reader.until(lambda: reader.batches[-1].end == 150)
        return [int(value) for value in reader.values]

    *before, last = asyncio.run(run())
    assert (before, last) == (list(range(len(before))), 149)
    assert losses == [("expired", 149 - len(before))]


def test_a_new_group_has_lost_nothing_and_gaps_in_offsets_are_no_loss(kafka_settings, topic):
    produce(kafka_settings, topic, numbers(10))
    expire(kafka_settings, topic, 10)
    options = connection_options(kafka_settings) | {"transactional_id": kafka_settings.prefix}
    with closing(KafkaProducer(**options)) as producer:
        producer.init_transactions()
        for value in (b"aborted", b"kept"):
            producer.begin_transaction()
            producer.send(topic, value).get()
            producer.commit_transaction() if value == b"kept" else producer.abort_transaction()
    assert read(kafka_settings, topic, lambda reader: reader.values) == ([b"kept"], [])


@pytest.mark.parametrize(
    ("count", "gone_for", "has_ids", "commit"),
    [(5, 1, True, True), (20, 0, True, True), (20, 0, True, False), (5, 0, False, True)],
    ids=["shorter", "longer", "longer without commits", "shorter without topic ids"],
)
def test_a_remade_topic_is_reported_and_read_whole(
    kafka_settings, topic, monkeypatch, count, gone_for, has_ids, commit
):
    if not has_ids:
        monkeypatch.setattr(topic_watch, "identify_topics", lambda *arguments: {})
    produce(kafka_settings, topic, [b"old"] * 10)
    losses = Losses()
    reader = Reader(kafka_settings, topic, losses=losses, commit=commit)

    def new_values():
        return [r.value for batch in reader.batches if batch.epoch for r in batch.records]

    async def run():
        async with reader.running():
            await reader.until(lambda: reader.app.lag == {(topic, 0): 0})
            await asyncio.to_thread(remake, kafka_settings, topic, numbers(count), gone_for)
            await reader.until(lambda: len(new_values()) >= count)

    asyncio.run(run())
    assert new_values() == numbers(count)
    assert (reader.app.epoch, [reason for reason, _ in losses]) == (1, ["topic_remade"])
    assert committed(kafka_settings) == count * commit


def test_a_remade_topic_counts_what_was_last_known_to_be_unread(kafka_settings, topic):
    losses = Losses()

    async def run():
        with closing(TopicWatch(kafka_settings, [topic], losses)) as watch:
            await watch.begin()
            assert not await watch.has_changed({(topic, 0): 30, (topic, 1): 12})
            remake(kafka_settings, topic, [])
            assert await watch.has_changed({(topic, 0): 999})
            await watch.begin()

    asyncio.run(run())
    assert losses == [("topic_remade", 42)]


@pytest.mark.parametrize(
    ("topic_id", "first", "lost"), [("another", 0, [("topic_remade", None)]), ("", 6, [])]
)
def test_a_commit_holds_unless_it_names_another_topic(kafka_settings, topic, topic_id, first, lost):
    produce(kafka_settings, topic, numbers(10))
    group = f"{kafka_settings.prefix}.scorer"
    with closing(new_consumer(kafka_settings, group_id=group)) as consumer:
        consumer.commit({TopicPartition(topic, 0): OffsetAndMetadata(6, topic_id, -1)})
    found = read(kafka_settings, topic, lambda reader: b"9" in reader.values)
    assert found == (numbers(10)[first:], lost)


def test_offsets_that_went_with_their_topic_are_reported(kafka_settings, topics, topic_losses):
    assert topic_losses() == []
    reader = Reader(kafka_settings, topics.raw)
    reader.run_until(lambda: reader.app.lag)
    produce(kafka_settings, topics.scored, [b"written"])
    assert topic_losses() == []
    remake(kafka_settings, topics.raw, numbers(3))
    assert topic_losses() == [("topic_remade", None)]
    expire(kafka_settings, topics.raw, 1)
    assert topic_losses() == [("expired", None)]


def test_a_new_prefix_that_shares_another_s_output_has_lost_nothing(kafka_settings, topics):
    produce(kafka_settings, topics.scored, [b"written by the first prefix"])
    second = kafka_settings.model_copy(update={"prefix": f"{kafka_settings.prefix}-live"})
    losses, raw = Losses(), f"{second.prefix}.raw"
    create_topic(second, raw)
    report_lost_offsets(second, f"{second.prefix}.scorer", raw, topics.scored, losses)
    assert losses == []


@pytest.fixture
def topic_losses(kafka_settings, topics):
    def find():
        losses, group = Losses(), f"{kafka_settings.prefix}.scorer"
        report_lost_offsets(kafka_settings, group, topics.raw, topics.scored, losses)
        return losses

    return find
