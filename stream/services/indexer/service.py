"""The indexer's loop. The store holds the offsets, so after any failure it resumes from them."""

import logging
import queue
import random
import threading
import time
from collections.abc import Callable
from contextlib import ExitStack, closing, suppress
from functools import partial

from kafka import KafkaAdminClient, TopicPartition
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
from stream.services.indexer.lookout import Lookout
from stream.services.indexer.maintenance import keep_maintained
from stream.services.indexer.reading import Reading
from stream.services.indexer.rebuild import Confirm, open_to_index
from stream.services.indexer.records import BATCH_RECORDS
from stream.services.indexer.reports import progress_facts, setback_facts
from stream.services.indexer.sharing import GroupRefusedError, GroupShare, Share
from stream.services.indexer.status import IndexerStatus, StoreCollector
from stream.services.indexer.topics import (
    ALL_ROLES,
    IndexedTopics,
    actions_refusal,
    check_names,
    look_up,
    origin_of,
)
from stream.settings import Settings
from stream.store import is_shared
from stream.store.interface import (
    ROLES,
    PostStore,
    Role,
    StoreDamagedError,
    StoreUnavailableError,
    StoreUpdate,
)

log = logging.getLogger(__name__)

_CHECK_SECONDS, _IDLE_REPORT_SECONDS = 1, 3
_RETRY_SECONDS = 2
_RETRY_REFUSED_SECONDS = 30
_JOIN_SECONDS = 30
_MOST_DOUBLINGS = 3


