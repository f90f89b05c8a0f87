"""What the alerter must remember between checks, and across restarts, besides its incidents."""

from collections.abc import Mapping
from typing import TypeVar

import msgspec

from stream.insight.spikes.matches import Pace
from stream.kafka.table import Rows
from stream.store.interface import PostStore
from stream.store.posts import DAY, Period, PostQuery
from stream.watch.in_force import WatchedBrand

_SLOT_SECONDS = 600

T = TypeVar("T")


class Arrivals(msgspec.Struct):
    """How many live posts each ten minutes of the last day had, by its first second.

    Only new posts change these. So a past surge is news if they have grown there, and is not if a
    new rule, a new model or an import has merely brought it to light.
    """

    posts: dict[int, int] = {}

    @classmethod
    def of(cls, store: PostStore, now: int) -> "Arrivals":
        start = (now - DAY) // _SLOT_SECONDS * _SLOT_SECONDS
        period = Period(start, now + 1, _SLOT_SECONDS)
        tallies = store.tallies(period, PostQuery(mode="live", status="any"))
        slots = range(start, now + 1, _SLOT_SECONDS)
        return cls({slot: it.posts for slot, it in zip(slots, tallies, strict=True) if it.posts})

    def grew(self, before: "Arrivals", start: int, end: int) -> bool:
        return any(
            start - _SLOT_SECONDS < slot < end and posts > before.posts.get(slot, 0)
            for slot, posts in self.posts.items()
        )

    def any_since(self, second: int) -> bool:
        return any(slot >= second for slot in self.posts)


class BrandEdits(msgspec.Struct):
    """Each brand's digest, and since when it has had it. The settings file keeps no such time."""

    seen: dict[str, tuple[str, float]] = {}

    def updated(self, watched: Mapping[str, WatchedBrand], now: float) -> "BrandEdits":
        seen = {}
        for name, brand in watched.items():
            digest, since = self.seen.get(name, ("", 0))
            if digest != brand.digest:
                since = brand.at.timestamp() if brand.at else now if self.seen else 0
            seen[name] = brand.digest, since
        return BrandEdits(seen)

    @property
    def times(self) -> dict[str, float]:
        return {name: since for name, (_, since) in self.seen.items()}


class Told(msgspec.Struct):
    """A rule's matches that have been told, for as long as it looks for the same thing."""

    looks_for: str = ""
    since: int = 0
    digests: list[str] = []
    """Of their texts, newest first."""
    pace: Pace = Pace()


def read_note(rows: Rows, key: str, kind: type[T]) -> T | None:
    try:
        return msgspec.json.decode(rows[key], type=kind)
    except (KeyError, ValueError, RecursionError):
        return None
