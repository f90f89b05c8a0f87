"""What all of a store's processes must agree on, and the count that orders their writes.

OpenSearch has no transactions, so a writer takes a `Turn`: a range of serial numbers, which it puts
on what it writes and gives up when all is confirmed. Everything below `Head.settled` is therefore
complete and searchable, which is what exports, the hourly sums and the queues go by.
"""

import time
import uuid
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import TypeVar

import msgspec

from stream.store.dump import SavedLoss
from stream.store.interface import (
    Role,
    StoreDamagedError,
    StoreOvertakenError,
    StoreUnavailableError,
    StoreUnpreparedError,
)
from stream.store.opensearch.catalogue import Catalogue
from stream.store.opensearch.connection import RefusedError
from stream.store.opensearch.documents import Documents, Place, decoded
from stream.store.opensearch.indices import FORMAT, STATE

T = TypeVar("T")

HEAD, CATALOGUE = (STATE, "head"), (STATE, "catalogue")

# A writer gives up long before others take it for dead, so their clocks may differ by minutes.
_TURN_SECONDS, _TURN_LAPSES_AFTER = 180, 600


class RepeatError(StoreUnavailableError):
    """A turn cannot go on, and has no write under way."""


class OvertakenError(RepeatError, StoreOvertakenError):
    def __init__(self) -> None:
        super().__init__("Another indexer has taken over these records.")


class Serials(msgspec.Struct):
    """Those from `start` up to `end`, taken at a time, for records of these partitions."""

    start: int
    end: int
    taken: float
    partitions: set[str] = set()
    is_overtaken: bool = False


class Head(msgspec.Struct):
    """What changes with every batch."""

    format: int = FORMAT
    identity: str = msgspec.field(default_factory=lambda: uuid.uuid4().hex)
    next_serial: int = 1
    turns: dict[str, Serials] = {}
    revision: int = 0
    labels_revision: int = 0
    longest_post: int = 0
    forgotten_below: int = 0
    """Some deletes with a lower serial are no longer known."""
    is_loading: bool = False
    offsets: dict[str, int] = {}
    facts: dict[str, str] = {}
    losses: list[SavedLoss] = []

    @property
    def settled(self) -> int:
        return min((turn.start for turn in self.turns.values()), default=self.next_serial)

    def drop_lapsed_turns(self) -> None:
        oldest = time.time() - _TURN_LAPSES_AFTER
        for name in [name for name, turn in self.turns.items() if turn.taken <= oldest]:
            del self.turns[name]
            # Its writer may have changed anything, and did not live to say so.
            self.revision += 1
            self.labels_revision += 1


def spelt_offsets(offsets: Mapping[tuple[Role, int], T]) -> dict[str, T]:
    """As the head keeps them, since JSON's keys are strings."""
    return {f"{role} {number}": offset for (role, number), offset in offsets.items()}


def offsets_in(head: Head) -> dict[tuple[Role, int], int]:
    places = ((name.split(), offset) for name, offset in head.offsets.items())
    return {(role, int(number)): offset for (role, number), offset in places}  # type: ignore[misc]


@dataclass
class Turn:
    """A writer's serials. `ending` changes the head in the same write that gives them up."""

    name: str
    serial: int
    deadline: float
    changes_posts: bool = True
    changes_labels: bool = False
    longest_post: int = 0
    is_overtaken: bool = False
    """Known by `ending`: another began on the same records, and may write older ones over these."""
    ending: Callable[[Head], None] = field(default=lambda head: None)

    def check(self) -> None:
        """Call it before each write."""
        if time.time() > self.deadline:
            raise RepeatError("OpenSearch took minutes over one batch. Check its load.")