def run_indexer(settings: Settings, rebuild: Confirm | None) -> None:
    """Fill the store until interrupted, with no page."""
    store, registry = open_to_index(settings, rebuild), new_registry()
    failures: queue.Queue[Exception] = queue.Queue()
    with ExitStack() as running:
        indexer = Indexer(settings, store, registry, "indexer", own_observer(settings, running))
        facts = Lookout(settings, store).facts
        registry.register(StoreCollector(store, lambda: indexer.status, facts))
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

    With a shared store it is one of several workers, and `status` covers its own partitions.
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
        with suppress(StoreUnavailableError):  # It is checked again before anything is read.
            check_names(store.facts(), settings)
        self.status = IndexerStatus()
        self._settings, self._store = settings, store
        self._stopping, self._running = threading.Event(), ExitStack()
        self._is_shared = is_shared(settings)
        self._share = GroupShare(settings) if self._is_shared else Share()
        self._ask_for_actions_at = 0.0
        self._lacks_kafka = False
        self._refusals = 0
        """How many times in a row a shared store has failed."""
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
        self._running.callback(self._share.close)
        jobs: dict[str, Callable[[], None]] = {"indexer": self._run}
        if self._is_shared:
            jobs["maintenance"] = partial(
                keep_maintained, self._store, self._maintains, self._stopping
            )
        if self._history:
            jobs["history"] = partial(self._history.run, self._keeps_history, self._stopping)

        def run(job: Callable[[], None]) -> None:
            try:
                job()
            except Exception as error:
                on_fatal(error)

        self._threads = [
            threading.Thread(target=run, args=[job], name=name, daemon=True)
            for name, job in jobs.items()
        ]
        for thread in self._threads:
            thread.start()

    def stop(self) -> bool:
        """Returns whether its threads have ended, so that the store may be closed."""
        self._stopping.set()
        for thread in self._threads:
            thread.join(timeout=3)
        self._running.close()
        return not any(thread.is_alive() for thread in self._threads)

    def _maintains(self) -> bool:
        """Without Kafka there may be no leader, and only expiry frees a full disk."""
        return self._share.leads() or self._lacks_kafka

    def _keeps_history(self) -> bool:
        # A worker that is cut off from Kafka is not told that another has taken the lead.
        is_cut_off = self._is_shared and (self._lacks_kafka or self.status.silence())
        # Until a topic has been read, the store may belong to another cluster and its rules.
        return bool(self.status.read_through) and self._share.leads() and not is_cut_off

    def _run(self) -> None:
        try:
            while not self._stopping.is_set():
                self._attempt()
        finally:
            last = setback_facts(None) if self._is_shared else self.status.as_facts(stopped=True)
            with suppress(ServiceError):
                self._store.apply(StoreUpdate(facts=last))

    def _attempt(self) -> None:
        try:
            if not self._is_shared:
                # Posts expire with the broker away too, which is what frees a full disk.
                self._store.maintain()
                self._store.apply(StoreUpdate(facts=self.status.as_facts()))
            check_names(self._store.facts(), self._settings)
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
            if isinstance(error, GroupRefusedError) and not self.status.read_through:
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
        self._lacks_kafka, rest = reason == "kafka", float(_RETRY_SECONDS)
        if self._is_shared:
            with suppress(StoreUnavailableError):
                self._store.apply(StoreUpdate(facts=setback_facts(problem)))
            if reason == "store":
                # An overloaded cluster gets ever rarer and smaller batches, and not all at once.
                self._refusals = min(self._refusals + 1, _MOST_DOUBLINGS)
                rest = 2**self._refusals * random.uniform(0.5, 1)
        self._stopping.wait(rest)

    def _follow(self) -> None:
        """Returns when asked to stop, or when it must find its place in the topics again."""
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
            if (partitions := self._wait_for_share(topics)) is None:
                return
            self._lacks_kafka = False
            origin = origin_of(self._settings, topics)
            reading = Reading(self._store, consumer, topics, partitions, origin)
            if look_up(admin, self._settings, roles) != topics:
                return
            if self._is_shared:
                places = set(map(topics.place, topics.partitions))
                reading.start.facts |= reading.earlier.facts_to_list(places)
                log.info("Reading %s of the %s partitions", len(partitions), len(places))
            self._apply(reading.start)
            if not reading.agrees_with_store():
                return
            reading.begin()
            try:
                self._read(admin, reading, topics)
            except LogTruncationError:
                # The client's word for a remade topic too, which the next `resume` reports.
                if look_up(admin, self._settings, roles) == topics:
                    raise

    def _wait_for_share(self, topics: IndexedTopics) -> list[TopicPartition] | None:
        deadline = time.monotonic() + _JOIN_SECONDS
        while (partitions := self._share.partitions(topics)) is None:
            if self._stopping.wait(0.05):
                break
            if time.monotonic() > deadline:
                raise ServiceError(
                    "Kafka has not let this indexer into its group. Check the broker and its log."
                )
        return partitions

    def _read(self, admin: KafkaAdminClient, reading: Reading, topics: IndexedTopics) -> None:
        status, partitions = self.status, list(reading.positions)
        next_check = next_report = 0.0
        busy_until = time.monotonic() + _IDLE_REPORT_SECONDS
        while not self._stopping.is_set():
            status.asking_since = time.time()
            if "actions" not in topics.ids and "actions" in self._available_roles():
                return
            if due := (now := time.monotonic()) >= next_check:
                next_check = now + _CHECK_SECONDS
                reading.find_ends()
            reread, update = reading.next_batch(BATCH_RECORDS >> self._refusals)
            # Asked after the poll, so that no record of a new topic can join those of the old.
            if (due or update.offsets) and look_up(admin, self._settings, topics.ids) != topics:
                return
            status.asking_since = None
            if self._share.partitions(topics) != partitions:
                return
            if update.offsets:
                if reread != StoreUpdate(reread=True):
                    self._apply(reread)
                self._apply(update)
                busy_until = time.monotonic() + _IDLE_REPORT_SECONDS

            reports = due and (not self._is_shared or now < busy_until or now >= next_report)
            if update.offsets or reports or reading.awaits_deletes:
                if not reading.agrees_with_store():
                    log.info("Going back to the store's offsets, which another process has moved")
                    return
                self._share.commit(reading.positions)
            self._note_progress(reading, has_written=bool(update.offsets))
            if not self._is_shared:
                self._store.maintain()
            if reports:
                next_report = now + _IDLE_REPORT_SECONDS
                self._report(reading)

    def _note_progress(self, reading: Reading, has_written: bool) -> None:
        status = self.status
        reading.note_progress()
        status.lag = reading.lag
        status.read_through.update(reading.read_through)
        if "actions" in reading.read_through:
            status.actions_refusal = None
        # After a failed write, only a successful one shows that the store works again.
        if has_written or not status.lag:
            if status.problem:
                log.info("The store is being filled again")
            status.problem, self._refusals = None, max(0, self._refusals - 1)

    def _report(self, reading: Reading) -> None:
        if not self._is_shared:
            self._store.apply(StoreUpdate(facts=self.status.as_facts()))
        elif not self.status.problem and reading.positions:
            facts = progress_facts(reading.reports(), self.status.actions_refusal)
            self._store.apply(StoreUpdate(facts=facts))

    def _apply(self, update: StoreUpdate) -> None:
        """Losses are reported once they are stored, so a repeated attempt counts none twice."""
        for reason, role, records, _, detail in self._store.apply(update):
            topic = self._settings.kafka.topic_names()[role]
            # Nobody can tell what a remade topic held beyond the place that was reached.
            count = None if reason == "topic_remade" else records
            self._losses.record(reason, count, topic=topic, detail=detail)
            if reason == "unreadable":
                self._unreadable.labels(role).inc(records)
