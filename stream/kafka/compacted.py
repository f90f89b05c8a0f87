"""The one follower of compacted topics: it folds a topic's records into a state."""

import logging
import threading
import time
from collections.abc import Callable, Collection, Iterator
from contextlib import closing, suppress
from itertools import groupby
from typing import Generic, Protocol, TypeVar

from kafka import TopicPartition
from kafka.consumer.fetcher import ConsumerRecord

from stream.errors import ServiceError
from stream.kafka.clients import kafka_errors, new_admin, new_consumer
from stream.kafka.cluster import TopicIdentity, identify_topics
from stream.kafka.losses import LossLog
from stream.kafka.ranges import read_until
from stream.settings.kafka import KafkaSettings

log = logging.getLogger(__name__)

_FOLLOW_SECONDS = 0.5
_RETRY_SECONDS = 2
_PATIENCE_SECONDS = 30


class TopicState(Protocol):
    """What a reader keeps of a topic. A record with a null value removes its key."""

    def apply(self, record: ConsumerRecord) -> None: ...


S = TypeVar("S", bound=TopicState)


class LatestValues(dict[bytes, bytes]):
    """The plainest state: each key's latest value, least recently written first."""

    def apply(self, record: ConsumerRecord) -> None:
        self.pop(record.key, None)
        if record.key is not None and record.value is not None:
            self[record.key] = record.value


class MissingTopicError(ServiceError):
    """The topic does not exist, or no longer does."""


class CompactedTopic(Generic[S]):
    """Keeps `state` equal to what a new reader of the topic would find. For one thread at a time.

    A topic that is deleted and made again is read from its start, into a new state. With
    `ordered`, only the first partition is read, since Kafka orders no records across partitions.
    """

    def __init__(
        self,
        settings: KafkaSettings,
        topic: str,
        new_state: Callable[[], S],
        *,
        ordered: bool = False,
        losses: LossLog | None = None,
    ) -> None:
        self.state = new_state()
        self._settings, self._topic, self._new_state = settings, topic, new_state
        self._ordered, self._losses = ordered, losses
        self._identity: TopicIdentity | None = None
        self._next: dict[TopicPartition, int] = {}
        self._records = 0
        self._has_changed = False
        self._admin = new_admin(settings)
        self._consumer = new_consumer(settings, fetch_max_wait_ms=50)
        self._closing, self._woken = threading.Event(), threading.Event()
        self._next_look = threading.Event()
        self._thread: threading.Thread | None = None

    def catch_up(self) -> S:
        """Read all that has been written so far. Raises `ServiceError`."""
        identity = self._identify()
        while True:
            if identity != self._identity:
                self._start_over(identity)
            with kafka_errors(f"read {self._topic}"):
                ends = self._consumer.end_offsets(
                    list(self._next), timeout_ms=_PATIENCE_SECONDS * 1000
                )
            if ends == self._next:
                return self.state
            # A broker that lost the end of its log keeps the topic's id.
            if any(ends[partition] < offset for partition, offset in self._next.items()):
                self._start_over(identity)
            for partition, end in ends.items():
                for record in self._read(partition, self._next[partition], end):
                    self.state.apply(record)
                    self._next[partition] = record.offset + 1
                    self._records += 1
                    self._has_changed = True
                self._next[partition] = end
            # Asked again, because some of those records may have been the next topic's.
            if (identity := self._identify()) == self._identity:
                return self.state

    def values_at(
        self, partition: TopicPartition, offsets: Collection[int]
    ) -> Iterator[tuple[int, bytes]]:
        """Read these offsets again, and none between them. Compaction may have taken some."""
        for _, run in groupby(enumerate(sorted(offsets)), key=lambda pair: pair[1] - pair[0]):
            adjacent = [offset for _, offset in run]
            for record in self._read(partition, adjacent[0], adjacent[-1] + 1):
                if record.offset >= adjacent[0] and record.value is not None:
                    yield record.offset, record.value

    def follow(self, on_change: Callable[[S], None]) -> None:
        """Keep up from a thread until `close`, and call `on_change` there after each change.

        An absent broker or topic is waited for. If `on_change` raises `ServiceError`, it is called
        again. It should hand other threads a copy, since the state is changed in place.
        """
        self._thread = threading.Thread(
            target=self._follow, args=[on_change], name=self._topic, daemon=True
        )
        self._thread.start()

    def wake(self) -> threading.Event:
        """Have `follow` look now. The event is set once `on_change` has seen what it found."""
        look = self._next_look
        self._woken.set()
        return look

    @property
    def is_following(self) -> bool:
        return bool(self._thread and self._thread.is_alive())

    def close(self) -> None:
        self._closing.set()
        self.wake()
        if self._thread:
            self._thread.join(timeout=2)  # It disconnects as it ends.
        else:
            self._disconnect()

    def _follow(self, on_change: Callable[[S], None]) -> None:
        failing, looks = False, []
        while True:
            self._woken.wait(_RETRY_SECONDS if failing else _FOLLOW_SECONDS)
            # In this order, so that whoever is given the next look also wakes it.
            self._woken.clear()
            looks.append(self._next_look)
            self._next_look = threading.Event()
            if self._closing.is_set():
                break
            try:
                self.catch_up()
                if self._has_changed:
                    on_change(self.state)
                self._has_changed = failing = False
                while looks:
                    looks.pop().set()
            except ServiceError as error:
                if not failing:
                    log.warning("Keeping what was last read of %s. %s", self._topic, error)
                failing = True
        self._disconnect()

    def _identify(self) -> TopicIdentity:
        # Unlike the consumer, the administration client does not wait for a broker to come back.
        deadline = time.monotonic() + _PATIENCE_SECONDS
        while True:
            try:
                found = identify_topics(self._admin, [self._topic])
                break
            except ServiceError as error:
                may_pass = getattr(error.__cause__, "retriable", False)
                if not may_pass or time.monotonic() > deadline or self._closing.wait(0.2):
                    raise
        if self._topic not in found:
            raise MissingTopicError(
                f"The topic {self._topic} does not exist. Any command makes it again as it starts."
            )
        return found[self._topic]

    def _start_over(self, identity: TopicIdentity) -> None:
        if self._identity:
            log.warning("The topic %s has changed, so it is read from the start", self._topic)
            # The consumer remembers leaders and fetched records that are now the wrong ones.
            stale = self._consumer
            self._consumer = new_consumer(self._settings, fetch_max_wait_ms=50)
            stale.close(timeout_ms=1000)
            if self._losses and identity.id != self._identity.id:
                self._losses.record("topic_remade", self._records, topic=self._topic)
            self.state, self._records, self._has_changed = self._new_state(), 0, True
        self._identity = identity
        self._next = dict.fromkeys(identity.partitions[: 1 if self._ordered else None], 0)

    def _read(self, partition: TopicPartition, start: int, end: int) -> Iterator[ConsumerRecord]:
        if start < end:
            self._consumer.assign([partition])
            self._consumer.seek(partition, start)
            yield from read_until(self._consumer, partition, end)

    def _disconnect(self) -> None:
        self._consumer.close(timeout_ms=1000)
        self._admin.close()


def read_state(settings: KafkaSettings, topic: str, new_state: Callable[[], S]) -> S:
    """What the topic holds now. The empty state if there is no such topic."""
    with closing(CompactedTopic(settings, topic, new_state)) as reader:
        with suppress(MissingTopicError):
            return reader.catch_up()
        return new_state()
