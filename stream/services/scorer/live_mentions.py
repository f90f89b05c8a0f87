"""Live mentions as the alert rules need them: by effort, and a backlog apart from the rest.

Prometheus knows only when a post was counted, so the scorer must say when a late one arrived.
"""

import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence

import numpy as np
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from stream.services.scorer.routing import WrittenScores

# deploy/prometheus/rules/brands.yml relies on both.
_LATE_SECONDS = 120
_BACKLOG_MINUTES = 15

_KINDS = [(effort, side) for effort in ("fast", "full") for side in ("other", "negative")]
_LABELS = ["brand", "effort", "side"]


class LiveMentions(Collector):
    """A backlog is in gauges. A counter would hide what is scored before the first scrape."""

    def __init__(self, clock: Callable[[], float] = time.time) -> None:
        self._clock = clock
        self._lock = threading.Lock()
        self._rules: dict[str, str] = {}
        self._brands: list[str] = []
        self._timely = np.zeros((0, len(_KINDS)))
        self._late: dict[int, _LateMentions] = {}
        """By the minute in which they were scored."""

    def expect_rules(self, digests: Mapping[str, str]) -> None:
        """New brands start at zero, others keep their counts, and those left out go."""
        with self._lock:
            rows = brand_places(list(digests), self._brands)
            self._timely = _take(self._timely, rows, 0)
            for late in self._late.values():
                late.regroup(rows)
            self._rules, self._brands = dict(digests), list(digests)

    def count(self, verdicts: WrittenScores) -> None:
        """Count posts whose writes the broker has just confirmed."""
        scored, replayed, received = verdicts
        posts, brands = scored.mention_posts, scored.mention_brands.astype(np.intp)
        if not len(posts):
            return
        now, arrivals = self._clock(), received[posts] / 1000
        is_negative = np.array([name.endswith("negative") for name in scored.classes])
        kinds = 2 * scored.at_full[posts] + is_negative[scored.mention_labels]
        with self._lock:
            if scored.brand_names != self._brands:  # The rules changed since it was matched.
                brands = brand_places(scored.brand_names, self._brands)[brands]
            live = (replayed[posts] == 0) & (brands >= 0)
            late = live & (arrivals < now - _LATE_SECONDS)
            timely = live & ~late
            _add(self._timely, brands[timely], kinds[timely])
            if late.any():
                self._forget_old(minute := int(now // 60))
                if minute not in self._late:
                    self._late[minute] = _LateMentions(len(self._brands))
                self._late[minute].add(brands[late], kinds[late], arrivals[late])

    def collect(self) -> list[Metric]:
        with self._lock:
            self._forget_old(int(self._clock() // 60))
            return [*self._timely_families(), *self._backlog_families()]

    def _forget_old(self, minute: int) -> None:
        self._late = {at: it for at, it in self._late.items() if at > minute - _BACKLOG_MINUTES}

    def _timely_families(self) -> Iterator[Metric]:
        info = GaugeMetricFamily(
            "polarity_brand_info", "Always 1; the label names its rule.", labels=["brand", "rule"]
        )
        timely = CounterMetricFamily(
            "polarity_brand_timely_mentions", "Live mentions scored on time.", labels=_LABELS
        )
        for (brand, rule), counts in zip(self._rules.items(), self._timely.tolist(), strict=True):
            info.add_metric([brand, rule], 1)
            for kind, count in zip(_KINDS, counts, strict=True):
                timely.add_metric([brand, *kind], count)
        yield from (info, timely)

    def _backlog_families(self) -> Iterator[Metric]:
        if not (minutes := list(self._late.values())):
            return
        mentions = GaugeMetricFamily(
            "polarity_brand_backlog_mentions",
            f"Live mentions scored late in the last {_BACKLOG_MINUTES} minutes.",
            labels=_LABELS,
        )
        start, end = (
            GaugeMetricFamily(
                f"polarity_brand_backlog_{edge}_timestamp_seconds",
                f"When the {which} of them arrived.",
                labels=["brand"],
            )
            for edge, which in (("start", "first"), ("end", "last"))
        )
        counts = np.sum([each.counts for each in minutes], axis=0)
        firsts = np.min([each.first for each in minutes], axis=0)
        lasts = np.max([each.last for each in minutes], axis=0)
        for row in np.flatnonzero(counts.any(axis=1)).tolist():
            brand = self._brands[row]
            start.add_metric([brand], firsts[row])
            end.add_metric([brand], lasts[row])
            for kind, count in zip(_KINDS, counts[row].tolist(), strict=True):
                mentions.add_metric([brand, *kind], count)
        yield from (mentions, start, end)


class _LateMentions:
    """For each brand, how many there were of each kind, and when the first and last arrived."""

    def __init__(self, brands: int) -> None:
        self.counts = np.zeros((brands, len(_KINDS)))
        self.first, self.last = np.full(brands, np.inf), np.zeros(brands)

    def add(self, brands: np.ndarray, kinds: np.ndarray, arrivals: np.ndarray) -> None:
        _add(self.counts, brands, kinds)
        np.minimum.at(self.first, brands, arrivals)
        np.maximum.at(self.last, brands, arrivals)

    def regroup(self, rows: np.ndarray) -> None:
        self.counts = _take(self.counts, rows, 0)
        self.first, self.last = _take(self.first, rows, np.inf), _take(self.last, rows, 0)


def _add(counts: np.ndarray, brands: np.ndarray, kinds: np.ndarray) -> None:
    counts += np.bincount(brands * len(_KINDS) + kinds, minlength=counts.size).reshape(counts.shape)


def brand_places(brands: Sequence[str], among: Sequence[str]) -> np.ndarray:
    """Each brand's position among the others, or -1."""
    places = {name: place for place, name in enumerate(among)}
    return np.array([places.get(name, -1) for name in brands], np.intp)


def _take(values: np.ndarray, rows: np.ndarray, missing: float) -> np.ndarray:
    """These rows of `values`, where -1 stands for a row of `missing`."""
    return np.concatenate([values, np.full((1, *values.shape[1:]), missing)])[rows]
