"""The authors with the most posts, or reach.

Each day's index puts forward its own leaders, and the best of those are then summed over all days.
So the figures are exact, but an author who is among no day's first thousand is not found.
"""

import numpy as np

from stream.store.opensearch import aggregations, cells, originals
from stream.store.opensearch.cells import Choice
from stream.store.opensearch.clauses import all_of, among
from stream.store.opensearch.documents import Json
from stream.store.opensearch.view import NEWEST_FIRST, View
from stream.store.posts import AuthorTally, Tally
from stream.store.tallying import as_tallies

_LEADERS_OF_A_DAY, _SPARE = 1000, 50
_REACH = {"reach": {"sum": {"field": "reach"}}}


def top(view: View, posts: Json, choice: Choice, limit: int, by_reach: bool) -> list[AuthorTally]:
    # A maximum is a float, which cannot tell apart the keys of one second.
    measures = {f"last_{name}": {"max": {"field": name}} for name in ("key", "added")}
    order = [{name: "desc"} for name in ("reach" if by_reach else "_count", *measures)]
    terms = {"field": "author", "size": limit + _SPARE, "order": order}
    terms["shard_size"] = limit + _LEADERS_OF_A_DAY
    leaders = {"terms": terms, "aggs": measures | (_REACH if by_reach else {})}
    authors = [each["key"] for each in _buckets(view.search(posts, aggs={"by": leaders}))]
    if not authors:
        return []

    asked = {
        "by": {"terms": {"field": "author", "size": len(authors)}, "aggs": _REACH},
        "sums": aggregations.sums(choice, 0, 2**40, "author"),
    }
    answer = view.search(
        all_of(posts, among("author", authors)),
        aggs=asked,
        collapse={"field": "author"},
        sort=NEWEST_FIRST,
        size=len(authors),
        stored_fields="_none_",
    )
    found, named = cells.joined(aggregations.parts(answer, "sums"))
    tallies = dict(
        zip(named, as_tallies(cells.by_side(found, found["group"], len(named))), strict=True)
    )
    reaches = {each["key"]: round(each["reach"]["value"]) for each in _buckets(answer)}
    latest = {hit["fields"]["author"][0]: hit["sort"][0] for hit in answer["hits"]["hits"]}
    rows = [(latest[author], tally, reaches[author]) for author, tally in tallies.items()]
    return _ranked(view, rows, limit, by_reach)


def top_of_originals(
    view: View, posts: Json, choice: Choice, limit: int, by_reach: bool
) -> list[AuthorTally]:
    """It holds a row for each text."""
    parts = originals.candidates(view, posts, choice, with_authors=True)
    rows = np.concatenate([np.zeros(0, cells.ROW), *(x[originals.earliest(x)] for x, _ in parts)])
    rows = rows[rows["author"] != 0]
    authors, groups = np.unique(rows["author"], return_inverse=True)
    latest, reaches = np.zeros((2, len(authors)), np.int64)
    np.maximum.at(latest, groups, rows["key"])
    np.add.at(reaches, groups, rows["reach"])
    tallies = as_tallies(cells.by_side(cells.of_verdicts(rows["verdict"]), groups, len(authors)))
    found = list(zip(latest.tolist(), tallies, reaches.tolist(), strict=True))
    return _ranked(view, found, limit, by_reach)


def _buckets(answer: Json) -> list[Json]:
    return list(answer.get("aggregations", {}).get("by", {}).get("buckets", ()))


def _ranked(
    view: View, rows: list[tuple[int, Tally, int]], limit: int, by_reach: bool
) -> list[AuthorTally]:
    """Each row is the key of an author's latest post, their tally and their reach."""
    rising = sorted(rows, key=lambda row: (row[2] if by_reach else row[1].posts, row[0]))
    rows = rising[::-1][:limit]
    latest = view.posts_at([key for key, _, _ in rows])
    return [
        AuthorTally(latest[key].post.author or "", tally, reach)
        for key, tally, reach in rows
        if key in latest
    ]
