"""Random matches, without reading them all: a range of hashes is a fair sample of its own."""

import random
from collections.abc import Iterator
from itertools import islice

from stream.store.opensearch import aggregations, cells, originals
from stream.store.opensearch.cells import ROW, Choice
from stream.store.opensearch.clauses import all_of
from stream.store.opensearch.documents import Json
from stream.store.opensearch.view import View
from stream.store.posts import MOST_SAMPLED, StoredPost

_KEYS_AT_ONCE = 5000
_FIRST_READ, _LONGEST_READ = 100, 1600


def sample(
    view: View, posts: Json, choice: Choice, only_originals: bool, chance: random.Random
) -> Iterator[StoredPost]:
    keys = islice(_keys(view, posts, choice, only_originals, chance), MOST_SAMPLED)
    size = _FIRST_READ
    while some := list(islice(keys, size)):
        found = view.posts_at(some)
        yield from (found[key] for key in some if key in found)
        size = min(2 * size, _LONGEST_READ)


def _keys(
    view: View, posts: Json, choice: Choice, only_originals: bool, chance: random.Random
) -> Iterator[int]:
    drawn_by, told_apart_by = ("copy", "copy") if only_originals else ("lot", "key")
    asked = {"rows": aggregations.earliest(choice, told_apart_by, None)}
    for some in originals.slices(drawn_by, -(-view.count(posts) // _KEYS_AT_ONCE), chance.random()):
        answer = view.search(all_of(posts, some), aggs=asked)
        rows, _ = cells.joined(aggregations.parts(answer, "rows", ROW), ROW)
        keys = sorted(rows["key"][originals.earliest(rows)].tolist())
        chance.shuffle(keys)
        yield from keys
