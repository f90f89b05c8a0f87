"""The posts that best stand for many."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ensemble.meaning.vectors import unit
from stream.insight.themes.sample import Sample, still_stored
from stream.settings.brands import Brand
from stream.store.interface import PostStore
from stream.store.posts import PostQuery, StoredPost

_SAMPLED = 300
# A post of a word or two can be very like the rest, and tell a reader nothing.
_ENOUGH_WORDS = 8
_CONSIDERED = 50
_NEARLY_THE_SAME = 0.9


def typical_posts(
    store: PostStore, rules: Sequence[Brand], query: PostQuery, limit: int = 3
) -> list[StoredPost]:
    """The matches that are most like the others, no two of them the same text."""
    sample = Sample(store, rules, replace(query, originals=True), _SAMPLED)
    likeness = sample.vectors @ unit(sample.vectors.sum(axis=0))
    rows = most_typical(sample, np.arange(len(sample)), likeness)
    return still_stored(store, (sample.ids[row] for row in rows), limit)


def most_typical(sample: Sample, rows: np.ndarray, likeness: np.ndarray) -> list[int]:
    """The rows by their `likeness`, though near copies of the first few come after those."""
    words = np.array([len(sample.texts[row].split()) for row in rows.tolist()])
    ranked = rows[np.argsort(-likeness * (words / _ENOUGH_WORDS).clip(max=1), kind="stable")]
    best = ranked[:_CONSIDERED]
    alike = np.tril(sample.vectors[best] @ sample.vectors[best].T, -1)
    repeats = (alike > _NEARLY_THE_SAME).any(axis=1)
    return np.concatenate([best[~repeats], best[repeats], ranked[_CONSIDERED:]]).tolist()