class State:
    """Any thread may use it. With `may_create`, reading makes the head of a new store."""

    def __init__(self, documents: Documents, may_create: bool) -> None:
        self._documents, self._may_create = documents, may_create
        self._unfinished: list[str] = []
        self._catalogue: tuple[object, Catalogue] = None, Catalogue()

    def read(self) -> tuple[Head, Catalogue]:
        """The catalogue is the same object for as long as it is unchanged, so leave it as it is."""
        hits = self._documents.hits([HEAD, CATALOGUE])
        if HEAD not in hits:
            self._create()
            return self.read()
        source, hit = hits[HEAD]["_source"], hits.get(CATALOGUE, {})
        if source["format"] > FORMAT:
            raise StoreDamagedError(
                f"A later release wrote the store {self._name}. Upgrade polarity-stream."
            )
        version = source["identity"], hit.get("_seq_no"), hit.get("_primary_term")
        known = self._catalogue
        if known[0] != version:
            known = self._catalogue = version, decoded(hit.get("_source", {}), Catalogue)
        (head := decoded(source, Head)).drop_lapsed_turns()
        return head, known[1]

    def change_head(self, edit: Callable[[Head], object]) -> Head:
        """`edit` may be called several times, each with the head as it then is."""

        def decide(head: Head | None) -> Head:
            if head is None or head.format != FORMAT:
                self.read()
                raise StoreUnavailableError(f"The store {self._name} has just been made anew.")
            head.drop_lapsed_turns()
            edit(head)
            return head

        return self._documents.change_one(Head, HEAD, decide)

    def change_catalogue(self, edit: Callable[[Catalogue], object]) -> Catalogue:
        def decide(catalogue: Catalogue | None) -> Catalogue:
            edit(catalogue := catalogue or Catalogue())
            return catalogue

        return self._documents.change_one(Catalogue, CATALOGUE, decide)

    @contextmanager
    def turn(self, size: int = 0, offsets: Mapping[str, int | None] = {}) -> Iterator[Turn]:
        """With `size` serials after its own, for records that were read on from these offsets.

        One that fails stays open until the next succeeds or, if a write of it may still arrive,
        until it lapses.
        """
        try:
            name = self._unfinished.pop()
        except IndexError:
            name = uuid.uuid4().hex

        def begin(head: Head) -> None:
            if any(head.offsets.get(partition) != at for partition, at in offsets.items()):
                raise OvertakenError
            for other in head.turns.values():
                other.is_overtaken |= not other.partitions.isdisjoint(offsets)
            start = head.turns[name].start if name in head.turns else head.next_serial
            head.next_serial += size + 1
            head.turns[name] = Serials(start, head.next_serial, time.time(), set(offsets))

        def end(head: Head) -> None:
            if head.identity != begun.identity:
                raise StoreUnavailableError(f"The store {self._name} has just been made anew.")
            turn.is_overtaken = head.turns.pop(name, begun.turns[name]).is_overtaken
            head.revision += turn.changes_posts
            head.labels_revision += turn.changes_labels
            head.longest_post = max(head.longest_post, turn.longest_post)
            turn.ending(head)

        deadline, is_writing = time.time() + _TURN_SECONDS, False
        try:
            begun, is_writing = self.change_head(begin), True
            yield (turn := Turn(name, begun.next_serial - size - 1, deadline))
            is_writing = False
            self.change_head(end)
        except StoreUnavailableError as error:
            was_refused = isinstance(error, RefusedError) and error.status < 500
            if was_refused or isinstance(error, RepeatError) or not is_writing:
                self._unfinished.append(name)
            raise

    def check_lead(self, turn: Turn) -> None:
        """Call it between reading and writing anything of which the last record holds.

        A worker that has lost its partitions would otherwise put an old label over a newer one.
        """
        own = self.read()[0].turns.get(turn.name)
        if not own or own.is_overtaken:
            raise OvertakenError

    @property
    def _name(self) -> str:
        return self._documents.connection.name

    def _create(self) -> None:
        if not self._may_create:
            raise StoreUnpreparedError(
                f"No indexer has prepared the store {self._name} yet. Start `polarity indexer`."
            )
        others = set(self._documents.indices.existing()) - {STATE}

        def decide(present: dict[Place, Head | None]) -> dict[Place, Head]:
            if others and present[HEAD] is None:
                pattern = self._documents.indices.every_one
                raise StoreDamagedError(
                    f"The store {self._name} has lost its state. Restore a backup under another "
                    f"name, or delete the indices {pattern} to fill it again from the topics."
                )
            return {} if present[HEAD] else {HEAD: Head()}

        self._documents.change(Head, [HEAD], decide)
