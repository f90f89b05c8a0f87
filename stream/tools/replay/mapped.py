"""Replaying a company's own records by `[scorer.fields]`, so that posts keep the scorer's ids."""

import hashlib
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import msgspec

from stream.inputs.files import ReadOptions, read_records
from stream.inputs.files.byte_stream import open_bytes
from stream.inputs.files.input_file import InputFile
from stream.inputs.files.log import FileLog
from stream.inputs.mapped import RecordReader
from stream.inputs.mapped.forms import for_values
from stream.inputs.mapped.paths import Decoded
from stream.inputs.mapped.values import encode_json
from stream.inputs.payloads import RejectedRecord, Skip
from stream.inputs.payloads.records import decode_record
from stream.kafka.records import LooseRecord, Record
from stream.messages import Delete, Labeled, Post
from stream.settings.scorer import ScorerSettings

Report = Callable[[str], None]

_RECORDS_AT_ONCE = 500


class Placed(NamedTuple):
    """A record, where it is, and what a post takes from that if it has no id or time."""

    record: Record
    place: str
    id: str
    time: str | None


def leaves_posts_alone(reading: ReadOptions) -> bool:
    """Whether no flag says how to find the posts, which would take the mapping's place."""
    others = replace(reading, labels=False, keep_unlabeled=False, id_prefix=None)
    return replace(others, label_column=None, label_map=None) == ReadOptions()


def read_mapped(
    reader: RecordReader, name: str, records: Iterable[Placed], reading: ReadOptions, report: Report
) -> Iterator[Post | Delete]:
    """With `reading.labels`, each post's label is found in its record as in a file's row."""
    items = _items(reader, name, records, (reading.id_prefix or "").replace("{file}", name), report)
    if reading.labels:
        return _with_labels(reader, name, items, reading, report)
    return (item for item, _ in items)


def as_json(reader: RecordReader, record: Record) -> bytes | None:
    """The record's value, as JSON if it has a schema. Raises `RejectedRecord` or `ServiceError`."""
    reader.load([record])
    return encode_json(reader.value_of(record)) if reader.has_schema(record) else record.value


def reader_for_files(settings: ScorerSettings, files: Sequence[Path]) -> RecordReader | None:
    """None unless each starts with a line of JSON that has a post where the mapping says."""
    if not settings.fields.text or not all(map(Path.is_file, files)):
        return None
    reader = RecordReader(settings.model_copy(update={"fields": for_values(settings.fields)}))
    for path in files:
        with open_bytes(path, FileLog(str(path), lambda note: None)) as raw:
            first = raw.head.partition(b"\n")[0]
        try:
            document = decode_record(first)
        except RejectedRecord:
            return None
        if not reader.mapping.finds_post(Decoded([document], [None], [None])):
            return None
    return reader


def read_mapped_files(
    reader: RecordReader, files: Sequence[Path], reading: ReadOptions, report: Report
) -> Iterator[Post | Delete]:
    """Files with a record on each line, as `kcat` saves a topic."""
    for path in files:
        report(f"{path}: read by [scorer.fields]. --text-column reads it as any other file.")
        log = FileLog(str(path), report)
        with open_bytes(path, log) as raw:
            lines = ((number, line.encode()) for number, line in InputFile(raw, log).lines())
            records = (
                Placed(LooseRecord(None, line), f"{path} line {number}", _digest(line), None)
                for number, line in lines
                if line.strip()
            )
            yield from read_mapped(reader, path.name, records, reading, report)


def _digest(line: bytes) -> str:
    return hashlib.sha256(line.strip()).hexdigest()[:20]


def _items(
    reader: RecordReader, name: str, records: Iterable[Placed], prefix: str, report: Report
) -> Iterator[tuple[Post | Delete, Record]]:
    left_out, waiting = 0, iter(records)
    while batch := list(islice(waiting, _RECORDS_AT_ONCE)):
        own, ids = [each.record for each in batch], [each.id for each in batch]
        reader.load(own)
        for placed, outcome in zip(batch, reader.read(own, ids.__getitem__), strict=True):
            for item in outcome if isinstance(outcome, list) else [outcome]:
                if isinstance(item, Skip | RejectedRecord):
                    why = item.reason.replace("_", " ") if isinstance(item, Skip) else item
                    report(f"{placed.place}: {why}")
                    left_out += 1
                    continue
                item.id = prefix + item.id
                if isinstance(item, Post):
                    item.created_at = item.created_at or placed.time
                yield item, placed.record
    if left_out:
        report(f"Left out {left_out:,} record(s) of {name}.")


def _with_labels(
    reader: RecordReader,
    name: str,
    items: Iterable[tuple[Post | Delete, Record]],
    reading: ReadOptions,
    report: Report,
) -> Iterator[Post | Delete]:
    # The file reader looks ahead, so each item waits here until its row comes.
    waiting: deque[tuple[int, Post | Delete]] = deque()

    def lines() -> Iterator[tuple[int, str]]:
        for line, (item, record) in enumerate(items, 1):
            waiting.append((line, item))
            if isinstance(item, Post):
                # A record too deep to be read whole is still a post, with no label.
                with suppress(RejectedRecord):
                    value = reader.value_of(record)
                    fields = value if isinstance(value, dict) else {}
                    yield line, encode_json(fields | {"text": item.text}).decode()

    reading = replace(reading, text_column="text", labels_only=True)
    for row in read_records(name, lines(), reading, report):
        while waiting and waiting[0][0] <= row.line:
            line, item = waiting.popleft()
            if line == row.line and isinstance(row.post, Labeled) and isinstance(item, Post):
                item = msgspec.structs.replace(row.post, **msgspec.structs.asdict(item.bare()))
            yield item
    yield from (item for _, item in waiting)
