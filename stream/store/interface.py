"""What every post store does. `tests/store/test_contract.py` holds each one to it."""

import random
from abc import ABC, abstractmethod
from collections.abc import Generator, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Literal, NamedTuple, Self

from ensemble.errors import InputError
from stream.errors import ServiceError
from stream.messages import Scored
from stream.store.backlog import Backlog
from stream.store.dump import DumpRecord
from stream.store.handling import Actions, Mute
from stream.store.posts import (
    END_OF_TIME,
    AuthorTally,
    Grouping,
    LabelRecord,
    Order,
    Period,
    PostQuery,
    StoredPost,
    Tally,
)
from stream.store.snapshot import Since, Snapshot

if TYPE_CHECKING:
    from stream.kafka.losses import LossReason
    from stream.settings.web import WebSettings

Role = Literal["scored", "deleted", "labeled", "actions"]
ROLES: tuple[Role, ...] = ("deleted", "labeled", "scored")
"""The topics that every store is filled from. A deployment may lack `actions`."""

OpenMode = Literal["read", "write", "rebuild", "replace", "revise"]
"""`write` creates or migrates the store, and `rebuild` empties it first. `replace` is a rebuild
that keeps the old store under another name. `read` changes nothing, and may open a store that no
writer has prepared yet: it is unavailable until one has. `revise` opens a prepared store beside
its writer, to bring stored posts up to date."""

_SCANNED_AT_ONCE = 2000


class StoreUnavailableError(ServiceError):
    """The store cannot be used for now, as on a full disk. Trying again may work."""


class StoreUnpreparedError(StoreUnavailableError):
    """The store can be reached, but no writer has made it ready to be read."""


class StoreOvertakenError(StoreUnavailableError):
    """Another writer has read these partitions meanwhile. Go on from the store's offsets."""


class StoreDamagedError(ServiceError):
    """The open store is damaged, or a later release has migrated it. Waiting will not help."""


class UnreadableStoreError(InputError):
    """The store cannot be opened: it is damaged, or a later release wrote it."""


class BadCursorError(InputError):
    """The store did not give out this cursor."""


class StoreNotEmptyError(InputError):
    """Only an empty store can be loaded."""


class StoreSummary(NamedTuple):
    """What the store holds, whether it counts in the figures or not."""

    revision: int
    """Changes with the posts, and with what people have made of them."""
    posts: int
    brands: list[str]
    extent: tuple[int, int] | None
    """The times of the first and last stored post."""
    bytes: int
    totals: tuple[int, int] | None = None
    """The same for expired posts, which are only in the daily totals. An imported post sits at the
    time when it was written, so the two may overlap."""
    labels_revision: int = 0
    """Changes with the labels, with the posts that have one, and with the muted authors."""


class SearchResult(NamedTuple):
    """Posts, in order. `cursor` leads to the next ones, and is None after the last."""

    posts: list[StoredPost]
    cursor: str | None
    total: int | None = None
    total_is_exact: bool = True


class StoreLoss(NamedTuple):
    """Records of a topic that are not in the store as they were sent. `detail` is not stored."""

    reason: "LossReason"
    role: Role
    records: int
    at: float
    detail: str = ""


