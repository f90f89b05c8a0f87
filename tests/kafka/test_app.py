"""What the batch app delivers and commits, on the real broker."""

import asyncio
import time
from concurrent.futures import Future
from contextlib import closing
from types import SimpleNamespace

import pytest
from aiokafka.consumer import subscription_state
from kafka import KafkaProducer

from stream.errors import ServiceError
from stream.kafka.clients import BlockingWriter, connection_options, new_admin
from stream.kafka.faust import status
from stream.kafka.faust.batch_consumer import BatchConsumer
from stream.kafka.faust.cutting import MAX_BATCH_RECORDS
from stream.kafka.faust.fetching import BatchFetcher
from tests.support.batch_reader import Reader, numbers
from tests.support.kafka import committed, create_topic, produce


@pytest.mark.parametrize("compression", [None, "zstd"])
def test_batches_are_bounded_in_count_and_in_decompressed_size(kafka_settings, topic, compression):
    values = [*numbers(2500), *[b"x" * 600_000] * 5]
    produce(kafka_settings, topic, values, compression_type=compression)
    reader = Reader(kafka_settings, topic)
    reader.run_until(lambda: len(reader.values) == len(values))
    assert reader.values == values
    assert max(len(batch.records) for batch in reader.batches) == MAX_BATCH_RECORDS
    assert max(sum(len(r.value) for r in batch.records) for batch in reader.batches) < 1_300_000
    assert committed(kafka_settings) == len(values)


def test_every_one_of_many_partitions_gets_its_turn(kafka_settings):
    topic = f"{kafka_settings.prefix}.raw"
    create_topic(kafka_settings, topic, partitions=20)
    produce(kafka_settings, topic, [(value, value) for value in numbers(500)])
    reader = Reader(kafka_settings, topic)
    reader.run_until(lambda: len(reader.values) >= 500)
    assert sorted(reader.values) == sorted(numbers(500))
    assert committed(kafka_settings) == 500


def test_headers_count_towards_the_size_of_a_batch(kafka_settings, topic):
    with BlockingWriter(kafka_settings, compression_type="zstd") as writer:
        for value in numbers(6):
            writer.send(topic, None, value, headers=[("trace", b"0" * 600_000)])
    reader = Reader(kafka_settings, topic)
    reader.run_until(lambda: len(reader.values) == 6)
    assert [len(batch.records) for batch in reader.batches] == [2, 2, 2]


def test_nothing_is_committed_past_a_write_that_failed(kafka_settings, topic):
    produce(kafka_settings, topic, numbers(3000))

    async def confirm(batch):
        if batch.records[0].offset == 1000:
            # Long enough for the next batch's confirmation, and for several commits.
            await reader.until(lambda: len(reader.batches) == 3)
            await asyncio.sleep(0.5)
            raise ServiceError("refused")

    reader = Reader(kafka_settings, topic, lambda batch: asyncio.ensure_future(confirm(batch)))
    with pytest.raises(ServiceError, match="refused"):
        reader.run_until(lambda: False)
    assert len(reader.values) == 3000
    assert committed(kafka_settings) == 1000


