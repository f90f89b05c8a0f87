"""Counting each text once. Copies may be in any day, so the shards' findings are compared here."""

from collections.abc import Iterator

import numpy as np

from stream.store.opensearch import aggregations, cells
from stream.store.opensearch.cells import ROW, Choice, Part
from stream.store.opensearch.clauses import all_of, any_of, between
from stream.store.opensearch.documents import Json
from stream.store.opensearch.view import View

# The texts are taken a range of their hashes at a time, so that memory stays flat on both sides.
_POSTS_AT_ONCE = 100_000
_BITS = {"copy": 64, "lot": 32}


def slices(field: str, count: int, offset: float = 0) -> Iterator[Json]:
    """Equal parts of a hash's range. They begin `offset` of the way through it, and go round."""
    size = 2 ** _BITS[field]
    for number in range(count):
        start = (int(offset * size) + size * number // count) % size
        end = start + size * (number + 1) // count - size * number // count
        inside = between(field, start - size // 2, end - size // 2 if end < size else None)
        wrapped = between(field, end=end - size - size // 2)
        yield any_of(inside, wrapped) if end > size else inside


def candidates(
    view: View, posts: Json, choice: Choice, group: str | None = None, with_authors: bool = False
) -> Iterator[Part]:
    """Rows that include each text's earliest, for each brand and group. No text is in two parts."""
    asked = {"rows": aggregations.earliest(choice, "copy", group, with_authors)}
    for some in slices("copy", -(-view.count(posts) // _POSTS_AT_ONCE)):
        answer = view.search(all_of(posts, some), aggs=asked)
        yield cells.joined(aggregations.parts(answer, "rows", ROW), ROW)


def earliest(rows: np.ndarray, groups: np.ndarray | int = 0) -> np.ndarray:
    """The positions of each text's first row, in each group."""
    groups = np.broadcast_to(groups, len(rows))
    order = np.lexsort((rows["key"], rows["text"], groups))
    texts, groups, is_first = rows["text"][order], groups[order], np.ones(len(rows), bool)
    is_first[1:] = (texts[1:] != texts[:-1]) | (groups[1:] != groups[:-1])
    return np.asarray(order[is_first])
