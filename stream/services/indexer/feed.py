"""The indexer's loop. The store holds the offsets, so after any failure it resumes from them."""

import logging
import random
import threading
import time
from contextlib import closing, suppress

from kafka import KafkaAdminClient, TopicPartition
from kafka.errors import LogTruncationError, OffsetOutOfRangeError

from stream.errors import ServiceError
from stream.kafka.clients import kafka_errors, new_admin, new_consumer
from stream.kafka.connection import BrokerAbsentError
from stream.kafka.topics import ensure_topics
from stream.services.indexer.actions import ActionsAccess
from stream.services.indexer.counters import Counters
from stream.services.indexer.reading import Reading
from stream.services.indexer.records import BATCH_RECORDS
from stream.services.indexer.reports import progress_facts, setback_facts
from stream.services.indexer.sharing import GroupRefusedError, Share
from stream.services.indexer.status import IndexerStatus
from stream.services.indexer.topics import IndexedTopics, check_names, look_up, origin_of
from stream.settings import Settings
from stream.store import is_shared
from stream.store.interface import (
    ROLES,
    PostStore,
    StoreDamagedError,
    StoreOvertakenError,
    StoreUnavailableError,
    StoreUpdate,
)

log = logging.getLogger(__name__)

_CHECK_SECONDS, _IDLE_REPORT_SECONDS = 1, 3
_RETRY_SECONDS, _MOST_DOUBLINGS = 2, 3
_JOIN_SECONDS = 30
_CUT_OFF_SECONDS = 30


class Feed:
    """Fills the store from a share of the partitions. Any thread may read its attributes."""

    def __init__(
        self,
        settings: Settings,
        store: PostStore,
        share: Share,
        counters: Counters,
        stopping: threading.Event,
    ) -> None:
        self.status, self.lacks_kafka = IndexerStatus(), False
        self._settings, self._store, self._share = settings, store, share
        self._counters, self._stopping = counters, stopping
        self._is_shared = is_shared(settings)
        self._actions = ActionsAccess(settings.kafka, self.status)
        self._partitions: list[TopicPartition] = []
        self._store_failures = 0
        self._unreadable_since: float | None = None

    def run(self) -> None:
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
            self._check_store()
            self._follow()
        except StoreDamagedError:
            raise
        except StoreOvertakenError:
            log.info("Going back to the store's offsets, which another process has moved")
            self.status.read_through.clear()
        except StoreUnavailableError as error:
            self._pause("store", str(error))
        except ServiceError as error:
            if self._actions.is_denial(error):
                self._actions.go_on_without(error)
                return
            # At the start, anything but an absent broker is a setting to put right.
            if not self.status.connected and not isinstance(error, BrokerAbsentError):
                raise
            if isinstance(error, GroupRefusedError) and not self.status.read_through:
                raise
            self._pause("kafka", str(error))

    def _check_store(self) -> None:
        """A worker that cannot even read the store leaves its partitions to those that can."""
        self._unreadable_since = self._unreadable_since or time.monotonic()
        try:
            check_names(self._store.facts(), self._settings)
        except StoreUnavailableError:
            if time.monotonic() - self._unreadable_since >= _CUT_OFF_SECONDS:
                self._share.leave()
            raise
        self._unreadable_since = None

    def _pause(self, reason: str, problem: str) -> None:
        if problem != self.status.problem:
            log.error("%s", problem)
        self.status.problem, self.status.asking_since = problem, None
        self._counters.pauses.labels(reason).inc()
        self.lacks_kafka, rest = reason == "kafka", float(_RETRY_SECONDS)
        if self._is_shared:
            if not self._unreadable_since:
                with suppress(StoreUnavailableError):
                    self._store.apply(StoreUpdate(facts=setback_facts(problem)))
            if reason == "store":
                # An overloaded cluster gets ever rarer and smaller batches, and not all at once.
                self._store_failures = min(self._store_failures + 1, _MOST_DOUBLINGS)
                rest = 2**self._store_failures * random.uniform(0.5, 1)
        self._stopping.wait(rest)

    def _follow(self) -> None:
        """Returns when asked to stop, or when it must find its place in the topics again."""
        kafka = self._settings.kafka
        ensure_topics(kafka, ROLES)
        roles = self._actions.available_roles()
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
            self.lacks_kafka = False
            origin = origin_of(self._settings, topics)
            reading = Reading(self._store, consumer, topics, partitions, origin)
            if look_up(admin, self._settings, roles) != topics:
                return
            if self._is_shared:
                if set(partitions) - set(self._partitions):
                    self.status.read_through.clear()
                self._partitions = partitions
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
            if "actions" not in topics.ids and "actions" in self._actions.available_roles():
                return
            if due := (now := time.monotonic()) >= next_check:
                next_check = now + _CHECK_SECONDS
                reading.find_ends()
            updates = reading.next_updates(BATCH_RECORDS >> self._store_failures)
            # Asked after the poll, so that no record of a new topic can join those of the old.
            if (due or updates) and look_up(admin, self._settings, topics.ids) != topics:
                return
            status.asking_since = None
            if self._share.partitions(topics) != partitions:
                return
            for update in updates:
                self._apply(update)
                busy_until = time.monotonic() + _IDLE_REPORT_SECONDS

            reports = due and (not self._is_shared or now < busy_until or now >= next_report)
            if updates or reports or reading.awaits_deletes:
                if not reading.agrees_with_store():
                    raise StoreOvertakenError
                self._share.commit(reading.positions)
            self._note_progress(reading, has_written=bool(updates))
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
            status.problem, self._store_failures = None, max(0, self._store_failures - 1)

    def _report(self, reading: Reading) -> None:
        if not self._is_shared:
            self._store.apply(StoreUpdate(facts=self.status.as_facts()))
        elif not self.status.problem and reading.positions:
            facts = progress_facts(reading.reports(), self.status.actions_refusal)
            self._store.apply(StoreUpdate(facts=facts))

    def _apply(self, update: StoreUpdate) -> None:
        """Losses are reported once they are stored, so a repeated attempt counts none twice."""
        self._counters.add_losses(self._store.apply(update))
