"""The scorer's counts, kept in arrays so that a post costs no Python call. See docs/metrics.md."""

import threading
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple, Self

import numpy as np
from prometheus_client.core import CounterMetricFamily, HistogramMetricFamily, Metric
from prometheus_client.registry import Collector
from prometheus_client.utils import floatToGoString

from stream.inputs.payloads import REJECT_REASONS
from stream.pipeline import ALL_SKIP_REASONS
from stream.services.scorer.live_mentions import brand_places
from stream.services.scorer.routing import Routed, WrittenScores

_MODES = ("live", "replay")
_SCORING_BOUNDS = (0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1, 5)
_LATENCY_BOUNDS = (0.005, 0.01, 0.025, 0.05, 0.1, 0.15, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 300, 3600)


class BatchCounts(NamedTuple):
    """All that is kept of a batch until its writes are confirmed.

    Freeing its posts and messages then, out of the processor's cache, took an eighth of all time.
    """

    records: int
    seconds: float
    deletes: int
    skipped: list[str]
    rejected: Sequence[str]
    scores: WrittenScores | None

    @classmethod
    def of(cls, records: int, routed: Routed, seconds: float) -> Self:
        if scores := routed.verdicts:
            arrays = replace(scores.batch, posts=[], received_at=[])
            scores = WrittenScores(arrays, scores.replayed, scores.received)
        rejected = [cause.reason for _, cause in routed.rejections]
        return cls(records, seconds, len(routed.deleted), routed.skipped, rejected, scores)


class ScorerMetrics(Collector):
    """Every series exists at zero before its first post, or increase() would miss that burst."""

    def __init__(self, brands: Sequence[str]) -> None:
        self._lock = threading.Lock()
        self._brands = brands
        self._records = 0
        self._deletes = 0
        self._efforts = Counter(fast=0, full=0)
        self._skipped = Counter(dict.fromkeys(ALL_SKIP_REASONS, 0))
        self._dead = Counter(dict.fromkeys(set(REJECT_REASONS) - {"bad_label"}, 0))
        self._posts = _Sentiment(groups=len(_MODES))
        self._mentions = _Sentiment(groups=len(brands) * len(_MODES))
        self._scoring = _Histograms(_SCORING_BOUNDS, groups=1)
        self._latency = _Histograms(_LATENCY_BOUNDS, groups=len(_MODES))

    def expect_classes(self, classes: Sequence[str]) -> None:
        with self._lock:
            self._posts.expect(classes)
            self._mentions.expect(classes)

    def expect_brands(self, brands: Sequence[str]) -> None:
        """New brands start at zero, others keep their counts, and those left out go."""
        with self._lock:
            self._mentions.regroup(_brand_groups(brands, self._brands))
            self._brands = brands

    def count(self, batch: BatchCounts) -> None:
        """Count a batch whose writes the broker has just confirmed."""
        with self._lock:
            self._records += batch.records
            self._deletes += batch.deletes
            self._skipped.update(batch.skipped)
            self._dead.update(batch.rejected)
            if batch.records:
                self._scoring.observe(np.zeros(1, dtype=np.intp), np.array([batch.seconds]))
            if batch.scores:
                self._count_verdicts(batch.scores)

    def collect(self) -> list[Metric]:
        with self._lock:
            return list(self._families())

    def _count_verdicts(self, verdicts: WrittenScores) -> None:
        scored, replayed, received = verdicts
        classes = scored.classes
        modes = replayed.astype(np.intp)
        at_full = int(scored.at_full.sum())
        self._efforts.update(fast=len(modes) - at_full, full=at_full)
        self._posts.add(classes, modes, scored.labels, scored.probabilities)
        self._latency.observe(modes, np.maximum(0, time.time() - received / 1000))
        if len(scored.mention_posts):
            groups = scored.mention_brands.astype(np.intp) * len(_MODES)
            groups += modes[scored.mention_posts]
            labels, probabilities = scored.mention_labels, scored.mention_probabilities
            if scored.brand_names != self._brands:  # The rules changed since it was matched.
                groups = _brand_groups(scored.brand_names, self._brands)[groups]
                kept = groups >= 0
                groups, labels, probabilities = groups[kept], labels[kept], probabilities[kept]
            self._mentions.add(classes, groups, labels, probabilities)

    def _families(self) -> Iterator[Metric]:
        yield CounterMetricFamily(
            "polarity_raw_records", "Records read from the raw topic and dealt with.", self._records
        )
        yield CounterMetricFamily("polarity_posts_deleted", "Deletes passed on.", self._deletes)
        yield _counter("posts_skipped", "Posts and notices not scored.", "reason", self._skipped)
        yield _counter("dead_letters", "Records sent to the dead topic.", "reason", self._dead)
        yield _counter("posts_by_effort", "Scored posts, by effort.", "effort", self._efforts)
        modes = [{"mode": mode} for mode in _MODES]
        yield from self._posts.families("posts_scored", "post_probability", "posts", modes)
        if self._brands:
            groups = [{"brand": brand, **mode} for brand in self._brands for mode in modes]
            yield from self._mentions.families(
                "brand_mentions", "brand_probability", "mentions of a brand", groups
            )
        yield self._scoring.family(
            "polarity_batch_scoring_seconds", "Time to parse, score and encode a batch.", [{}]
        )
        yield self._latency.family(
            "polarity_end_to_end_latency_seconds",
            "Time from a post's arrival on the raw topic to the confirmation of its score.",
            modes,
        )


