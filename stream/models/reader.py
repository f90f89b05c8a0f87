"""Reads the `models` topic: its catalog, and any one model on demand."""

import hashlib

from kafka import TopicPartition
from kafka.consumer.fetcher import ConsumerRecord

import ensemble
from ensemble.errors import ModelFileError, NewerModelError
from stream.kafka.clients import kafka_errors, new_consumer
from stream.kafka.ranges import read_until
from stream.kafka.topics import Topics
from stream.models import records
from stream.models.catalog import Catalog, ChunkPlace
from stream.models.records import STARTER, Manifest, UnusableModelError
from stream.settings.kafka import KafkaSettings


class ModelReader:
    """A consumer in no group, for one thread.

    Chunks are dropped as they pass and fetched again when wanted, so memory does not depend on
    how many models the topic holds.
    """

    def __init__(self, settings: KafkaSettings) -> None:
        self.catalog = Catalog()
        # The order of all records matters, so further partitions of an existing topic go unused.
        self.partition = TopicPartition(Topics.named_by(settings).models, 0)
        self._next_offset = 0
        self._consumer = new_consumer(settings, fetch_max_wait_ms=200)
        self._consumer.assign([self.partition])

    def catch_up(self) -> Catalog:
        """Read all that has been written so far."""
        with kafka_errors(f"read {self.partition.topic}"):
            end = self._consumer.end_offsets([self.partition], timeout_ms=30_000)[self.partition]
        if end < self._next_offset:  # The topic was deleted and made again.
            self.catalog, self._next_offset = Catalog(), 0
            self._consumer.seek(self.partition, 0)
        for record in read_until(self._consumer, self.partition, end):
            self._apply(record)
        return self.catalog

    def wait_for_news(self, seconds: float) -> bool:
        """Wait for a record. If one comes, catch up and return True."""
        with kafka_errors(f"read {self.partition.topic}"):
            news = self._consumer.poll(timeout_ms=seconds * 1000).get(self.partition, ())
        for record in news:
            self._apply(record)
        if news:
            self.catch_up()
        return bool(news)

    def load(self, version: str) -> "ensemble.Model":
        """The model, checked against its manifest. Raises `UnusableModelError`."""
        if version == STARTER:
            return ensemble.load()
        try:
            model = ensemble.Model.from_bytes(self._download(self._manifest(version)))
        except NewerModelError as error:
            raise UnusableModelError("newer_format", str(error).rstrip(".")) from None
        except ModelFileError as error:
            raise UnusableModelError("corrupt", str(error).rstrip(".")) from None
        except MemoryError:
            raise UnusableModelError("oversize", "it does not fit in memory") from None
        if model.version != version:
            raise UnusableModelError("corrupt", f"its file holds version {model.version}")
        return model

    def close(self) -> None:
        self._consumer.close(timeout_ms=1000)

    def _apply(self, record: ConsumerRecord) -> None:
        if record.offset < self._next_offset:  # The consumer began again, on a new topic.
            self.catalog = Catalog()
        key = (record.key or b"").decode(errors="replace")
        self.catalog.apply(key, record.value, ChunkPlace(record.offset, record.timestamp / 1000))
        self._next_offset = record.offset + 1

    def _manifest(self, version: str) -> Manifest:
        if error := self.catalog.unreadable.get(records.MANIFEST + version):
            raise UnusableModelError(error.reason, str(error))
        if not (manifest := self.catalog.manifests.get(version)):
            raise UnusableModelError("partial", "its manifest is missing")
        if manifest.size > records.MAX_MODEL_BYTES:
            raise UnusableModelError(
                "oversize", f"it has {manifest.size:,} bytes, over {records.MAX_MODEL_BYTES:,}"
            )
        return manifest

    def _download(self, manifest: Manifest) -> bytes:
        missing = UnusableModelError("partial", f"some of its {manifest.chunks} chunks are missing")
        if not 0 < manifest.chunks <= len(self.catalog.chunks):
            raise missing
        keys = [records.chunk_key(manifest.sha256, index) for index in range(manifest.chunks)]
        if not all(key in self.catalog.chunks for key in keys):
            raise missing
        offsets = [self.catalog.chunks[key].offset for key in keys]
        chunks: dict[int, bytes | None] = dict.fromkeys(offsets)
        size = 0
        try:
            self._consumer.seek(self.partition, min(offsets))
            for record in read_until(self._consumer, self.partition, max(offsets) + 1):
                if record.offset in chunks:
                    chunks[record.offset] = record.value
                    size += len(record.value)
                if size > manifest.size:
                    raise UnusableModelError("corrupt", "it is larger than its manifest says")
        finally:
            self._consumer.seek(self.partition, self._next_offset)
        if None in chunks.values():
            raise missing
        data = b"".join(filter(None, chunks.values()))
        if hashlib.sha256(data).hexdigest() != manifest.sha256:
            raise UnusableModelError("corrupt", "its hash does not match its manifest")
        return data