def test_an_error_in_the_agent_stops_the_app_instead_of_restarting_it(kafka_settings, topic):
    produce(kafka_settings, topic, numbers(3000))
    reader = Reader(kafka_settings, topic, lambda batch: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        reader.run_until(lambda: False)
    assert len(reader.batches) == 1
    assert committed(kafka_settings) == 0


def test_a_stop_waits_for_confirmations_and_commits_them(kafka_settings, topic):
    produce(kafka_settings, topic, numbers(10))

    async def run():
        confirmation = asyncio.Future()
        reader = Reader(kafka_settings, topic, lambda batch: confirmation)
        async with reader.running():
            await reader.until(lambda: len(reader.values) == 10 and reader.app.lag)
            assert reader.app.lag == {(topic, 0): 10}
            asyncio.get_running_loop().call_later(0.3, confirmation.set_result, None)

    asyncio.run(run())
    assert committed(kafka_settings) == 10


@pytest.mark.parametrize(("commit", "fixed"), [(True, True), (False, True), (False, False)])
def test_a_fetch_thrown_away_before_the_first_commit(
    kafka_settings, topic, monkeypatch, commit, fixed
):
    """Faust discards a fetch that arrives during a rebalance. Here one always does."""
    if not fixed:
        monkeypatch.setattr(BatchFetcher, "_rewind_uncommitted", lambda *arguments: None)
    perform_seek = BatchConsumer.perform_seek

    async def discard_then_seek(consumer):
        monkeypatch.setattr(BatchConsumer, "perform_seek", perform_seek)
        discarded = 0
        while discarded < 100:
            for (batches,) in (await consumer._getmany(consumer.assignment(), 1)).values():
                discarded += sum(len(batch.records) for batch in batches)
        await perform_seek(consumer)
        await asyncio.to_thread(produce, kafka_settings, topic, [b"last"])

    monkeypatch.setattr(BatchConsumer, "perform_seek", discard_then_seek)
    produce(kafka_settings, topic, numbers(100))
    reader = Reader(kafka_settings, topic, commit=commit)
    reader.run_until(lambda: b"last" in reader.values)
    assert reader.values == ([*numbers(100), b"last"] if fixed else [b"last"])


def test_a_batch_that_goes_missing_inside_faust_is_fetched_again(
    kafka_settings, topic, monkeypatch
):
    admit, dropped = BatchConsumer.admit, []

    async def drop_the_second(consumer, message, batch):
        if batch.follows == 1000 and not dropped:
            dropped.append(message)
            # Faust acknowledges the events that it skips.
            message.ack(consumer)
            return False
        return await admit(consumer, message, batch)

    monkeypatch.setattr(BatchConsumer, "admit", drop_the_second)
    produce(kafka_settings, topic, numbers(3000))
    reader = Reader(kafka_settings, topic)
    reader.run_until(lambda: b"2999" in reader.values)
    assert dropped
    assert set(reader.values) == set(numbers(3000))


def test_aborted_transactions_are_skipped_and_markers_leave_no_lag(kafka_settings, topic):
    options = connection_options(kafka_settings) | {"transactional_id": kafka_settings.prefix}
    with closing(KafkaProducer(**options)) as producer:
        producer.init_transactions()
        for value, keep in [(b"first", True), (b"no", False), (b"last", True), (b"no", False)]:
            producer.begin_transaction()
            producer.send(topic, value).get()
            producer.commit_transaction() if keep else producer.abort_transaction()
    reader = Reader(kafka_settings, topic)
    reader.run_until(lambda: reader.app.lag == {(topic, 0): 0} and reader.batches[-1].end == 8)
    assert reader.values == [b"first", b"last"]
    assert committed(kafka_settings) == 8


class SlowReader(Reader):
    """Works for ever, in steps that take `step` seconds, on any batch but a partition's first."""

    step, steps_done = None, 0

    async def _handle(self, batch):
        self.batches.append(batch)
        self.backlog = self.app.backlog()
        while batch.records[0].offset:
            step = Future()
            if self.step:
                asyncio.get_running_loop().call_later(self.step, _complete, step)
            await self.app.finish(step)
            self.steps_done += 1


def _complete(step):
    if not step.done():
        step.set_result(None)


def test_a_stop_gives_up_a_slow_batch_and_commits_only_those_before_it(
    kafka_settings, topic, caplog
):
    produce(kafka_settings, topic, numbers(3500))
    reader = SlowReader(kafka_settings, topic)
    reader.run_until(lambda: len(reader.batches) == 2)
    assert reader.backlog == {(topic, 0): 1500}
    assert committed(kafka_settings) == 1000
    assert "did not confirm" not in caplog.text


def test_a_rebalance_hands_over_a_slow_batch_and_all_after_it(kafka_settings, topic):
    produce(kafka_settings, topic, numbers(3500))
    slow = SlowReader(kafka_settings, topic, client_id="b")
    heir = Reader(kafka_settings, topic, client_id="a")

    async def run():
        async with slow.running():
            await slow.until(lambda: len(slow.batches) == 2)
            async with heir.running():
                await heir.until(lambda: b"3499" in heir.values)

    asyncio.run(run())
    assert heir.values == numbers(3500)[1000:]
    assert committed(kafka_settings) == 3500


def test_a_slow_handler_that_makes_progress_stays_healthy_and_in_its_group(
    kafka_settings, topic, monkeypatch
):
    """Time passes only with the handler's steps, so a pause of the machine is no stall."""
    monkeypatch.setattr(status, "_STALLED_SECONDS", 2)
    produce(kafka_settings, topic, numbers(9000))
    reader = SlowReader(kafka_settings, topic, session_timeout=60)
    reader.step, started = 0.02, time.monotonic()
    reader.app._options["max_poll_interval_ms"] = 2000
    clock = SimpleNamespace(monotonic=lambda: started + reader.steps_done * reader.step)
    for module in (status, subscription_state):
        monkeypatch.setattr(module, "time", clock)

    async def run():
        async with reader.running():
            await reader.until(lambda: reader.steps_done * reader.step > 5)
            assert reader.app.unhealthy() is None
            return await asyncio.to_thread(members, kafka_settings)

    assert asyncio.run(run()) == 1
    assert (reader.app.rebalances, len(reader.batches)) == (1, 2)


def members(settings):
    group = f"{settings.prefix}.scorer"
    with closing(new_admin(settings)) as admin:
        return len(admin.describe_groups([group])[group]["members"])


def test_without_commits_a_spare_takes_over_from_the_beginning(kafka_settings, topic):
    produce(kafka_settings, topic, numbers(10))
    first = Reader(kafka_settings, topic, commit=False, client_id="a")
    spare = Reader(kafka_settings, topic, commit=False, client_id="b")

    async def run():
        assert spare.app.not_ready() == "Joining the consumer group."
        async with first.running():
            await first.until(lambda: len(first.values) >= 10)
            async with spare.running():
                await spare.until(lambda: spare.app.rebalances)
                assert (spare.app.assignment, spare.app.not_ready()) == (set(), None)
                first.app.stop()
                await spare.until(lambda: len(spare.values) == 10)

    asyncio.run(run())
    assert spare.values == numbers(10)
    assert committed(kafka_settings) == 0


def test_a_group_that_cannot_be_joined_is_an_error_not_a_silence(kafka_settings, topic):
    reader = Reader(kafka_settings, topic, session_timeout=0.5)
    with pytest.raises(ServiceError, match="InvalidSessionTimeout"):
        reader.run_until(lambda: False)


def test_waiting_records_without_progress_are_unhealthy(kafka_settings, topic, monkeypatch):
    monkeypatch.setattr(status, "_STALLED_SECONDS", 0.5)
    produce(kafka_settings, topic, numbers(10))

    async def run():
        confirmation = asyncio.Future()
        reader = Reader(kafka_settings, topic, lambda batch: confirmation)
        async with reader.running():
            await reader.until(lambda: reader.batches and reader.app.unhealthy())
            assert "Records are waiting" in reader.app.unhealthy()
            confirmation.set_result(None)
            await reader.until(lambda: not reader.app.unhealthy())

    asyncio.run(run())
