"""The indexer's loop. The store holds the offsets, so after any failure it resumes from them."""

import logging
import queue
import threading
import time
from collections.abc import Callable
from contextlib import ExitStack, closing, suppress

from kafka import KafkaAdminClient, KafkaConsumer, TopicPartition
from kafka.errors import LogTruncationError, OffsetOutOfRangeError, TopicAuthorizationFailedError
from prometheus_client import CollectorRegistry, Counter

from stream.errors import ServiceError
from stream.kafka.clients import kafka_errors, new_admin, new_consumer
from stream.kafka.connection import BrokerAbsentError
from stream.kafka.losses import LossLog
from stream.kafka.topics import ensure_topics
from stream.monitoring import MonitoringServer, new_registry
from stream.services.indexer.history.follower import HistoryFollower
from stream.services.indexer.history.observing import Observer, own_observer
from stream.services.indexer.rebuild import Confirm, open_to_index
from stream.services.indexer.records import gather
from stream.services.indexer.status import IndexerStatus, StoreCollector
from stream.services.indexer.topics import (
    ALL_ROLES,
    IndexedTopics,
    actions_refusal,
    check_names,
    counted_offsets,
    look_up,
    origin_of,
    resume,
)
from stream.settings import Settings
from stream.store.interface import (
    ROLES,
    PostStore,
    Role,
    StoreDamagedError,
    StoreUnavailableError,
    StoreUpdate,
)

log = logging.getLogger(__name__)

_CHECK_SECONDS = 1
_RETRY_SECONDS = 2
_RETRY_REFUSED_SECONDS = 30
_TIMEOUT_MS = 10_000


def run_indexer(settings: Settings, rebuild: Confirm | None) -> None:
    """Fill the store until interrupted, with no page."""
    store, registry = open_to_index(settings, rebuild), new_registry()
    failures: queue.Queue[Exception] = queue.Queue()
    with ExitStack() as running:
        indexer = Indexer(settings, store, registry, "indexer", own_observer(settings, running))
        registry.register(StoreCollector(store, lambda: indexer.status))
        running.enter_context(
            MonitoringServer(registry, settings.indexer, not_ready=indexer.status.not_ready)
        )
        indexer.start(failures.put)
        try:
            raise failures.get()
        finally:
            if indexer.stop():
                store.close()


