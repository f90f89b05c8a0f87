"""The parts from which queries for OpenSearch are put together."""

from collections.abc import Iterable, Sequence
from typing import Any

from stream.store.opensearch.documents import Json
from stream.store.opensearch.entries import KEY_BITS
from stream.store.posts import END_OF_TIME

NO_POST: Json = {"match_none": {}}
ANY_POST: Json = {"exists": {"field": "key"}}
DELETED_CARD: Json = {"exists": {"field": "deleted_in"}}


def all_of(*clauses: Json, but: Sequence[Json] = ()) -> Json:
    return {"bool": {"filter": list(clauses), "must_not": list(but)}}


def any_of(*clauses: Json) -> Json:
    return {"bool": {"should": [NO_POST, *clauses]}}


def among(field: str, values: Iterable[Any]) -> Json:
    """In order, so that the same question meets OpenSearch's caches."""
    return {"terms": {field: sorted(values)}}


def between(field: str, start: int | None = None, end: int | None = None) -> Json:
    return {"range": {field: {"gte": start, "lt": end}}}


def during(start: int, end: int) -> Json:
    first, last = (min(max(second, 0), END_OF_TIME) << KEY_BITS for second in (start, end))
    return between("key", first, last)
