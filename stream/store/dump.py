"""Everything that a store holds, as plain records that a store of any engine can load.

Backups keep these, so a change to them needs a new `DUMP_VERSION`, and the old must still load.
Times are seconds since the epoch, and a day is the number of UTC days since then.
"""

from collections.abc import Iterable, Iterator
from typing import Any, Literal

import msgspec

from ensemble.errors import InputError
from stream.messages import Scored
from stream.store.backlog import Step
from stream.store.handling import Handling, Mute, Note
from stream.store.posts import Correction

DUMP_VERSION = 1

Whose = Literal["corrected", "model"]
WHOSE_LABELS: tuple[Whose, ...] = ("corrected", "model")

_BATCH_RECORDS, _BATCH_SIZE = 2000, 4_000_000


class BadDumpError(InputError):
    """The records are not a whole dump that this release can read."""


class DumpRecord(msgspec.Struct, omit_defaults=True, gc=False, tag_field="kind"):
    """A dump has its kinds in the order in which they are defined here."""


class Start(DumpRecord, tag="start"):
    version: int


class SavedFact(DumpRecord, tag="fact"):
    name: str
    value: str


class SavedOffset(DumpRecord, tag="offset"):
    """The next one to read. The dump holds the effect of every record before it."""

    role: str
    partition: int
    offset: int


class SavedName(DumpRecord, tag="name"):
    """A brand that the store has, though no stored post may; or a source's first spelling."""

    of: Literal["brand", "source"]
    name: str


class SavedPost(DumpRecord, tag="post"):
    """Posts come oldest first, and those of one second keep their order."""

    post: Scored
    received: float
    time: int
    themes: tuple[str, ...] = ()
    vectors: bytes | None = None
    waits_for: tuple[Step, ...] = ()
    replaced: tuple[str, ...] = ()
    """The digests of its earlier texts, each of which has been counted as a loss."""


class SavedLabel(DumpRecord, tag="label"):
    """This, a handling and a note may be about a post that has not arrived."""

    id: str
    correction: Correction
    written: float
    digest: str | None
    """None for a label of the first release, which holds for the text that arrives."""
    stale: bool = False


class SavedHandling(DumpRecord, tag="handling"):
    id: str
    handling: Handling
    written: float


class SavedNote(DumpRecord, tag="note"):
    id: str
    note_id: str
    note: Note
    written: float


class SavedMute(DumpRecord, tag="mute"):
    author: str
    mute: Mute


class SavedDelete(DumpRecord, tag="delete"):
    id: str
    written: float


class SavedLoss(DumpRecord, tag="loss"):
    """Those of one kind on the day of `latest`."""

    reason: str
    role: str
    records: int
    latest: float


class Amount(msgspec.Struct, omit_defaults=True, gc=False):
    """What expired posts add to one side of a brand or, with no brand, of all posts."""

    whose: Whose
    side: int
    """An index into `SIDES`."""
    posts: int
    net: float
    net_squares: float
    brand: str | None = None
    is_former: bool = False
    """The brand was removed, and `brand` is the `name_key` of the one that inherits this."""


class SavedDay(DumpRecord, tag="day"):
    """The daily totals, and the times of the first and last post in them."""

    day: int
    first: int
    last: int
    amounts: list[Amount]


class SavedReceipt(DumpRecord, tag="receipt"):
    """What one expired post added to its day, to be taken back if it comes again."""

    post: int
    """Its `receipt_number`."""
    day: int
    amounts: list[Amount]
    """For the post and then each brand: the corrected verdict, followed by the model's."""
    lapses: int | None = None


class End(DumpRecord, tag="end"):
    records: int
    """How many came between the start and this."""


encode_record = msgspec.json.Encoder().encode
"""One line of JSON, without the line's end."""

_decode = msgspec.json.Decoder(
    Start | SavedFact | SavedOffset | SavedName | SavedPost | SavedLabel | SavedHandling | SavedNote
    | SavedMute | SavedDelete | SavedLoss | SavedDay | SavedReceipt | End
).decode  # fmt: skip


def decode_record(line: bytes) -> DumpRecord:
    """Raises `BadDumpError`."""
    try:
        record: DumpRecord = _decode(line)
    except (ValueError, RecursionError) as error:
        raise damaged(f"a record cannot be read ({error})") from None
    return record


def framed(records: Iterable[DumpRecord]) -> Iterator[DumpRecord]:
    """The records, between a start and an end."""
    yield Start(DUMP_VERSION)
    count = 0
    for record in records:
        count += 1
        yield record
    yield End(count)


def unframed(dump: Iterable[DumpRecord]) -> Iterator[DumpRecord]:
    """The records that were `framed`. Raises `BadDumpError`, at the end if some are missing."""
    records = iter(dump)
    if not isinstance(start := next(records, None), Start):
        raise damaged("its start is missing")
    if start.version > DUMP_VERSION:
        raise BadDumpError(
            f"The saved store has version {start.version}, and this release reads up to "
            f"{DUMP_VERSION}. Upgrade polarity-stream."
        )
    for count, record in enumerate(records):
        if isinstance(record, Start | End):
            if record != End(count) or next(records, None) is not None:
                raise damaged("it does not have the records that were written")
            return
        yield record
    raise damaged("it is cut short")


def in_batches(records: Iterable[DumpRecord]) -> Iterator[list[Any]]:
    """Each is of one kind, and a few megabytes at most."""
    batch: list[DumpRecord] = []
    size = 0
    for record in records:
        is_full = len(batch) == _BATCH_RECORDS or size >= _BATCH_SIZE
        if batch and (is_full or type(record) is not type(batch[0])):
            yield batch
            batch, size = [], 0
        batch.append(record)
        size += len(encode_record(record))
    if batch:
        yield batch


def damaged(how: str) -> BadDumpError:
    return BadDumpError(f"The saved store is damaged: {how}. Use another copy of it.")