class Indexer:
    """Works on a thread of its own. Any thread may read `status`.

    Given an `observer`, it also keeps the stored posts up with the rules and the model.
    """

    def __init__(
        self,
        settings: Settings,
        store: PostStore,
        registry: CollectorRegistry,
        service: str,
        observer: Observer | None = None,
    ) -> None:
        check_names(store.facts(), settings)
        self.status = IndexerStatus()
        self._settings, self._store = settings, store
        self._stopping, self._running = threading.Event(), ExitStack()
        self._ask_for_actions_at = 0.0
        self._history = HistoryFollower(store, observer) if observer else None
        self._losses = LossLog(settings.kafka, service, registry)
        self._failures = Counter(
            "polarity_web_feed_failures",
            "Times that the indexer had to pause.",
            ["reason"],
            registry=registry,
        )
        self._unreadable = Counter(
            "polarity_web_unreadable_records",
            "Records skipped as malformed.",
            ["topic"],
            registry=registry,
        )
        for reason in ("kafka", "store"):
            self._failures.labels(reason)
        for role in ALL_ROLES:
            self._unreadable.labels(role)

    def start(self, on_fatal: Callable[[Exception], None]) -> None:
        """`on_fatal` is told of a failure that waiting cannot mend."""
        log.info("The store is %s", self._store.name)
        self._running.enter_context(self._losses)
        self._thread = threading.Thread(
            target=self._run, args=[on_fatal], name="indexer", daemon=True
        )
        self._thread.start()
        if self._history:
            # Until a topic has been read, the store may belong to another cluster and its rules.
            self._history.start(lambda: bool(self.status.read_through), on_fatal)

    def stop(self) -> bool:
        """Returns whether its threads have ended, so that the store may be closed."""
        self._stopping.set()
        history_has_ended = not self._history or self._history.stop()
        self._thread.join(timeout=3)
        self._running.close()
        return history_has_ended and not self._thread.is_alive()

    def _run(self, on_fatal: Callable[[Exception], None]) -> None:
        try:
            while not self._stopping.is_set():
                self._attempt()
        except Exception as error:
            on_fatal(error)
        with suppress(ServiceError):
            self._store.apply(StoreUpdate(facts=self.status.as_facts(stopped=True)))

    def _attempt(self) -> None:
        try:
            # Posts expire with the broker away too, which is what frees a full disk.
            self._store.maintain()
            self._store.apply(StoreUpdate(facts=self.status.as_facts()))
            self._follow()
        except StoreDamagedError:
            raise
        except StoreUnavailableError as error:
            self._pause("store", str(error))
        except ServiceError as error:
            if self._denies_actions(error.__cause__):
                self._go_on_without_actions(str(error))
                return
            # At the start, anything but an absent broker is a setting to put right.
            if not self.status.connected and not isinstance(error, BrokerAbsentError):
                raise
            self._pause("kafka", str(error))

    def _denies_actions(self, cause: BaseException | None) -> bool:
        """A user who may look the topic up can still lack the right to read it."""
        topic = self._settings.kafka.topic_names()["actions"]
        return isinstance(cause, TopicAuthorizationFailedError) and topic in str(cause)

    def _go_on_without_actions(self, refusal: str) -> None:
        if not self.status.actions_refusal:
            log.warning("Going on without assignments, notes and mutes. %s", refusal)
        self.status.actions_refusal = refusal
        self.status.read_through.pop("actions", None)
        self._ask_for_actions_at = time.monotonic() + _RETRY_REFUSED_SECONDS

    def _available_roles(self) -> tuple[Role, ...]:
        if time.monotonic() < self._ask_for_actions_at:
            return ROLES
        if refusal := actions_refusal(self._settings):
            self._go_on_without_actions(refusal)
            return ROLES
        return ALL_ROLES

    def _pause(self, reason: str, problem: str) -> None:
        if problem != self.status.problem:
            log.error("%s", problem)
        self.status.problem, self.status.asking_since = problem, None
        self._failures.labels(reason).inc()
        self._stopping.wait(_RETRY_SECONDS)

    def _follow(self) -> None:
        """Returns when asked to stop, when the topics change, or when unread records expire."""
        kafka = self._settings.kafka
        ensure_topics(kafka, ROLES)
        roles = self._available_roles()
        self.status.connected = True
        with (
            closing(new_admin(kafka)) as admin,
            closing(
                new_consumer(kafka, fetch_max_wait_ms=200, auto_offset_reset="none")
            ) as consumer,
            kafka_errors("read from Kafka"),
            suppress(OffsetOutOfRangeError),
        ):
            topics = look_up(admin, self._settings, roles)
            partitions = list(topics.partitions)
            firsts = consumer.beginning_offsets(partitions, timeout_ms=_TIMEOUT_MS)
            ends = consumer.end_offsets(partitions, timeout_ms=_TIMEOUT_MS)
            spans = {topics.place(at): range(firsts[at], ends[at]) for at in partitions}
            start = resume(self._store, origin_of(self._settings, topics), spans)
            if look_up(admin, self._settings, roles) != topics:
                return
            self._apply(start)
            consumer.assign(partitions)
            for partition in partitions:
                consumer.seek(partition, start.offsets[topics.place(partition)])
            try:
                self._read(admin, consumer, topics)
            except LogTruncationError:
                # The client's word for a remade topic too, which the next `resume` reports.
                if look_up(admin, self._settings, roles) == topics:
                    raise

    def _read(
        self, admin: KafkaAdminClient, consumer: KafkaConsumer, topics: IndexedTopics
    ) -> None:
        status, stored = self.status, self._store.offsets()
        counted = counted_offsets(self._store.facts())
        positions = {at: stored[topics.place(at)] for at in topics.partitions}
        # Posts wait until the deletes so far are known, so that a rebuild shows no deleted post.
        scored = [partition for partition, role in topics.partitions.items() if role == "scored"]
        consumer.pause(*scored)
        # For each topic, a time and the end offsets then. Reaching those moves `read_through`.
        goals: dict[Role, tuple[float, dict[TopicPartition, int]]] = {}
        next_check = 0.0
        while not self._stopping.is_set():
            status.asking_since = time.time()
            if "actions" not in topics.ids and "actions" in self._available_roles():
                return
            if due := time.monotonic() >= next_check:
                next_check, asked = time.monotonic() + _CHECK_SECONDS, time.time()
                ends = consumer.end_offsets(list(topics.partitions), timeout_ms=_TIMEOUT_MS)
                for role in topics.ids:
                    goal = {at: end for at, end in ends.items() if topics.partitions[at] == role}
                    goals.setdefault(role, (asked, goal))
            reread, update = gather(consumer, topics, counted)
            # Positions also pass the offsets that hold no record, which could not be lost.
            for at, before in positions.items():
                if (position := consumer.position(at, _TIMEOUT_MS) or before) != before:
                    positions[at] = update.offsets[topics.place(at)] = position
            # Asked after the poll, so that no record of a new topic can join those of the old.
            if (due or update.offsets) and look_up(admin, self._settings, topics.ids) != topics:
                return
            status.asking_since = None
            if update.offsets:
                self._apply(reread)
                self._apply(update)

            status.lag = sum(max(0, end - positions[at]) for at, end in ends.items())
            for role, (since, goal) in list(goals.items()):
                if all(positions[at] >= end for at, end in goal.items()):
                    status.read_through[role] = since
                    del goals[role]
                    if role == "deleted":
                        consumer.resume(*scored)
                    elif role == "actions":
                        status.actions_refusal = None
            self._store.maintain()
            # After a failed write, only a successful one shows that the store works again.
            if status.problem and (update.offsets or not status.lag):
                log.info("The store is being filled again")
                status.problem = None
            if due:
                self._store.apply(StoreUpdate(facts=status.as_facts()))

    def _apply(self, update: StoreUpdate) -> None:
        """Losses are reported once they are stored, so a repeated attempt counts none twice."""
        for reason, role, records, _, detail in self._store.apply(update):
            topic = self._settings.kafka.topic_names()[role]
            # Nobody can tell what a remade topic held beyond the place that was reached.
            count = None if reason == "topic_remade" else records
            self._losses.record(reason, count, topic=topic, detail=detail)
            if reason == "unreadable":
                self._unreadable.labels(role).inc(records)
