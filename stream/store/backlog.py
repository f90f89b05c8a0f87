"""Stored posts that wait for work in the background, and the way its results get into the store."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from enum import IntEnum
from typing import Any, NamedTuple

from stream.messages import Scored


class Step(IntEnum):
    """What a post may wait for. Stores keep these numbers."""

    ARRIVED = 0
    """The store queues every post that it adds or replaces, to be held to the rules and model."""
    OUTDATED = 1
    """The same, for a post that was already there when one of them changed."""
    RAISE = 2
    """To be read by the encoder, for its verdict at `full` and its vectors."""
    ENCODE = 3
    """To be read by the encoder, for its vectors alone."""


class QueuedPost(NamedTuple):
    """A post as it was when it was read. `key` and `stamp` mean something only to the store."""

    post: Scored
    vectors: bytes | None
    key: Any
    stamp: Any
    themes: tuple[str, ...] = ()
    """In alphabetical order."""


class Outcome(NamedTuple):
    """What a step made of a post. None leaves a thing as it is."""

    post: Scored | None = None
    """It may differ from the stored one in its verdicts, brands, language, model and effort."""
    vectors: bytes | None = None
    then: Step | None = None
    themes: tuple[str, ...] | None = None


class Remaining(NamedTuple):
    """How many posts wait for a step, and the newest one's second on the time axis."""

    posts: int
    newest: int | None


class Backlog(ABC):
    """Any thread may use it, and so may a process that has opened the store to `revise` it.

    A post's vectors and its places in the queues go when it is deleted, expires or is replaced.
    """

    @abstractmethod
    def queue_all(self, step: Step) -> None:
        """Make every stored post wait for the step. If interrupted, it may have queued some."""

    @abstractmethod
    def remaining(self, step: Step) -> Remaining:
        """Its cost may grow with their number."""

    @abstractmethod
    def peek(self, step: Step, limit: int, with_vectors: bool = False) -> list[QueuedPost]:
        """The newest posts that wait for the step. They wait on until `finish`.

        There are fewer than `limit` if that would pass a few megabytes. For `ARRIVED`, a store
        may take the newest to be the last that arrived.
        """

    @abstractmethod
    def finish(self, step: Step, posts: Sequence[QueuedPost], outcomes: Sequence[Outcome]) -> None:
        """Store the outcomes and end the posts' wait, all at once.

        A post that was replaced or removed since `peek` is left as it is. Labels, marks and mutes
        count for the new verdict as they did for the old. A post that is given vectors no longer
        waits for `ENCODE`.
        """

    @abstractmethod
    def forget_brand(self, name: str, heir: str) -> None:
        """Drop a brand that no stored post has. It may be slow.

        Its daily totals are kept, and count for the brand `heir` whenever the store has that.
        """

    @abstractmethod
    def recall_brand(self, name: str) -> None:
        """Have the brand, though no stored post may, if it is the heir of any daily totals."""

    @abstractmethod
    def note(self, facts: Mapping[str, str], changes_figures: bool = False) -> None:
        """Add to the store's facts. With `changes_figures`, its revision changes too."""
