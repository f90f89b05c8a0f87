"""The counts that detection works on, read from the store. Copies of a text count once."""

import random
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain, compress, islice
from typing import Any, TypeVar

import numpy as np

from stream.insight.spikes.usual import BASELINE_DAYS
from stream.store.interface import PostStore
from stream.store.posts import DAY, SIDES, Period, PostQuery, Tally, sentiments, written_time

T = TypeVar("T")

MINUTE, HOUR = 60, 3600

MANY_BRANDS = 4
"""From this many, one question about all brands costs less than one about each."""

_POSTS_TO_NOTICE_A_BACKLOG, _LATE_SHARE = 100, 0.15


@dataclass(frozen=True)
class Frame:
    """The time from `start` up to `end` in a store, with the history that judging it needs."""

    store: PostStore
    start: int
    end: int
    live_only: bool
    """Imported posts are in every baseline. Only a preview lets them fire too."""
    many_brands: bool = False
    """Whether to count all brands in one go, when the first is asked for."""
    _read: dict[object, Any] = field(default_factory=dict, init=False, compare=False, repr=False)

    @property
    def minutes(self) -> Period:
        """It begins a day early, so that what is going on at `start` is known."""
        return Period((self.start - DAY) // HOUR * HOUR, _up(self.end, MINUTE), MINUTE)

    @property
    def hours(self) -> Period:
        first = (self.minutes.start // DAY - BASELINE_DAYS) * DAY
        return Period(first, _up(self.end, HOUR), HOUR)

    def hour_of(self, second: float) -> int:
        return int(second - self.hours.start) // HOUR

    def minute_of(self, second: float) -> int:
        return int(second - self.minutes.start) // MINUTE

    def time_of(self, minute: int) -> int:
        return self.minutes.start + minute * MINUTE

    def firing(self, query: PostQuery) -> PostQuery:
        """Those of the query's posts that can fire."""
        return replace(query, mode="live" if self.live_only else None, originals=True)

    def once(self, read: Callable[..., T], *arguments: object) -> T:
        """`read(frame, *arguments)`, for what is the same for every brand. Do not change it."""
        if (key := (read, arguments)) not in self._read:
            self._read[key] = read(self, *arguments)
        return self._read[key]

    def count(self, period: Period, query: PostQuery) -> np.ndarray:
        """As `sides` gives it."""
        if not (self.many_brands and query.brand) or query.search or query.theme:
            return sides(self.store.tallies(period, query))
        of_each = self.once(_count_each_brand, period, replace(query, brand=None))
        if query.brand in of_each:
            return of_each[query.brand].copy()
        return np.zeros((len(SIDES), len(range(period.start, period.end, period.step))))

    def by_minute(self, query: PostQuery) -> np.ndarray:
        return self.count(self.minutes, self.firing(query))

    def by_hour(self, query: PostQuery) -> np.ndarray:
        return self.count(self.hours, replace(query, originals=True))

    @cached_property
    def facts(self) -> dict[str, str]:
        return self.store.facts()

    @cached_property
    def desk_by_hour(self) -> np.ndarray:
        return sides(self.store.tallies(self.hours, PostQuery(status="any"))).sum(axis=0)

    @cached_property
    def sources_by_hour(self) -> dict[str, np.ndarray]:
        found = self.store.breakdown(self.hours, PostQuery(status="any"), "source")
        return {source: sides(tallies).sum(axis=0) for source, tallies in found.items()}


def _count_each_brand(frame: Frame, period: Period, query: PostQuery) -> dict[str, np.ndarray]:
    found = frame.store.breakdown(period, query, "brand")
    return {brand: sides(tallies) for brand, tallies in found.items()}


def sides(tallies: list[Tally]) -> np.ndarray:
    """Of shape (3, steps), in the order of `SIDES`."""
    filled = list(map(any, tallies))  # Most are empty, and converting them all is slow.
    fields = np.fromiter(chain.from_iterable(compress(tallies, filled)), float)
    counts = np.zeros((len(SIDES), len(tallies)))
    counts[:, filled] = fields.reshape(-1, len(Tally._fields)).T[: len(SIDES)]
    return counts


def has_backlog(frame: Frame, query: PostQuery, first: int, end: int) -> bool:
    """Whether many of the posts that arrived in these minutes were written well before."""
    within = replace(frame.firing(query), start=frame.time_of(first), end=frame.time_of(end))
    drawn = frame.store.sample(within, random.Random(0))
    late = [
        written_time(each.post, each.time) < each.time
        for each in islice(drawn, _POSTS_TO_NOTICE_A_BACKLOG)
    ]
    return sum(late) > _LATE_SHARE * len(late)


def retimed(frame: Frame, query: PostQuery, first: int, end: int) -> np.ndarray:
    """The change to `by_minute` that moves these minutes' posts to when they were written."""
    within = replace(frame.firing(query), start=frame.time_of(first), end=frame.time_of(end))
    counts = frame.by_minute(query)
    moved, drawn = np.zeros(counts.shape), 0
    for each in frame.store.sample(within, random.Random(0)):
        drawn += 1
        if (minute := frame.minute_of(written_time(each.post, each.time))) >= 0:
            side, _ = sentiments(each.post, each.correction)[query.brand]
            moved[side, minute] += 1
    moved *= counts[:, first:end].sum() / max(drawn, 1)  # A sample stands for a great many.
    moved[:, first:end] -= counts[:, first:end]
    return moved


def _up(second: int, step: int) -> int:
    return -(-second // step) * step
