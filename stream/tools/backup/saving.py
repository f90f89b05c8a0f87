"""Making a backup while posts flow.

Nothing is paused, so the order of the steps is what makes it whole. Each place is read before the
one that its records move on to: the sources' cursors, `raw`, `scored`, the store. A record that
moves meanwhile is then met twice and never missed, and a repeat counts once. The other topics come
last, since a restored store reads them again and must not be taken back in time.
"""

import sys
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from datetime import UTC, datetime
from importlib.metadata import version
from typing import Any

from kafka import KafkaAdminClient, KafkaConsumer

from ensemble.errors import InputError
from stream.errors import ServiceError
from stream.inputs.times import spell_time
from stream.kafka.clients import new_admin, new_consumer
from stream.kafka.cluster import identify_topics
from stream.kafka.connection import wait_for_broker
from stream.kafka.ranges import spans_of
from stream.kafka.topics import ROLES
from stream.messages import Delete
from stream.models.records import RESTORING
from stream.models.restoring import UNFINISHED_RESTORE
from stream.recent_ids import RecentIds
from stream.services.indexer.topics import check_names, look_up, origin_of, resume
from stream.services.scorer.sources import topics_to_score
from stream.settings import Settings
from stream.store import dump
from stream.store.dump import DumpRecord
from stream.store.interface import PostStore
from stream.tools.backup import reading
from stream.tools.backup.archive import (
    FORMAT,
    STORE,
    ArchiveWriter,
    Manifest,
    SavedRecord,
    TopicPlace,
    member_of,
)
from stream.tools.backup.groups import Groups
from stream.tools.backup.reading import Spans, Unscored, key_text, undeleted

Report = Callable[[str], None]

# `models` is before `labeled`, or a model would seem to have learnt labels that were withdrawn.
_TABLES = ("watch", "models", "labeled", "actions", "people", "alerts", "health")
_MOST_DELETES = 2**40  # All of them, at eight bytes each.


def back_up(
    settings: Settings,
    store: PostStore | None,
    carried_settings: dict[str, Any],
    archive: ArchiveWriter,
    report: Report,
) -> Counter[type[DumpRecord]]:
    """Fill the archive. Returns how many records of each kind the store gave."""
    kafka = settings.kafka
    wait_for_broker(kafka)
    with (
        closing(new_admin(kafka)) as admin,
        closing(new_consumer(kafka, fetch_max_wait_ms=50)) as consumer,
    ):
        backup = _Backup(settings, admin, consumer, archive, report)
        archive.describe(backup.run(store), carried_settings)
    return backup.stored


