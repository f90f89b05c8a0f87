"""The themes that some posts suggest, with no set-up."""

import threading
import time
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from itertools import chain
from typing import NamedTuple

import numpy as np

from ensemble.meaning.clusters import find_clusters
from ensemble.meaning.vectors import meanings
from stream.insight.themes.applied import Applied
from stream.insight.themes.groupings import FEWEST_TEXTS, Grouping, Groupings
from stream.insight.themes.sample import Sample, count_of
from stream.insight.themes.typical import most_typical
from stream.settings.brands import Brand
from stream.store.interface import PostStore
from stream.store.posts import PostQuery
from stream.watch.brand_checks import name_key
from stream.watch.themes import Kept, Theme, digest_of
from stream.watch.topic import WatchTopic

_FEWEST_IN_A_THEME = 3
_MOSTLY_DEFINED = 0.5
_SAMPLES_KEPT, _QUICK_TO_DRAW = 6, 1000
# While posts arrive, a sample serves until it is this old, or the matches differ by this share.
_SAMPLE_SECONDS, _SLIGHT = 30, 0.02


class Suggestion(NamedTuple):
    """One of a grouping's clusters. `rows` are its distinct texts in the sample, typical first."""

    id: str
    name: str
    words: tuple[str, ...]
    cluster: int
    rows: list[int]


class Suggested(NamedTuple):
    """`labels` has the cluster of each post of the sample. Without a grouping, none is offered."""

    sample: Sample
    grouping: Grouping | None
    labels: np.ndarray
    offered: list[Suggestion]

    def new_beside(self, themes: Mapping[str, Theme]) -> list[Suggestion]:
        """Those that repeat no defined theme, by name or by their posts."""
        names = set(map(name_key, themes))
        kept = {theme.rule.kept.id for theme in themes.values() if theme.rule.kept}
        others = themes.keys() - {self.sample.query.theme}

        def is_new(each: Suggestion) -> bool:
            had = Counter(name for row in each.rows for name in self.sample.themes[row])
            return max(map(had.__getitem__, others), default=0) <= _MOSTLY_DEFINED * len(each.rows)

        return [
            each
            for each in self.offered
            if each.id not in kept and name_key(each.name) not in names and is_new(each)
        ]

    def to_keep(self, suggestion: Suggestion) -> Kept:
        """The very rule that chose its posts."""
        assert self.grouping
        return Kept(suggestion.id, self.grouping.clusters, suggestion.cluster)


class _Cached:
    def __init__(self, sample: Sample, revision: int, applied: Applied) -> None:
        self.sample, self.revision, self.applied = sample, revision, applied
        self.drawn_at = time.monotonic()
        self.suggested: Suggested | None = None
        self.chosen_from: list[Grouping] | None = None


class Suggester:
    """Keeps its latest samples. Threads that ask together share the work."""

    def __init__(self, store: PostStore, watch: WatchTopic | None = None) -> None:
        self._store, self._groupings = store, Groupings(watch)
        self._cache: dict[tuple[PostQuery, str], _Cached] = {}
        self._lock = threading.Lock()

    def sample(self, rules: Sequence[Brand], query: PostQuery) -> Sample:
        with self._lock:
            return self._cached(rules, query).sample

    def suggest(self, rules: Sequence[Brand], query: PostQuery) -> Suggested:
        with self._lock:
            cached = self._cached(rules, query)
            if len(cached.sample.distinct) < FEWEST_TEXTS:
                return Suggested(cached.sample, None, np.full(len(cached.sample), -1), [])
            key = _filter_key(rules, query)
            # Another page may have found clusters in the same moment, and all must choose alike.
            if not cached.suggested or cached.chosen_from != self._groupings.known(key):
                grouping = self._groupings.for_sample(key, cached.sample)
                cached.suggested = suggest_by(grouping, cached.sample)
                cached.chosen_from = self._groupings.known(key)
                if not self._groupings.is_loaded:
                    cached.chosen_from = None
            return cached.suggested

    def find(
        self, rules: Sequence[Brand], query: PostQuery, suggestion_id: str
    ) -> tuple[Suggested, Suggestion] | None:
        """One that is offered for these posts, or that any page offered for them a while ago."""
        now = self.suggest(rules, query)
        known = self._groupings.known(_filter_key(rules, query)) if now.grouping else []
        earlier = (
            suggest_by(grouping, now.sample)
            for grouping in known
            if any(group.id == suggestion_id for group in grouping.groups)
        )
        offers = ((found, each) for found in chain([now], earlier) for each in found.offered)
        return next((offer for offer in offers if offer[1].id == suggestion_id), None)

    def _cached(self, rules: Sequence[Brand], query: PostQuery) -> _Cached:
        key = query, _digest(rules)
        revision, applied = self._store.summary().revision, Applied.of(self._store.facts())
        cached = self._cache.pop(key, None)
        if not (cached and self._still_serves(cached, revision, applied)):
            cached = _Cached(Sample(self._store, rules, query), revision, applied)
        self._cache = dict([*self._cache.items(), (key, cached)][-_SAMPLES_KEPT:])
        return cached

    def _still_serves(self, cached: _Cached, revision: int, applied: Applied) -> bool:
        if cached.revision == revision:
            return True
        matches, age = cached.sample.matches, time.monotonic() - cached.drawn_at
        return (
            cached.applied == applied
            and age < _SAMPLE_SECONDS
            and matches > _QUICK_TO_DRAW
            and abs(count_of(self._store, cached.sample.query) - matches) <= _SLIGHT * matches
        )


def suggest_by(grouping: Grouping, sample: Sample) -> Suggested:
    """The clusters that have a name and some posts, largest first."""
    labels = grouping.labels(sample)
    similarity = grouping.clusters.unpacked().similarity(sample.vectors)
    offered = []
    for cluster, group in enumerate(grouping.groups):
        rows = sample.distinct[labels[sample.distinct] == cluster]
        if group.name and len(rows) >= _FEWEST_IN_A_THEME:
            typical = most_typical(sample, rows, similarity[rows, cluster])
            offered.append(Suggestion(group.id, group.name, group.words, cluster, typical))
    offered.sort(key=lambda each: -(labels == each.cluster).sum())
    return Suggested(sample, grouping, labels, offered)


def warm_up() -> None:
    """Load the table and k-means, so that the first visitor does not wait for them."""
    find_clusters(meanings(["lost bag", "cold food", "late refund", "broken website"]), 2)


def _filter_key(rules: Sequence[Brand], query: PostQuery) -> str:
    timeless = asdict(replace(query, start=0, end=0)).items()
    return digest_of({name: value for name, value in timeless if value}, _digest(rules))


def _digest(rules: Sequence[Brand]) -> str:
    return digest_of([rule.model_dump() for rule in rules])
