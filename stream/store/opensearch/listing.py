"""Ordering, folding and paging the matches. A cursor is the place of the last row given."""

import re
from collections import Counter
from typing import NamedTuple

from stream.store.interface import BadCursorError
from stream.store.opensearch import aggregations
from stream.store.opensearch.clauses import all_of, among, between
from stream.store.opensearch.documents import Json
from stream.store.opensearch.view import View
from stream.store.posts import Order, PostQuery, StoredPost

_FIELDS = {"newest": ["key"], "reach": ["reach", "key"]}
_NUMBER = re.compile(r"[0-9]{1,19}")
_MOST_CANDIDATES, _MOST_PASSED_OVER = 5000, 10_000
_LONGEST_PAGE = 9999  # One more is asked for, and OpenSearch gives 10,000 hits at most.


class Row(NamedTuple):
    """`place` has the values that it is ordered by."""

    place: list[int]
    copies: int


def page(
    view: View, query: PostQuery, limit: int, cursor: str | None, order: Order, fold: bool
) -> tuple[list[StoredPost], str | None]:
    """The next posts, and the cursor that leads to those after them."""
    fields, posts, limit = _FIELDS[order], view.matching(query), min(limit, _LONGEST_PAGE)
    *after, below = _read(cursor, len(fields) + 1) if cursor else [view.head.next_serial]
    if fold or query.originals:
        # A later copy that reaches further would move its row onto a page that has been read. So
        # the pages of a folded list by reach keep to the posts that the first of them saw.
        by_reach = order == "reach" and not query.originals
        posts = all_of(posts, between("added", end=below)) if by_reach else posts
        rows = _folded(view, posts, fields, after, limit + 1, by_reach)
        stored = view.posts_at([row.place[-1] for row in rows[:limit]])
        shown = [
            stored[place[-1]]._replace(copies=1 if query.originals else copies)
            for place, copies in rows[:limit]
            if place[-1] in stored
        ]
        last = rows[limit - 1].place if len(rows) > limit else None
    else:
        hits = view.page(posts, _descending(fields), limit + 1, **_after(after))
        shown, last = view.posts_in(hits[:limit]), hits[:limit][-1]["sort"] if hits else None
        # A short page is the last, unless it was cut for its size.
        if last and len(hits) <= limit and not _goes_on(view, posts, fields, hits):
            last = None
    return shown, ".".join(map(str, [*last, below])) if last else None


def _read(cursor: str, size: int) -> list[int]:
    parts = cursor.split(".")
    if len(parts) != size or not all(_NUMBER.fullmatch(x) and int(x) < 2**63 for x in parts):
        raise BadCursorError
    return list(map(int, parts))


def _descending(fields: list[str]) -> list[Json]:
    return [{field: "desc"} for field in fields]


def _after(place: list[int]) -> Json:
    return {"search_after": place} if place else {}


def _goes_on(view: View, posts: Json, fields: list[str], hits: list[Json]) -> bool:
    following = {"sort": _descending(fields), "size": 1, **_after(hits[-1]["sort"])}
    return view.is_full(hits) and bool(view.columns(posts, [], **following))


def _folded(
    view: View, posts: Json, fields: list[str], after: list[int], limit: int, by_reach: bool
) -> list[Row]:
    """It reads the posts in order, and looks up which copy stands for each text that it meets.

    A text's row is one of its posts. So once the reading has passed a row, none can come before it.
    """
    rows: dict[int, Row] = {}
    met: Counter[int] = Counter()
    reached, size = after, min(2 * limit, _MOST_CANDIDATES)
    while True:
        unmet = all_of(posts, but=[among("copy", met)])
        hits = view.columns(unmet, ["copy"], sort=_descending(fields), size=size, **_after(reached))
        found = _rows_of(view, posts, {hit["fields"]["copy"][0] for hit in hits}, fields, by_reach)
        rows |= {text: row for text, row in found.items() if not after or row.place < after}
        rows = dict(sorted(rows.items(), key=lambda each: each[1], reverse=True)[:limit])
        first = list(rows.values())
        if len(hits) < size or (len(first) == limit and first[-1].place >= hits[-1]["sort"]):
            return first
        met.update({text: row.copies for text, row in found.items() if row.copies > 1})
        met = Counter(dict(met.most_common(_MOST_PASSED_OVER)))
        reached, size = hits[-1]["sort"], min(4 * size, _MOST_CANDIDATES)


def _rows_of(
    view: View, posts: Json, texts: set[int], fields: list[str], by_reach: bool
) -> dict[int, Row]:
    if not texts:
        return {}
    answer = view.search(
        all_of(posts, among("copy", texts)),
        collapse={"field": "copy"},
        sort=[{"reach": "desc"}] * by_reach + [{"key": "asc"}],
        size=len(texts),
        docvalue_fields=fields,
        stored_fields="_none_",
        aggs={"copies": {"terms": {"field": "copy", "size": len(texts)}}},
    )
    copies = {
        each["key"]: each["doc_count"] for each in answer["aggregations"]["copies"]["buckets"]
    }
    return {
        (text := hit["fields"]["copy"][0]): Row([hit["fields"][x][0] for x in fields], copies[text])
        for hit in answer["hits"]["hits"]
    }


def originals_among(view: View, posts: Json, some: Json) -> list[int]:
    """The keys of the earliest of `posts` with each text that `some` have."""
    answer = view.search(some, aggs={"texts": aggregations.values_of("copy")})
    texts = sorted(aggregations.values(answer, "texts"))
    chunks = (
        set(texts[at : at + _MOST_CANDIDATES]) for at in range(0, len(texts), _MOST_CANDIDATES)
    )
    found = (_rows_of(view, posts, chunk, ["key"], by_reach=False) for chunk in chunks)
    return [row.place[0] for rows in found for row in rows.values()]