class _Backup:
    def __init__(
        self,
        settings: Settings,
        admin: KafkaAdminClient,
        consumer: KafkaConsumer,
        archive: ArchiveWriter,
        report: Report,
    ) -> None:
        self.stored: Counter[type[DumpRecord]] = Counter()
        self._settings, self._admin, self._consumer = settings, admin, consumer
        self._archive, self._report = archive, report
        self._names, self._groups = settings.kafka.topic_names(), Groups(admin, settings.kafka)
        self._deleted = RecentIds(_MOST_DELETES)

    def run(self, store: PostStore | None) -> Manifest:
        began, names = datetime.now(UTC).replace(microsecond=0), self._names
        if store:
            check_names(store.facts(), self._settings)
        if not (labeled := identify_topics(self._admin, [names["labeled"]]).get(names["labeled"])):
            raise InputError(
                f"There is no topic {names['labeled']} at {self._settings.kafka.bootstrap}, so no "
                "deployment to back up. Check --data, or --config, --bootstrap and --prefix."
            )
        self._save("ingested", self._whole("ingested"))
        places = {name: self._scored_up_to(name) for name in topics_to_score(self._settings)}
        raw = None if self._settings.kafka.read_only else places.pop(names["raw"])
        self._save_posts_under_way(raw, store)
        if store:
            with closing(store.dump()) as records:
                kept = undeleted(dump.unframed(records), _dumped_post, self._deleted)
                self._archive.add(STORE, dump.framed(self._noting(kept)))
        for role in _TABLES:
            self._save(role, self._table(role))
        first = {at.partition: span.start for at, span in self._spans("labeled").items()}
        return Manifest(
            format=FORMAT,
            release=version("polarity-stream"),
            made_at=began,
            labeled=TopicPlace(names["labeled"], labeled.id, first),
            others_topics=[place for place in places.values() if place],
        )

    def _save_posts_under_way(self, raw: TopicPlace | None, store: PostStore | None) -> None:
        """Those not yet scored or not yet stored, and every delete."""
        unscored = _from(raw.offsets, self._spans("raw")) if raw else {}
        unstored = _from(self._stored_up_to(store) if store else {}, self._spans("scored"))
        reader = Unscored(self._settings.scorer, self._names["raw"])
        self._save("deleted", self._deletes(reader, unscored))
        posts = reader.posts(reading.records_in(self._consumer, unscored))
        self._save("raw", undeleted(posts, key_text, self._deleted))
        scored = reading.records_in(self._consumer, unstored)
        self._save("scored", undeleted(scored, reading.scored_post, self._deleted))
        if reader.rejected:
            self._report(
                f"warning: {reader.rejected:,} unscored record(s) of {self._names['raw']} are left "
                "out, since these settings find no post in them. A scorer sends such to `dead`."
            )

    def _scored_up_to(self, name: str) -> TopicPlace | None:
        topic = identify_topics(self._admin, [name]).get(name)
        return TopicPlace(name, topic.id, self._groups.scored_up_to(topic)) if topic else None

    def _stored_up_to(self, store: PostStore) -> dict[int, int]:
        """Where an indexer would read on in `scored`, which may have been made anew."""
        topics = look_up(self._admin, self._settings, ["scored"])
        origin = origin_of(self._settings, topics)
        # With the true ends, a store that moved on meanwhile would seem to be past them.
        spans = {topics.place(at): range(sys.maxsize) for at in topics.partitions}
        return {number: at for (_, number), at in resume(store, origin, spans).offsets.items()}

    def _deletes(self, reader: Unscored, unscored: Spans) -> Iterator[SavedRecord]:
        """With those that wait in `raw`, as the scorer would write them."""
        for record in self._whole("deleted"):
            if record.value is not None:
                self._deleted.add(key_text(record))
            yield record
        for item, timestamp in reader.items(reading.records_in(self._consumer, unscored)):
            if isinstance(item, Delete):
                self._deleted.add(item.id)
                second = min(timestamp / 1000, time.time()) if timestamp > 0 else time.time()
                when = spell_time(datetime.fromtimestamp(second, UTC), "milliseconds")
                yield SavedRecord(item.id.encode(), when.encode(), int(second * 1000))

    def _noting(self, records: Iterable[DumpRecord]) -> Iterator[DumpRecord]:
        for record in records:
            self.stored[type(record)] += 1
            if isinstance(record, dump.SavedDelete):
                self._deleted.add(record.id)
            yield record

    def _table(self, role: str) -> Iterator[SavedRecord]:
        records = self._whole(role)
        if role == "labeled":
            records = reading.with_label_keys(records, self._names[role])
        records = reading.latest(records, self._archive.folder)
        if role == "models":
            return map(_refusing_restore_mark, records)
        post_id = {"labeled": reading.labelled_post, "actions": reading.handled_post}.get(role)
        return undeleted(records, post_id, self._deleted) if post_id else records

    def _whole(self, role: str) -> Iterator[SavedRecord]:
        yield from reading.records_in(self._consumer, self._spans(role))

    def _spans(self, role: str) -> Spans:
        # The consumer would take a forbidden topic for a missing one.
        exists = identify_topics(self._admin, [self._names[role]])
        return spans_of(self._consumer, self._names[role]) if exists else {}

    def _save(self, role: str, records: Iterable[SavedRecord]) -> None:
        try:
            self._archive.add(member_of(role), records)
        except ServiceError as error:
            # A deployment made for an earlier release runs without the later topics.
            if role in ROLES or not reading.is_forbidden(error):
                raise
            self._report(f"warning: {self._names[role]} is left out. {error}")


def _from(offsets: dict[int, int], spans: Spans) -> Spans:
    """The rest of each partition. All of it, if the offset is not one of its own."""
    starts = {at: offsets.get(at.partition, 0) for at in spans}
    return {
        at: range(starts[at], span.stop) if span.start <= starts[at] <= span.stop else span
        for at, span in spans.items()
    }


def _refusing_restore_mark(record: SavedRecord) -> SavedRecord:
    """With --no-store, nothing else keeps half a backup from replacing the whole one."""
    if key_text(record) == RESTORING and record.value is not None:
        raise InputError(UNFINISHED_RESTORE)
    return record


def _dumped_post(record: DumpRecord) -> str | None:
    if isinstance(record, dump.SavedPost):
        return record.post.id
    if isinstance(record, dump.SavedLabel | dump.SavedHandling | dump.SavedNote):
        return record.id
    return None