@dataclass
class StoreUpdate:
    """Records read from the topics, each with its time in seconds since the epoch."""

    posts: list[tuple[Scored, float]] = field(default_factory=list)
    deletes: dict[str, float] = field(default_factory=dict)
    corrections: dict[str, LabelRecord] = field(default_factory=dict)
    offsets: dict[tuple[Role, int], int] = field(default_factory=dict)
    """The next offset to read, by topic and partition."""
    facts: dict[str, str] = field(default_factory=dict)
    """The indexer's own notes, by name."""
    losses: list[StoreLoss] = field(default_factory=list)
    """What was lost before it reached the store."""
    reread: bool = False
    """These records were stored before a rebuild, so their losses are already counted."""
    actions: Actions = field(default_factory=Actions)
    themes: dict[str, Sequence[str]] = field(default_factory=dict)
    """All the themes of each of these stored posts. They last until its text changes."""
    expected_offsets: dict[tuple[Role, int], int | None] = field(default_factory=dict)
    """What the store had when these records were read. A store with several writers checks it."""
    expected_facts: dict[str, str | None] = field(default_factory=dict)
    overtaken: bool = False
    """Another writer came first, so no loss counts but `replaced`, which is found only once."""

    def given(self, offsets: dict[tuple[Role, int], int], facts: dict[str, str]) -> Self:
        """What to record in a store that has these, as part of the write that compares them.

        The records of an update that was overtaken may have overwritten later ones. So it moves
        offsets only backwards, and the partitions' owners read on from there.
        """
        if all(offsets.get(at) == each for at, each in self.expected_offsets.items()) and all(
            facts.get(name) == each for name, each in self.expected_facts.items()
        ):
            return self
        return self.as_overtaken(offsets)

    def as_overtaken(self, offsets: dict[tuple[Role, int], int]) -> Self:
        earlier = {at: min(each, offsets[at]) for at, each in self.offsets.items() if at in offsets}
        return replace(self, offsets=earlier, facts={}, losses=[], overtaken=True)


