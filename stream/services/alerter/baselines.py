"""Keeping the hourly counts that say what is usual, where a store is slow to give them."""

import time
from collections.abc import Callable
from typing import Any

from stream.insight.spikes.counts import HOUR
from stream.insight.spikes.usual import BASELINE_DAYS
from stream.store.interface import PostStore
from stream.store.posts import DAY, Period, PostQuery

_DEAR_SECONDS, _KEPT_PER_SECOND = 1, 100


class KeptBaselines:
    """Stands in for the store, on one thread. Counts by the minute, which fire, are never kept.

    The period of a baseline moves on each hour, so none is used for longer.
    """

    def __init__(self, store: PostStore, clock: Callable[[], float]) -> None:
        self._store, self._clock = store, clock
        self._kept: dict[tuple[object, ...], tuple[float, Any]] = {}
        self._basis: object = None

    def __getattr__(self, name: str) -> Any:
        return getattr(self._store, name)

    def hold_to(self, basis: object) -> None:
        """Forget all that was counted while `basis` was something else."""
        if basis != self._basis:
            self._kept, self._basis = {}, basis

    def tallies(self, period: Period, query: PostQuery) -> Any:
        return self._answer(self._store.tallies, period, query)

    def breakdown(self, period: Period, query: PostQuery, by: str) -> Any:
        return self._answer(self._store.breakdown, period, query, by)

    def _answer(self, ask: Callable[..., Any], period: Period, query: PostQuery, *by: str) -> Any:
        is_long = period.step == HOUR and period.end - period.start >= BASELINE_DAYS * DAY
        if not (is_long and query.originals):
            return ask(period, query, *by)
        key = (period, query, *by)
        until, answer = self._kept.get(key, (0, None))
        if time.monotonic() >= until:
            started = self._clock()
            answer = ask(period, query, *by)
            if (took := self._clock() - started) > _DEAR_SECONDS:
                self._kept[key] = time.monotonic() + took * _KEPT_PER_SECOND, answer
        return answer
