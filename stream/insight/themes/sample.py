"""A random sample of some posts, with what is needed to sort them by meaning and add them up."""

import random
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import islice

import numpy as np

from ensemble.meaning.vectors import meanings
from stream.insight.grid import NET, SQUARES
from stream.insight.nested_regression import sums_by_cell
from stream.pipeline.subjects import languages_of, without_brands
from stream.settings.brands import Brand
from stream.store.interface import PostStore
from stream.store.posts import SIDES, Period, PostQuery, StoredPost, Tally, copy_key, sentiments

MOST_SAMPLED = 10_000


class Sample:
    """In random order, and the same while the posts are. Every array has a row for each post.

    Attributes:
        matches: how many posts it stands for.
        texts: their starts, without the brands' names.
        copy_of: the row of the first post with the same text.
    """

    def __init__(
        self, store: PostStore, rules: Sequence[Brand], query: PostQuery, size: int = MOST_SAMPLED
    ) -> None:
        self.query = query
        found = list(islice(store.sample(query, random.Random(0)), size))
        self.matches = max(count_of(store, query), size) if len(found) == size else len(found)
        self.ids = [each.post.id for each in found]
        self.times = np.array([each.time for each in found], np.int64)
        self.themes = [each.themes for each in found]
        self.texts = without_brands(rules, [each.post for each in found])
        self.languages = languages_of([each.post for each in found])
        self.vectors = meanings(self.texts, self.languages)
        first: dict[str, int] = {}
        keys = (copy_key(each.post.text) for each in found)
        self.copy_of = np.array([first.setdefault(key, row) for row, key in enumerate(keys)], int)
        corrected = query.labels == "corrected"
        self._verdicts = [sentiments(x.post, x.correction if corrected else None) for x in found]

    def __len__(self) -> int:
        return len(self.ids)

    @property
    def weight(self) -> float:
        """How many matches each post stands for."""
        return self.matches / len(self) if len(self) else 1

    @cached_property
    def distinct(self) -> np.ndarray:
        """The rows of one post for each text that has a known word."""
        return np.flatnonzero((self.copy_of == np.arange(len(self))) & self.vectors.any(axis=1))

    def tallies(
        self, cells: np.ndarray, shape: tuple[int, ...], brand: str | None, side: str | None = None
    ) -> np.ndarray:
        """Estimates, as the store would tally a brand. A post with a negative cell is left out."""
        rows = [row for row in np.flatnonzero(cells >= 0).tolist() if brand in self._verdicts[row]]
        sides, nets = np.array([self._verdicts[row][brand] for row in rows]).reshape(-1, 2).T
        each = np.zeros((len(rows), len(Tally._fields)))
        each[np.arange(len(rows)), sides.astype(int)] = 1
        each[:, NET], each[:, SQUARES] = nets, nets**2
        if side:
            each[sides != SIDES.index(side)] = 0
        return self.weight * sums_by_cell(cells[rows], each, shape)


def count_of(store: PostStore, query: PostQuery) -> int:
    """How many stored posts match."""
    return store.tallies(as_one_step(query), replace(query, stored_only=True))[0].posts


def as_one_step(times: PostQuery | Period) -> Period:
    return Period(times.start, times.end, times.end - times.start)


def during(period: Period, query: PostQuery) -> PostQuery:
    return replace(query, start=period.start, end=period.end)


def still_stored(store: PostStore, ids: Iterable[str], limit: int) -> list[StoredPost]:
    """They are read again, since a sample may hold a post that has been deleted."""
    found: list[StoredPost] = []
    rest = iter(ids)
    while wanted := list(islice(rest, limit - len(found))):
        found += store.get_many(wanted).values()
    return found