class PostStore(ABC):
    """Scored posts with people's labels. Any thread may read or write.

    Any call may raise `StoreUnavailableError` or `StoreDamagedError`, and never an error of the
    engine's own.
    """

    name: str
    """Where it is, for messages. It holds no password."""

    @abstractmethod
    def __init__(self, address: str, mode: OpenMode, web: "WebSettings") -> None: ...

    @abstractmethod
    def summary(self) -> StoreSummary:
        """Cheap enough to ask for every request."""

    @abstractmethod
    def get(self, post_id: str) -> StoredPost | None:
        """The post with this id."""

    def get_many(self, post_ids: Sequence[str]) -> dict[str, StoredPost]:
        """The posts with these ids, by id, in the order asked for."""
        return {each: stored for each in post_ids if (stored := self.get(each))}

    @abstractmethod
    def deleted_among(self, post_ids: Iterable[str]) -> set[str]:
        """Those that were deleted, not expired. It is known until a month past retention."""

    @abstractmethod
    def search(
        self,
        query: PostQuery,
        limit: int,
        cursor: str | None = None,
        count_up_to: int = 0,
        order: Order = "newest",
        fold: bool = False,
    ) -> SearchResult:
        """Up to `limit` matches, and fewer if that would pass a few megabytes.

        A cursor is opaque, and any process may use it at any time, with the same order and folding.

        Posts of equal reach come newest first. With `fold`, a text's matching copies are one row:
        the earliest of them, or in order of reach the earliest of those that reach furthest.

        With `count_up_to`, `total` counts the matches of every page, folded or not. A store for
        which that is costly may stop at that number.
        """

    @abstractmethod
    def highlights(self, query: PostQuery, texts: Sequence[str]) -> list[list[tuple[int, int]]]:
        """Where each text has what is looked for: ranges of its `readable` form, in order."""

    def scan(self, query: PostQuery) -> Iterator[list[StoredPost]]:
        """Every match, newest first, a page at a time."""
        cursor = None
        while True:
            posts, cursor, *_ = self.search(query, _SCANNED_AT_ONCE, cursor)
            yield posts
            if cursor is None:
                return

    @abstractmethod
    def snapshot(
        self, query: PostQuery, since: Since | None = None
    ) -> AbstractContextManager[Snapshot]:
        """Every match, or what has changed in them, in flat memory and while others write.

        The query has no `originals`, nor with `since` any `copies_of`. Raises
        `UnknownCheckpointError` or `ForgottenCheckpointError`.
        """

    @abstractmethod
    def sample(self, query: PostQuery, chance: random.Random) -> Iterator[StoredPost]:
        """Matches, each as likely as any other, read as they are taken. It may end after 20,000."""

    @abstractmethod
    def labelled(self, query: PostQuery) -> list[StoredPost]:
        """The matches that have a correction, newest first."""

    @abstractmethod
    def labelled_ids(self, query: PostQuery) -> set[str]:
        """The ids of `labelled`, which are cheaper to get."""

    @abstractmethod
    def tallies(self, period: Period, query: PostQuery) -> list[Tally]:
        """One for each step of the period, which takes the place of the query's own times.

        Steps of a day or more include expired posts if `query.reaches_totals`. Each UTC day's total
        counts in the step that holds its noon.
        """

    @abstractmethod
    def breakdown(self, period: Period, query: PostQuery, by: Grouping) -> dict[str, list[Tally]]:
        """The `tallies` with each value in place of the query's own, for those that have posts."""

    @abstractmethod
    def top_authors(
        self, query: PostQuery, limit: int, order: Literal["posts", "reach"] = "posts"
    ) -> list[AuthorTally]:
        """The authors with the most matches, or reach. Of equals, the latest to post is first."""

    def sources(self) -> dict[str, int]:
        """How many stored posts each source has."""
        return self._count_by("source", PostQuery(status="any"))

    def languages(self) -> dict[str, int]:
        """How many stored posts have each language, by its code."""
        return self._count_by("lang", PostQuery(status="any"))

    def assignees(self) -> dict[str, int]:
        """How many open posts each person has."""
        return self._count_by("assignee", PostQuery(status="assigned"))

    def _count_by(self, by: Grouping, query: PostQuery) -> dict[str, int]:
        found = self.breakdown(Period(0, END_OF_TIME, END_OF_TIME), query, by)
        return {value: tally.posts for value, (tally,) in found.items()}

    @abstractmethod
    def mutes(self) -> dict[str, Mute]:
        """By author. A mute holds for every spelling that has the same `author_key`."""

    @abstractmethod
    def losses(self) -> list[StoreLoss]:
        """The sum and latest time of each kind of loss, for as long as posts are kept."""

    @abstractmethod
    def offsets(self) -> dict[tuple[Role, int], int]:
        """The latest that `apply` was given for each partition."""

    @abstractmethod
    def facts(self) -> dict[str, str]:
        """The latest that `apply` was given under each name."""

    @abstractmethod
    def apply(self, update: StoreUpdate) -> list[StoreLoss]:
        """Take in records. Offsets are never stored without them, and repeats do no harm.

        Whatever the order of arrival, a delete wins over a post, label or action, and a label
        counts only while its post has the text that it was given for. Of several posts with one id,
        the last received gives the content and the earliest the time. An expired post that comes
        again leaves the daily totals, so that it counts once.

        Returns the update's own losses and those that it caused: `too_old`, `replaced` (once for
        each text) and `stale_label`.
        """

    @abstractmethod
    def backlog(self) -> Backlog:
        """The posts that wait to be brought up to date."""

    @abstractmethod
    def dump(self) -> Generator[DumpRecord, None, None]:
        """All that it holds, `framed`, in flat memory and while others write. Close the generator.

        It has the effect of every record before its offsets, and perhaps of later ones. Reading on
        from those offsets therefore brings a loaded store to where this one is.
        """

    @abstractmethod
    def load(self, records: Iterable[DumpRecord]) -> None:
        """Take in a dump from any engine, all of it or none, and then answer as that store did.

        Its facts, offsets and losses replace this store's. Anything else in the store raises
        `StoreNotEmptyError`. The other store's cursors and checkpoints do not hold here.
        """

    @abstractmethod
    def maintain(self) -> None:
        """Turn old posts into daily totals and erase removed ones, when due. Call it often."""

    def trouble(self) -> str | None:
        """What is wrong with a store that still answers, such as a full disk. Cheap to ask."""
        return None

    @abstractmethod
    def close(self) -> None: ...

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *failure: object) -> None:
        self.close()
