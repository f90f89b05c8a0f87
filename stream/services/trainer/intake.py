"""Keeps the index of labels in step with the records of `labeled` and `deleted`."""

import logging
from collections import deque
from collections.abc import Collection, Mapping, Sequence
from itertools import takewhile

from stream.inputs.payloads import RejectedRecord, parse_label
from stream.kafka.records import Record, RecordBatch, derived_id
from stream.messages import Labeled
from stream.recent_ids import RecentIds
from stream.services.trainer.accuracy import judged_at_once
from stream.services.trainer.label_topic import LabelTopic
from stream.services.trainer.metrics import UNKNOWN_LABEL, TrainerMetrics
from stream.services.trainer.window import (
    LabelEntry,
    LabelIndex,
    RecordKey,
    entry_for,
    is_allowed,
    unknown_classes,
)
from stream.settings.trainer import TrainerSettings

log = logging.getLogger(__name__)

Parsed = Labeled | RejectedRecord | None


class LabelIntake:
    """Takes each record once, however often a rebalance has the topics read again.

    It serves one life of the topics. When either is made again, a new intake takes over.

    Attributes:
        topic_id: that of `labeled`.
        first_offsets: where each partition of `labeled` begins.
        checked: for each, the offset below which bad labels are in `dead` already.
    """

    def __init__(
        self, settings: TrainerSettings, topic: LabelTopic, metrics: TrainerMetrics
    ) -> None:
        self._settings, self._topic, self._metrics = settings, topic, metrics
        self._deleted = RecentIds(settings.remembered_ids)
        self._to_erase: set[RecordKey] = set()
        self._unjudged: deque[tuple[int, Labeled]] = deque(maxlen=judged_at_once(settings))
        self.topic_id = topic.identify()
        self.index = LabelIndex()
        self.next_offsets: dict[tuple[str, int], int] = {}
        self.first_offsets: dict[int, int] = {}
        self.checked: dict[int, int] = {}
        self.dead_letters = 0

    @property
    def label_offsets(self) -> dict[int, int]:
        """How far each partition of `labeled` has been taken."""
        return self._of_labeled(self.next_offsets)

    def take(self, batch: RecordBatch, classes: Collection[str]) -> None:
        """`classes` are those of the model in use."""
        place = (batch.topic, batch.partition)
        taken = self.next_offsets.get(place, 0)
        fresh = [record for record in batch.records if record.offset >= taken]
        if batch.topic == self._topic.names.deleted:
            self._take_deletes([_key(each) for each in fresh if each.value is not None])
        elif fresh:
            self._take_labels(batch.partition, fresh, classes)
        self.next_offsets[place] = max(taken, batch.end)

    def expire(self, spans: Mapping[tuple[str, int], range]) -> None:
        """Forget the labels that a retention limit has removed, given the offsets that are left."""
        self.first_offsets = self._of_labeled({at: span.start for at, span in spans.items()})
        for partition, first in self.first_offsets.items():
            self._forget_below(partition, first)

    def erase_deleted(self) -> None:
        """Write a null for each deleted post's label.

        That removes its text from `labeled`, and keeps it out once the delete has expired. Call
        this only when the topic has been read, since the null may be there already.
        """
        self._topic.erase(self._to_erase)
        self._to_erase.clear()

    def read(self, entries: Sequence[LabelEntry]) -> list[Labeled] | None:
        """The labels themselves, from the topic. None if some are gone: the index then changes."""
        found: dict[int, Labeled] = {}
        for partition in {entry.partition for entry in entries}:
            offsets = [entry.offset for entry in entries if entry.partition == partition]
            for record in self._topic.read(partition, offsets):
                if isinstance(label := self._parse(partition, record), Labeled):
                    found[entry_for(label, partition, record.offset).fingerprint] = label
        gone = {(each.partition, each.offset) for each in entries if each.fingerprint not in found}
        if not gone:
            return [found[entry.fingerprint] for entry in entries]
        self.expire(self._topic.spans())
        for partition in {partition for partition, _ in gone}:
            for key, entry in list(self.index.oldest_first(partition)):
                if (partition, entry.offset) in gone:
                    self._drop(key, "expired")
        return None

    def unjudged(self) -> dict[int, Labeled]:
        """The latest `sample` labels that have come since the last call, by fingerprint."""
        labels = dict(self._unjudged)
        self._unjudged.clear()
        return labels

    def _of_labeled(self, offsets: Mapping[tuple[str, int], int]) -> dict[int, int]:
        labeled = self._topic.names.labeled
        return {partition: at for (topic, partition), at in offsets.items() if topic == labeled}

    def _forget_below(self, partition: int, offset: int) -> None:
        expired = takewhile(
            lambda pair: pair[1].offset < offset, self.index.oldest_first(partition)
        )
        for key, _ in list(expired):
            self._drop(key, "expired")

    def _take_deletes(self, post_ids: list[str]) -> None:
        for post_id in post_ids:
            self._deleted.add(post_id)
            for key in self.index.keys_of(post_id):
                self._withdraw(key, "deleted")
                self._to_erase.add(key)

    def _take_labels(self, partition: int, records: list[Record], classes: Collection[str]) -> None:
        parsed = [self._parse(partition, record) for record in records]
        # First, so that a failed write leaves the batch untouched, to be taken again.
        self._reject(partition, records, parsed, classes)
        post_ids = [
            label.id if isinstance(label, Labeled) else _key(record)
            for record, label in zip(records, parsed, strict=True)
        ]
        deleted = self._deleted.among(post_ids)
        for record, label, post_id in zip(records, parsed, post_ids, strict=True):
            key = RecordKey(partition, _key(record) or post_id)
            self._to_erase.discard(key)
            if isinstance(label, Labeled) and not unknown_classes(label, classes):
                self._metrics.received.labels(label.origin).inc()
            if label is None:
                self._take_null(key)
            elif post_id in deleted:
                self._drop(key, "unusable")
                self._to_erase.add(key)
                self._metrics.skipped.labels("deleted").inc(isinstance(label, Labeled))
            elif isinstance(label, Labeled) and is_allowed(label, self._settings):
                self._keep(key, label, entry_for(label, partition, record.offset, record.timestamp))
            else:
                # It still replaces the key's earlier label, as it will in compaction. And it is
                # indexed, because a delete must erase its text too.
                self._drop(key, "unusable")
                offset, timestamp = record.offset, record.timestamp
                self.index.put(key, LabelEntry(post_id, partition, offset, offset, timestamp))
                self._metrics.skipped.labels("x_api").inc(isinstance(label, Labeled))

    def _take_null(self, key: RecordKey) -> None:
        self._withdraw(key, "null")
        # The post may have a label under another key, which would outlive this null.
        for other in self.index.keys_of(key.key):
            if other.partition == key.partition:
                self._withdraw(other, "null")
                self._to_erase.add(other)

    def _keep(self, key: RecordKey, label: Labeled, entry: LabelEntry) -> None:
        earlier = self.index.put(key, entry)
        if earlier and earlier.fingerprint == entry.fingerprint:
            entry.first_offset = earlier.first_offset
            self._metrics.skipped.labels("unchanged").inc()
            return
        if earlier and earlier.classes:
            same_text = earlier.text_hash == entry.text_hash
            self._metrics.dropped.labels("relabelled" if same_text else "other_text").inc()
        if label.origin == "sample":
            self._unjudged.append((entry.fingerprint, label))

    def _withdraw(self, key: RecordKey, reason: str) -> None:
        if (entry := self.index.remove(key)) and entry.classes:
            self._metrics.withdrawn.labels(reason).inc()

    def _drop(self, key: RecordKey, reason: str) -> None:
        if (entry := self.index.remove(key)) and entry.classes:
            self._metrics.dropped.labels(reason).inc()

    def _parse(self, partition: int, record: Record) -> Parsed:
        if record.value is None:
            return None
        topic, key = self._topic.names.labeled, (record.key or b"").decode(errors="replace")
        try:
            return parse_label(record.value, lambda: key or derived_id(topic, partition, record))
        except RejectedRecord as error:
            return error

    def _reject(
        self, partition: int, records: list[Record], parsed: list[Parsed], classes: Collection[str]
    ) -> None:
        checked = self.checked.get(partition, 0)
        problems = [
            (record, *problem)
            for record, label in zip(records, parsed, strict=True)
            if record.offset >= checked and (problem := _problem(label, classes))
        ]
        if problems:
            self._topic.send_to_dead(partition, problems)
            record, _, detail = problems[0]
            log.warning(
                "Sent %d bad label(s) to %s. The first is at offset %d: %s",
                len(problems),
                self._topic.names.dead,
                record.offset,
                detail,
            )
        self.dead_letters += len(problems)
        for _, reason, _ in problems:
            self._metrics.dead.labels(reason).inc()
        self.checked[partition] = max(checked, records[-1].offset + 1)


def _key(record: Record) -> str:
    """Any bytes survive this, so that a null can be written under the very same key."""
    return (record.key or b"").decode(errors="surrogateescape")


def _problem(label: Parsed, classes: Collection[str]) -> tuple[str, str] | None:
    if isinstance(label, RejectedRecord):
        return label.reason, str(label)
    if label and (unknown := unknown_classes(label, classes)):
        return UNKNOWN_LABEL, f"{unknown[0][:40]!r} is not one of {', '.join(classes)}"
    return None
