"""What a few recent posts are about, and which of their subjects is new. For alerts."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.stats import hypergeom

from ensemble.meaning.clusters import cluster_count, find_clusters
from stream.insight.themes.groupings import find_grouping
from stream.insight.themes.naming import name_groups
from stream.insight.themes.sample import Sample, as_one_step, count_of, still_stored
from stream.insight.themes.suggestions import suggest_by
from stream.insight.themes.typical import most_typical
from stream.settings.brands import Brand
from stream.store.interface import PostStore
from stream.store.posts import PostQuery, StoredPost

_FEWEST_NOW, _FEWEST_BEFORE = 8, 50
_MOST_NOW, _MOST_BEFORE, _BEFORE_FOR_EACH_NOW = 1000, 2000, 4
_LEAST_BEFORE_SAMPLED = 200
_FINER = 2  # A new subject is smaller than the standing ones, and needs a cluster to spare.
_LEAST_SHARE, _LEAST_RISE = 0.05, 5
_EXAMPLES = 10
_FEWEST_TO_NAME, _MOST_NAMED = 5, 1000


class NewTheme(NamedTuple):
    """A cluster, counted in distinct texts.

    Attributes:
        p: the chance of any cluster so one-sided if nothing had changed.
        ids: its recent posts, of those that were sampled.
    """

    name: str
    words: list[str]
    posts: int
    share: float
    usual_share: float
    p: float
    examples: list[StoredPost]
    ids: frozenset[str]


class Subject(NamedTuple):
    """A defined theme or a named cluster, counted in distinct texts."""

    name: str
    posts: int
    share: float
    suggested: bool


def new_themes(
    store: PostStore,
    rules: Sequence[Brand],
    now: PostQuery,
    before: PostQuery,
    chance: float = 1e-4,
) -> list[NewTheme]:
    """Subjects that are large `now` and were rare `before`, largest first.

    The texts of both are clustered together, blind to their times, which makes Fisher's test exact.
    Where independent posts have not changed, a call finds one with at most this `chance`.
    """
    recent = Sample(store, rules, replace(now, originals=True), _MOST_NOW)
    if (fresh := len(recent.distinct)) < _FEWEST_NOW:
        return []
    size = min(max(_BEFORE_FOR_EACH_NOW * fresh, _LEAST_BEFORE_SAMPLED), _MOST_BEFORE)
    earlier = Sample(store, rules, replace(before, originals=True), size)
    if (old := len(earlier.distinct)) < _FEWEST_BEFORE:
        return []
    vectors = np.vstack([each.vectors[each.distinct] for each in (recent, earlier)])
    shuffled = np.random.default_rng(0).permutation(vectors)
    clusters = find_clusters(shuffled, _FINER * cluster_count(len(vectors)))
    labels, count = clusters.labels(vectors), len(clusters.floors)
    here, there = (np.bincount(x[x >= 0], minlength=count) for x in np.split(labels, [fresh]))
    p = count * hypergeom.sf(here - 1, fresh + old, here + there, fresh)
    is_large = here >= max(_FEWEST_NOW, _LEAST_SHARE * fresh)
    is_new = (p <= chance) & is_large & (here / fresh >= _LEAST_RISE * there / old)
    if not is_new.any():
        return []
    texts = [each.texts[row] for each in (recent, earlier) for row in each.distinct]
    is_wanted = np.isin(labels, np.flatnonzero(is_new)) & (np.arange(len(labels)) < fresh)
    names = name_groups(texts, np.where(is_wanted, labels, -1), count)
    found = []
    for cluster in np.flatnonzero(is_new):
        rows = recent.distinct[labels[:fresh] == cluster]
        likeness = clusters.similarity(recent.vectors[rows])[:, cluster]
        ids = [recent.ids[row] for row in most_typical(recent, rows, likeness)]
        found.append(
            NewTheme(
                names[cluster].name or "An unnamed subject",
                names[cluster].words,
                round(recent.weight * len(rows)),
                len(rows) / fresh,
                float(there[cluster] / old),
                float(p[cluster]),
                still_stored(store, ids, _EXAMPLES),
                frozenset(ids),
            )
        )
    return sorted(found, key=lambda each: -each.posts)


def main_subjects(
    store: PostStore, rules: Sequence[Brand], query: PostQuery, limit: int = 3
) -> list[Subject]:
    """The largest of the defined themes, and of the clusters of posts that mostly have none."""
    query = replace(query, originals=True)
    if not (total := count_of(store, query)):
        return []
    by_theme = store.breakdown(as_one_step(query), query, "theme") if not query.theme else {}
    found = [Subject(name, x.posts, x.posts / total, False) for name, (x,) in by_theme.items()]
    sample = Sample(store, rules, query, _MOST_NAMED)
    if len(sample.distinct) >= _FEWEST_TO_NAME:
        for each in suggest_by(find_grouping(sample), sample).offered:
            themed = sum(not by_theme.keys().isdisjoint(sample.themes[row]) for row in each.rows)
            if 2 * themed < len(each.rows):
                share = len(each.rows) / len(sample)
                found.append(Subject(each.name, round(share * total), share, True))
    return sorted(found, key=lambda each: -each.posts)[:limit]