class _Sentiment:
    """For each class, how many in each group were given it, and their summed probability of it."""

    def __init__(self, groups: int) -> None:
        self._groups = groups
        self._counts: dict[str, np.ndarray] = {}
        self._sums: dict[str, np.ndarray] = {}

    def expect(self, classes: Sequence[str]) -> None:
        for name in classes:
            if name not in self._counts:
                self._counts[name], self._sums[name] = np.zeros((2, self._groups))

    def regroup(self, sources: np.ndarray) -> None:
        """Group i takes over the totals of group `sources[i]`, or starts at zero if that is -1."""
        self._groups = len(sources)
        for totals in (self._counts, self._sums):
            for name, values in totals.items():
                totals[name] = np.append(values, 0)[sources]

    def add(
        self, classes: list[str], groups: np.ndarray, labels: np.ndarray, probabilities: np.ndarray
    ) -> None:
        self.expect(classes)
        for index, name in enumerate(classes):
            self._counts[name] += np.bincount(groups, labels == index, self._groups)
            self._sums[name] += np.bincount(groups, probabilities[:, index], self._groups)

    def families(
        self, counts: str, sums: str, things: str, groups: list[dict[str, str]]
    ) -> Iterator[Metric]:
        for name, meaning, totals in (
            (counts, f"Scored {things}, by the label given.", self._counts),
            (sums, f"Each label's probability, summed over scored {things}.", self._sums),
        ):
            family = CounterMetricFamily(f"polarity_{name}", meaning, labels=["label", *groups[0]])
            for label, values in totals.items():
                for group, value in zip(groups, values.tolist(), strict=True):
                    family.add_metric([label, *group.values()], value)
            yield family


class _Histograms:
    def __init__(self, bounds: Sequence[float], groups: int) -> None:
        self._bounds = np.array([*bounds, np.inf])
        self._counts = np.zeros((groups, len(self._bounds)))
        self._sums = np.zeros(groups)

    def observe(self, groups: np.ndarray, values: np.ndarray) -> None:
        cells = groups * len(self._bounds) + self._bounds.searchsorted(values)
        self._counts += np.bincount(cells, minlength=self._counts.size).reshape(self._counts.shape)
        self._sums += np.bincount(groups, values, len(self._sums))

    def family(self, name: str, meaning: str, groups: list[dict[str, str]]) -> Metric:
        family = HistogramMetricFamily(name, meaning, labels=list(groups[0]))
        bounds = [floatToGoString(bound) for bound in self._bounds]
        for group, counts, total in zip(groups, self._counts, self._sums.tolist(), strict=True):
            buckets = list(zip(bounds, counts.cumsum().tolist(), strict=True))
            family.add_metric(list(group.values()), buckets, total)
        return family


def _brand_groups(brands: Sequence[str], among: Sequence[str]) -> np.ndarray:
    """For each brand and mode, its group among those of other brands, or -1 if it has none."""
    found = brand_places(brands, among)[:, None]
    return np.where(found < 0, -1, found * len(_MODES) + np.arange(len(_MODES))).ravel()


def _counter(name: str, meaning: str, label: str, counts: Counter[str]) -> Metric:
    family = CounterMetricFamily(f"polarity_{name}", meaning, labels=[label])
    for value, count in sorted(counts.items()):
        family.add_metric([value], count)
    return family
