"""The store at one revision: what a reader needs to ask OpenSearch, and what it may remember."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from typing import Any

from stream.store.opensearch import tags, words
from stream.store.opensearch.batch import entries_of
from stream.store.opensearch.catalogue import Catalogue
from stream.store.opensearch.clauses import (
    ANY_POST,
    NO_POST,
    all_of,
    among,
    during,
)
from stream.store.opensearch.connection import RefusedError
from stream.store.opensearch.documents import PAGE_ROWS, Documents, Json, decoded
from stream.store.opensearch.entries import KEY_BITS, Entry
from stream.store.opensearch.indices import posts_of
from stream.store.opensearch.state import Head
from stream.store.posts import PostQuery, StoredPost, author_number
from stream.store.search import EVERYTHING
from stream.watch.query import QueryError

NEWEST_FIRST = [{"key": "desc"}]

_PAGE_CHARACTERS = 2_000_000
_MOST_FETCHED_BLINDLY = 8 * _PAGE_CHARACTERS


class View:
    """With `moment`, it asks of that point in time."""

    def __init__(
        self, documents: Documents, head: Head, catalogue: Catalogue, moment: Json | None = None
    ) -> None:
        self.documents, self.head, self.catalogue = documents, head, catalogue
        self.muted, self.brands = catalogue.muted, catalogue.brand_numbers
        self._moment = {"pit": moment} if moment else {}
        retired = (documents.indices.name(posts_of(day)) for day in sorted(catalogue.retired))
        self.names = ",-".join([documents.indices.every_day, *retired])

    def search(self, query: Json, **body: Any) -> Json:
        """It gives no hits unless a `size` is asked for."""
        try:
            return self.documents.search(
                self.names, {"query": query, "size": 0, **body, **self._moment}
            )
        except RefusedError as error:
            if "expanded to too many terms" not in str(error.error):
                raise
            problem = (
                f"In a phrase or beside NEAR, a prefix* may stand for {words.MOST_COMPLETIONS:,} "
                "different words. Give it more letters."
            )
            raise QueryError(problem, "", 0) from None

    def count(self, query: Json) -> int:
        return int(self.search(query, track_total_hits=True)["hits"]["total"]["value"])

    def matching(self, query: PostQuery) -> Json:
        """The query's every condition but `originals`."""
        conditions = tags.Conditions.of(query)
        needed = [during(query.start, query.end), *self.of_text(query)]
        for choices in filter(None, [*conditions.needed, tags.verdict_tags(query)]):
            needed.append(self._tagged(choices))
        return all_of(*needed, but=[self._tagged([each]) for each in conditions.barred])

    def of_text(self, query: PostQuery) -> list[Json]:
        """The conditions that no tag decides."""
        clauses = (
            [] if (condition := query.condition()) == EVERYTHING else [words.clause(condition)]
        )
        if query.author is not None:
            clauses.append({"term": {"author": author_number(query.author)}})
        if (post_id := query.copies_of) is not None:
            _, entry = entries_of(self.documents, self.catalogue, [post_id]).get(post_id, (0, None))
            clauses.append({"term": {"copy": entry.copy}} if entry else NO_POST)
        return clauses

    def page(self, query: Json, order: list[Any], size: int, **body: Any) -> list[Json]:
        """Up to `size` hits with their entries, and fewer if that would pass a few megabytes."""
        body |= {"sort": order}
        if size * self.head.longest_post > _MOST_FETCHED_BLINDLY:
            sizes = self.columns(query, ["size"], size=size, **body)
            size = _fitting(hit["fields"]["size"][0] for hit in sizes)
        hits: list[Json] = self.search(query, size=size, **body)["hits"]["hits"]
        return hits[: _fitting(hit["_source"]["size"] for hit in hits)]

    def is_full(self, hits: list[Json]) -> bool:
        """Whether a page may have been cut short for its size."""
        return sum(hit["_source"]["size"] for hit in hits) >= _PAGE_CHARACTERS

    def pages(self, query: Json, order: list[Any] = NEWEST_FIRST) -> Iterator[list[Json]]:
        after: Json = {}
        while hits := self.page(query, order, PAGE_ROWS, **after):
            yield hits
            after = {"search_after": hits[-1]["sort"]}

    def columns(self, query: Json, fields: list[str], **body: Any) -> list[Json]:
        """Hits with these `fields` alone, which is much quicker than with their entries."""
        answer = self.search(query, docvalue_fields=fields, stored_fields="_none_", **body)
        return list(answer["hits"]["hits"])

    def posts_in(self, hits: Iterable[Json]) -> list[StoredPost]:
        return [decoded(hit["_source"], Entry).stored(self.muted) for hit in hits]

    def posts_at(self, keys: Sequence[int]) -> dict[int, StoredPost]:
        """Those that are still stored."""
        found: dict[int, StoredPost] = {}
        while missing := [key for key in keys if key not in found]:
            if not (hits := self.page(among("key", missing), NEWEST_FIRST, len(missing))):
                break
            found |= zip((hit["sort"][0] for hit in hits), self.posts_in(hits), strict=True)
        return found

    @cached_property
    def stored(self) -> tuple[int, tuple[int, int] | None]:
        """How many posts there are, and the times of the first and last."""
        ends = {name: {name: {"field": "key"}} for name in ("min", "max")}
        # Asked apart and with no condition, OpenSearch answers both without reading any post.
        found = self.search({"match_all": {}}, aggs=ends).get("aggregations")
        if not found or found["min"]["value"] is None:
            return 0, None
        first, last = (int(found[name]["value"]) >> KEY_BITS for name in ends)
        return self.count(ANY_POST), (first, last)

    def _tagged(self, choices: list[str]) -> Json:
        return among("author", self.muted) if choices == [tags.MUTED] else among("tags", choices)


def _fitting(sizes: Iterable[int]) -> int:
    room, count = _PAGE_CHARACTERS, 0
    for size in sizes:
        count += 1
        if (room := room - size) <= 0:
            break
    return count
