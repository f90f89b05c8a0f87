"""Turning records of `scored`, `labeled`, `deleted` and `actions` into an update of the store."""

import time

import msgspec
from kafka import KafkaConsumer
from kafka.consumer.fetcher import ConsumerRecord

from stream.inputs.payloads import RejectedRecord, parse_label
from stream.messages import Scored
from stream.services.indexer.topics import IndexedTopics, Offsets
from stream.store.interface import Role, StoreLoss, StoreUpdate
from stream.store.posts import Correction, LabelRecord, epoch_seconds, text_digest

UNREADABLE = (ValueError, RecursionError, RejectedRecord)

BATCH_RECORDS, _BATCH_BYTES = 5000, 8 * 2**20
_GATHER_SECONDS = 0.2

_decode_scored = msgspec.json.Decoder(Scored).decode


def gather(
    consumer: KafkaConsumer, topics: IndexedTopics, counted: Offsets, most: int
) -> tuple[StoreUpdate, StoreUpdate]:
    """The records below the `counted` offsets, and the others. Neither update has offsets.

    It collects for a moment: a transaction costs about the same for one post as for fifty.
    """
    reread, fresh = StoreUpdate(reread=True), StoreUpdate()
    room, size, deadline = most, 0, time.monotonic() + _GATHER_SECONDS
    while room > 0 and size < _BATCH_BYTES and (wait := deadline - time.monotonic()) > 0:
        for partition, records in consumer.poll(wait * 1000, max_records=room).items():
            role, first_fresh = (
                topics.partitions[partition],
                counted.get(topics.place(partition), 0),
            )
            for record in records:
                update = reread if record.offset < first_fresh else fresh
                try:
                    add_record(update, role, record)
                except UNREADABLE as error:
                    detail = f"partition {record.partition}, offset {record.offset}: {error}"
                    update.losses.append(StoreLoss("unreadable", role, 1, time.time(), detail))
                size += len(record.value or b"")
            room -= len(records)
    return reread, fresh


def add_record(update: StoreUpdate, role: Role, record: ConsumerRecord) -> None:
    """Raises one of `UNREADABLE` for a malformed record."""
    written = record.timestamp / 1000
    if role == "scored":
        post = _decode_scored(record.value or b"")
        if (received := epoch_seconds(post.received_at)) is None:
            raise ValueError("received_at is not an ISO 8601 time")
        update.posts.append((post, received))
    elif role == "labeled" and record.value is not None:
        label = parse_label(record.value, lambda: _key(record))
        correction = Correction(
            label.label, label.origin, label.brands, label.by, label.guessed, label.draw
        )
        update.corrections[label.id] = LabelRecord(correction, written, text_digest(label.text))
    elif role == "labeled":
        update.corrections[_key(record)] = LabelRecord(None, written)
    elif role == "actions":
        update.actions.add(_key(record), record.value)
    elif record.value is not None:
        update.deletes[_key(record)] = written


def _key(record: ConsumerRecord) -> str:
    if not record.key:
        raise ValueError("it has no key")
    return record.key.decode()
