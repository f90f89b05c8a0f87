"""Writing a backup's records to the topics. Doing it twice leaves them as doing it once does."""

import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager

import msgspec
from kafka import KafkaAdminClient, KafkaConsumer, TopicPartition

from stream.inputs.times import spell_time
from stream.kafka.clients import BlockingWriter
from stream.kafka.cluster import identify_topics
from stream.kafka.ranges import read_all, spans_of
from stream.kafka.records import time_of
from stream.messages import Post
from stream.models.records import RESTORING, Versioned
from stream.services.indexer.topics import facts_for_restore, look_up
from stream.services.scorer.sources import topics_to_score
from stream.settings import Settings
from stream.store.interface import ROLES, Role
from stream.store.posts import DAY
from stream.tools.backup.archive import Archive, SavedRecord, TopicPlace
from stream.tools.backup.groups import Groups
from stream.tools.backup.learnt_labels import LabelMove
from stream.tools.backup.saving import Report

SAVED_ROLES = (
    "deleted", "labeled", "models", "watch", "people", "actions", "alerts", "health", "scored",
    "raw", "ingested",
)  # fmt: skip
"""In the order of writing: a source's cursor must never be ahead of its posts."""


class Filler:
    """The topics must exist. They may have other names and partitions than the backup's had."""

    def __init__(
        self, settings: Settings, archive: Archive, admin: KafkaAdminClient, consumer: KafkaConsumer
    ) -> None:
        self._settings, self._archive = settings, archive
        self._admin, self._consumer = admin, consumer
        self._names, self._groups = settings.kafka.topic_names(), Groups(admin, settings.kafka)

    @contextmanager
    def holding_services(self) -> Iterator[None]:
        """Scorers and trainers that start wait until the block has ended well, in any run."""
        topic, key = self._names["models"], RESTORING.encode()
        with BlockingWriter(self._settings.kafka) as writer:
            writer.send(topic, key, msgspec.json.encode(Versioned()), partition=0)
            writer.flush()
            yield
            writer.send(topic, key, None, partition=0)
            writer.flush()

    def place_scorers(self, report: Report) -> None:
        """Without offsets, a scorer that found records in `scored` would report a loss."""
        starts: dict[TopicPartition, int] = {}
        topics = identify_topics(self._admin, topics_to_score(self._settings))
        for name, topic in topics.items():
            done = self._groups.scored_up_to(topic)
            spans = spans_of(self._consumer, name)
            starts |= {at: done.get(at.partition, span.start) for at, span in spans.items()}
        for place in self._archive.manifest.others_topics:
            if place.name in topics and topics[place.name].id == place.id:
                starts |= {TopicPartition(place.name, n): at for n, at in place.offsets.items()}
            else:
                report(
                    f"warning: the old scorers also read {place.name}, which these will not read "
                    "on in. Its posts that they had not scored are not in the backup."
                )
        self._groups.start_scorers_at(starts)

    def write(self, more_rules: Mapping[str, bytes]) -> None:
        # A record that was compressed in its old topic may fit no topic otherwise.
        with BlockingWriter(self._settings.kafka, compression_type="zstd") as writer:
            for role in filter(self._archive.count, SAVED_ROLES):
                self._send(writer, role, self._records(role))
            rules = (SavedRecord(key.encode(), rule, 0) for key, rule in more_rules.items())
            self._send(writer, "watch", rules)

    def store_facts(self) -> dict[str, str]:
        """Those that tie the restored store to these topics."""
        reread: list[Role] = (
            ["labeled", "actions"] if self._archive.count("actions") else ["labeled"]
        )
        topics = look_up(self._admin, self._settings, {*ROLES, *reread})
        ends = {(role, n): end for role in reread for n, end in self._ends(role).items()}
        return facts_for_restore(self._settings, topics, ends)

    def _records(self, role: str) -> Iterable[SavedRecord]:
        if role == "raw":
            return map(_replayed_if_old, self._archive.records(role))
        if role != "models":
            return self._archive.records(role)
        name = self._names["labeled"]
        topic = identify_topics(self._admin, [name])[name]
        move = LabelMove(
            self._archive.manifest.labeled,
            self._archive.records("labeled"),
            TopicPlace(name, topic.id, self._ends("labeled")),
            read_all(self._consumer, name),
        )
        return move.applied_to(self._archive.records(role))

    def _ends(self, role: str) -> dict[int, int]:
        spans = spans_of(self._consumer, self._names[role])
        return {at.partition: span.stop for at, span in spans.items()}

    def _send(self, writer: BlockingWriter, role: str, records: Iterable[SavedRecord]) -> None:
        now = time.time() * 1000  # Kafka refuses a record from a clock that was far ahead.
        for record in records:
            # A scored post holds its own times. Stamped with the old one, it could expire unread.
            keeps_time = role != "scored" and 0 < record.timestamp <= now
            writer.send(
                self._names[role],
                record.key,
                record.value,
                headers=record.headers,
                partition=0 if role == "models" else None,
                timestamp_ms=record.timestamp if keeps_time else None,
            )
        writer.flush()


def _replayed_if_old(record: SavedRecord) -> SavedRecord:
    """With its old timestamp, an unscored post could expire from `raw` before a scorer starts."""
    if not 0 < record.timestamp < (time.time() - DAY) * 1000:
        return record
    post = msgspec.json.decode(record.value or b"", type=Post)
    post.mode, post.created_at = "replay", post.created_at or spell_time(time_of(record))
    return msgspec.structs.replace(record, value=msgspec.json.encode(post), timestamp=0)
