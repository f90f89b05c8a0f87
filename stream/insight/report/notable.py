"""The posts that mattered: those that reached furthest, with each text once."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from stream.insight.themes.typical import typical_posts
from stream.settings.brands import Brand
from stream.store.interface import PostStore
from stream.store.posts import PostQuery, StoredPost, copy_key, reach, sentiments

_SHOWN, _CANDIDATES = 3, 100
# How far from zero a quoted post's net sentiment must be. Sarcasm often passes for mild praise.
_CLEAR = {"negative": 0.6, "positive": 0.8}
_LEANING = 0.5


class NotablePosts(NamedTuple):
    negative: list[StoredPost]
    positive: list[StoredPost]
    others: list[StoredPost]
    """Neutral or doubtful ones that reached as far as any of those."""


def notable_posts(store: PostStore, rules: Sequence[Brand], query: PostQuery) -> NotablePosts:
    """Where the sources give no reach, typical posts fill the lists."""

    def furthest(of: PostQuery) -> list[StoredPost]:
        found = store.search(of, _CANDIDATES, order="reach", fold=True).posts
        return sorted(found, key=lambda each: (reach(each.post), each.copies), reverse=True)

    def at_least(strength: float, posts: list[StoredPost]) -> list[StoredPost]:
        nets = (sentiments(each.post, each.correction)[query.brand][1] for each in posts)
        return [each for each, net in zip(posts, nets, strict=True) if abs(net) >= strength]

    def on_side(side: str) -> list[StoredPost]:
        of_side = replace(query, side=side)
        found = [each for each in furthest(of_side) if reach(each.post) or each.copies > 1]
        if len(at_least(_CLEAR[side], found)) < _SHOWN:
            found += typical_posts(store, rules, of_side, 5 * _SHOWN)
        return _unseen(at_least(_CLEAR[side], found) or at_least(_LEANING, found), seen, _SHOWN)

    seen: set[str] = set()
    negative, positive = on_side("negative"), on_side("positive")
    everything = furthest(query)
    if negative or positive:
        everything = [each for each in everything[:_SHOWN] if reach(each.post)]
    return NotablePosts(negative, positive, _unseen(everything, seen, _SHOWN))


def _unseen(posts: list[StoredPost], seen: set[str], limit: int) -> list[StoredPost]:
    """The first posts whose texts are not in `seen`, to which they are added."""
    chosen: list[StoredPost] = []
    for each in posts:
        if len(chosen) < limit and (key := copy_key(each.post.text)) not in seen:
            seen.add(key)
            chosen.append(each)
    return chosen
