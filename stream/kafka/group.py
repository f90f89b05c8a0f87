"""A place in a consumer group, kept apart from the work that it stands for."""

import logging
import threading
import time
from collections.abc import Callable, Collection, Mapping
from contextlib import closing, suppress
from typing import Any, TypeVar

from kafka import (
    ConsumerRebalanceListener,
    KafkaAdminClient,
    KafkaConsumer,
    OffsetAndMetadata,
    TopicPartition,
)
from kafka.errors import GroupAuthorizationFailedError, KafkaError

from stream.errors import ServiceError
from stream.kafka.clients import kafka_errors, new_consumer
from stream.settings.kafka import KafkaSettings

log = logging.getLogger(__name__)

_SESSION_SECONDS, _POLL_SECONDS, _DOUBT_SECONDS = 10, 0.25, 3
_RETRY_SECONDS, _RETRY_REFUSED_SECONDS = 2, 30
_COORDINATOR_SECONDS = 30

T = TypeVar("T")


class GroupMember:
    """Learns which partitions are this process's, on a thread that reads none of their records.

    So work that is slow or stuck causes no rebalance. Any thread may call any method.
    """

    def __init__(self, settings: KafkaSettings, service: str) -> None:
        self.group = f"{settings.prefix}.{service}"
        self.refusal: str | None = None
        """Set while this user has no right to the group."""
        self._settings = settings
        self._topics: frozenset[str] = frozenset()
        self._held: frozenset[TopicPartition] | None = None
        self._held_until = 0.0
        self._to_commit: Mapping[TopicPartition, int] = {}
        self._committed: Mapping[TopicPartition, int] = {}
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._run, name="group", daemon=True)

    def join(self, topics: Collection[str]) -> None:
        """Ask for a share of these topics, which must exist. It returns at once."""
        self._topics = frozenset(topics)
        if not self._thread.ident:
            self._thread.start()

    def held(self) -> frozenset[TopicPartition] | None:
        """None while it cannot tell. In a rebalance, two members may hold one for a moment."""
        return self._held if time.monotonic() < self._held_until else None

    def commit(self, offsets: Mapping[TopicPartition, int]) -> None:
        """Have these committed in the background, as far as it still holds their partitions."""
        self._to_commit = dict(offsets)

    def close(self) -> None:
        """Leaving the group lets the others take over at once."""
        self._closing.set()
        if self._thread.is_alive():
            self._thread.join(timeout=2)

    def _run(self) -> None:
        while not self._closing.is_set():
            try:
                self._keep_place()
            except ServiceError as error:
                if isinstance(error.__cause__, GroupAuthorizationFailedError):
                    self.refusal = (
                        f"This user may not join the group {self.group}. "
                        f"Ask the cluster's administrator for Read on group {self.group}."
                    )
                log.debug("%s", error)
                self._closing.wait(_RETRY_REFUSED_SECONDS if self.refusal else _RETRY_SECONDS)
            except Exception:  # The client has errors of its own for a topic that is deleted.
                log.exception("Joining the group %s again", self.group)
                self._closing.wait(_RETRY_SECONDS)

    def _keep_place(self) -> None:
        consumer = new_consumer(
            self._settings,
            group_id=self.group,
            session_timeout_ms=_SESSION_SECONDS * 1000,
            heartbeat_interval_ms=1000,
            metadata_max_age_ms=5000,  # New partitions are shared out only once they are seen.
            auto_offset_reset="latest",
        )
        with closing(consumer), kafka_errors(f"join the group {self.group}"):
            try:
                self._poll(consumer)
            finally:
                self._held = None
            with suppress(KafkaError):
                consumer.commit(_as_kafka_takes(self._own_offsets(consumer)), timeout_ms=1000)

    def _poll(self, consumer: KafkaConsumer) -> None:
        pauser, polled, doubt_until = _Pauser(consumer), time.monotonic(), 0.0
        while not self._closing.is_set():
            # Each change rebalances the group, so a topic that is no longer wanted stays.
            if not self._topics <= (consumer.subscription() or set()):
                consumer.subscribe(sorted(self._topics), listener=pauser)
                # Else the client shares out the partitions before it has heard of any.
                for topic in self._topics:
                    consumer.partitions_for_topic(topic)
            consumer.poll(_POLL_SECONDS * 1000)
            now = time.monotonic()
            # A process that was frozen learns only from its next heartbeat that it is out.
            if self._held is not None and now - polled > _SESSION_SECONDS / 2:
                doubt_until = now + _DOUBT_SECONDS
            polled = now
            if pauser.has_joined and now >= doubt_until:
                self._held, self.refusal = frozenset(consumer.assignment()), None
                self._held_until = now + _SESSION_SECONDS / 2
                self._commit_if_changed(consumer)

    def _commit_if_changed(self, consumer: KafkaConsumer) -> None:
        def try_again_if_failed(offsets: Any, outcome: Any) -> None:
            if isinstance(outcome, Exception):
                self._committed = {}

        if (offsets := self._own_offsets(consumer)) and offsets != self._committed:
            self._committed = offsets
            consumer.commit_async(_as_kafka_takes(offsets), try_again_if_failed)

    def _own_offsets(self, consumer: KafkaConsumer) -> dict[TopicPartition, int]:
        own = consumer.assignment()
        return {at: offset for at, offset in self._to_commit.items() if at in own}


class _Pauser(ConsumerRebalanceListener):
    """Keeps a consumer from fetching what it is given."""

    def __init__(self, consumer: KafkaConsumer) -> None:
        self._consumer, self.has_joined = consumer, False

    def on_partitions_revoked(self, revoked: Collection[TopicPartition]) -> None:
        pass

    def on_partitions_assigned(self, assigned: Collection[TopicPartition]) -> None:
        self._consumer.pause(*assigned)
        self.has_joined = True


def count_members(admin: KafkaAdminClient, group: str) -> int:
    """One that was killed counts until its session has run out."""

    def count() -> int:
        try:
            return len(admin.describe_groups([group])[group]["members"])
        except GroupAuthorizationFailedError:
            return 0  # With these rights, the service cannot run either.

    return ask_coordinator(f"look up the group {group}", count)


def ask_coordinator(doing: str, question: Callable[[], T]) -> T:
    """A cluster that is new, or has just started, needs a moment to have a group coordinator."""
    deadline = time.monotonic() + _COORDINATOR_SECONDS
    with kafka_errors(doing):
        while True:
            try:
                return question()
            except KafkaError as error:
                if not error.retriable or time.monotonic() > deadline:
                    raise
            time.sleep(0.2)


def _as_kafka_takes(offsets: Mapping[TopicPartition, int]) -> dict[TopicPartition, Any]:
    return {at: OffsetAndMetadata(offset, "", -1) for at, offset in offsets.items()}
