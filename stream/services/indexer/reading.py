"""Reading some partitions into the store, from the offsets that it has for them."""

import time

from kafka import KafkaConsumer, TopicPartition

from stream.services.indexer.records import gather
from stream.services.indexer.reports import PartitionReport, Reports
from stream.services.indexer.topics import (
    IndexedTopics,
    Place,
    counted_facts,
    counted_offsets,
    resume_from,
)
from stream.store import RESTORING
from stream.store.interface import PostStore, Role, StoreUnavailableError, StoreUpdate

_TIMEOUT_MS = 10_000
_WAIT_FOR_OTHERS_SECONDS = 60


class Reading:
    """It lasts while the topics, the partitions and their stored offsets are as it left them."""

    def __init__(
        self,
        store: PostStore,
        consumer: KafkaConsumer,
        topics: IndexedTopics,
        partitions: list[TopicPartition],
        origin: dict[str, str],
    ) -> None:
        self._store, self._consumer, self._topics = store, consumer, topics
        # Read before the ends, or what the last owner stores meanwhile would seem to be past them.
        facts, self._stored = store.facts(), store.offsets()
        if RESTORING in facts:
            raise StoreUnavailableError(f"A backup is being restored into {store.name}.")
        everything = list(topics.partitions)
        firsts = consumer.beginning_offsets(everything, timeout_ms=_TIMEOUT_MS)
        ends = consumer.end_offsets(everything, timeout_ms=_TIMEOUT_MS)
        spans = {topics.place(at): range(firsts[at], ends[at]) for at in partitions}
        self.start = resume_from(facts, self._stored, origin, spans)
        """To be stored before `begin`."""
        self._counted = counted_offsets(facts)
        self.earlier = Reports.of(facts)
        self.positions = {at: self.start.offsets[topics.place(at)] for at in partitions}
        self.read_through: dict[Role, float] = {}
        self._ends = {at: ends[at] for at in partitions}
        # For each topic, a time and the end offsets then. Reaching those moves `read_through`.
        self._goals: dict[Role, tuple[float, dict[TopicPartition, int]]] = {}
        self._deletes = {at: end for at, end in ends.items() if topics.partitions[at] == "deleted"}
        self._patient_until = time.monotonic() + _WAIT_FOR_OTHERS_SECONDS

    def begin(self) -> None:
        """Posts wait until the deletes so far are stored, so a rebuild shows no deleted post."""
        self._consumer.assign(list(self.positions))
        for partition, offset in self.positions.items():
            self._consumer.seek(partition, offset)
        self._consumer.pause(*self._of_role("scored"))

    @property
    def lag(self) -> int:
        return sum(map(self._lag_of, self.positions))

    @property
    def awaits_deletes(self) -> bool:
        return bool(self._consumer.paused())

    def find_ends(self) -> None:
        asked = time.time()
        if self.positions:
            self._ends = self._consumer.end_offsets(list(self.positions), timeout_ms=_TIMEOUT_MS)
        for role in self._topics.ids:
            self._goals.setdefault(
                role, (asked, {at: self._ends[at] for at in self._of_role(role)})
            )

    def next_updates(self, most: int) -> list[StoreUpdate]:
        """One for any records whose losses were counted before, and one for any others.

        Each moves the offsets past its own records. Otherwise a partition's last owner could put
        older ones over the first's, and the second would not notice.
        """
        reread, fresh = gather(self._consumer, self._topics, self._counted, most)
        for at, before in self.positions.items():
            place = self._topics.place(at)
            # Positions also pass the offsets that hold no record, which could not be lost.
            self.positions[at] = after = self._consumer.position(at, _TIMEOUT_MS) or before
            first_fresh = min(max(before, self._counted.get(place, 0)), after)
            for update, start, end in (reread, before, first_fresh), (fresh, first_fresh, after):
                if start != end:
                    update.expected_offsets[place], update.offsets[place] = start, end
        fresh.facts = counted_facts(fresh.offsets)
        return [update for update in (reread, fresh) if update.offsets]

    def agrees_with_store(self) -> bool:
        """False after a rebuild or a restore, or a late write by a partition's last owner."""
        self._counted, self._stored = counted_offsets(self._store.facts()), self._store.offsets()
        return all(self._stored_offset(at) == offset for at, offset in self.positions.items())

    def note_progress(self) -> None:
        """Call it when all that was read has been stored."""
        for role, (since, goal) in list(self._goals.items()):
            if all(self.positions[at] >= end for at, end in goal.items()):
                self.read_through[role] = since
                del self._goals[role]
        if self.awaits_deletes and "deleted" in self.read_through:
            are_stored = all(
                (self._stored_offset(at) or 0) >= end for at, end in self._deletes.items()
            )
            # A delete wins whenever it comes, so another worker's trouble need not stop the posts.
            if are_stored or time.monotonic() > self._patient_until:
                self._consumer.resume(*self._of_role("scored"))

    def reports(self) -> dict[Place, PartitionReport]:
        """Until it has caught up with a partition, the last owner's word on that stands."""
        reports = {}
        for at in self.positions:
            earlier = self.earlier.partitions.get(place := self._topics.place(at))
            through = self.read_through.get(place[0], earlier.read_through if earlier else None)
            reports[place] = PartitionReport(time.time(), self._lag_of(at), through)
        return reports

    def _of_role(self, role: Role) -> list[TopicPartition]:
        return [at for at in self.positions if self._topics.partitions[at] == role]

    def _lag_of(self, partition: TopicPartition) -> int:
        return max(0, self._ends[partition] - self.positions[partition])

    def _stored_offset(self, partition: TopicPartition) -> int | None:
        return self._stored.get(self._topics.place(partition))
