"""What a theme would hold if it were saved, and the posts that would teach it most."""

import random
from collections.abc import Sequence
from dataclasses import replace
from itertools import islice
from typing import NamedTuple

import numpy as np

from stream.insight.themes.sample import MOST_SAMPLED, count_of
from stream.pipeline.themes import CERTAIN, FittedTheme, ThemeMatcher
from stream.settings.brands import Brand
from stream.store.interface import PostStore
from stream.store.posts import PostQuery, StoredPost, copy_key

_EXAMPLES, _BORDERLINE = 10, 5
_CANDIDATES = 4000


class Preview(NamedTuple):
    """`matches` of `posts`. `examples` are the surest of them, and `borderline` the least sure."""

    posts: int
    matches: int
    estimated: bool
    examples: list[StoredPost]
    borderline: list[StoredPost]


def preview(
    store: PostStore, rules: Sequence[Brand], query: PostQuery, themes: list[FittedTheme], name: str
) -> Preview:
    """Of the theme with this name, beside the others that it was fitted with."""
    posts, margins = _judged(store, rules, query, themes, name, MOST_SAMPLED)
    total = max(count_of(store, query), len(posts))
    inside = [row for row in np.argsort(-margins, kind="stable") if margins[row] > 0]
    distinct = list({copy_key(posts[row].post.text): row for row in inside}.values())
    doubtful = [row for row in distinct[_EXAMPLES:][::-1][:_BORDERLINE] if margins[row] < CERTAIN]
    return Preview(
        total,
        round(len(inside) * total / max(len(posts), 1)),
        total > len(posts),
        [posts[row] for row in distinct[:_EXAMPLES]],
        [posts[row] for row in doubtful],
    )


def worth_marking(
    store: PostStore,
    rules: Sequence[Brand],
    query: PostQuery,
    themes: list[FittedTheme],
    name: str,
    limit: int,
) -> list[tuple[StoredPost, bool]]:
    """Distinct, unmarked posts, each with the present guess."""
    query = replace(query, originals=True)
    posts, margins = _judged(store, rules, query, themes, name, _CANDIDATES)
    marks = next(theme.marks for theme in themes if theme.name == name)
    rows = [row for row in marking_order(margins) if posts[row].post.id not in marks]
    return [(posts[row], bool(margins[row] > 0)) for row in rows[:limit]]


def marking_order(margins: np.ndarray) -> list[int]:
    """Those in doubt come first. Chance spreads them out, or they would all be much alike."""
    doubt = abs(margins) + np.random.default_rng(0).random(len(margins))
    # A query leaves no doubt. There the posts to check are those that it takes in.
    return np.argsort(np.where(margins >= CERTAIN, doubt - CERTAIN / 2, doubt)).tolist()


def _judged(
    store: PostStore,
    rules: Sequence[Brand],
    query: PostQuery,
    themes: list[FittedTheme],
    name: str,
    size: int,
) -> tuple[list[StoredPost], np.ndarray]:
    posts = list(islice(store.sample(query, random.Random(0)), size))
    matcher = ThemeMatcher(themes, rules)
    margins = matcher.margins([each.post for each in posts])
    return posts, margins[:, matcher.names.index(name)]
