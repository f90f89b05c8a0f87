"""Reading, searching and changing documents. Every write is a compare-and-set."""

import random
import time
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from typing import Any, Generic, NamedTuple, TypeVar

import msgspec

from stream.store.interface import StoreUnavailableError
from stream.store.opensearch.connection import Connection, RefusedError
from stream.store.opensearch.indices import NOT_FOUND, Indices
from stream.store.posts import fingerprint

T = TypeVar("T")
Json = dict[str, Any]

Place = tuple[str, str]
"""An index and a document's id."""

PAGE_ROWS = 2000

_BULK_BYTES = 8 * 2**20
_ATTEMPTS, _ATTEMPTS_WHILE_BUSY = 40, 5
# An index that is being made has no shard to read, for a moment.
_PAUSES_FOR_SHARDS = (0, 0.05, 0.2, 0.5, 1.0, 2.0)
_CONFLICT, _BUSY = 409, 429
_CHECKED = "errors,items.*.status,items.*.error"

_encode = msgspec.json.Encoder().encode


class Found(NamedTuple, Generic[T]):
    """A document, and the version that a write of it must still find."""

    value: T
    sequence: int
    term: int


def bounded(name: str, most: int = 100) -> str:
    """A name that fits OpenSearch's limits, and is itself unless it is long or empty."""
    return name if 0 < len(name) <= most else f"{name[:most]}#{fingerprint(name):x}"


def decoded(source: Any, shape: type[T]) -> T:
    return msgspec.convert(source, shape, str_keys=True)


def found_in(hit: Json, shape: type[T]) -> Found[T]:
    return Found(decoded(hit["_source"], shape), hit["_seq_no"], hit["_primary_term"])


class Documents:
    """Any thread may use it."""

    def __init__(self, connection: Connection, indices: Indices) -> None:
        self.connection, self.indices = connection, indices

    def hits(self, places: Collection[Place]) -> dict[Place, Json]:
        """Those that exist, as they are now. A search would see only what has been refreshed."""
        if not places:
            return {}
        asked = [{"_index": self.indices.name(index), "_id": name} for index, name in places]
        for pause in _PAUSES_FOR_SHARDS:
            time.sleep(pause)
            answers = self.connection.request("POST", "/_mget", {"docs": asked})["docs"]
            errors = [each["error"] for each in answers if "error" in each]
            if not (failures := [error for error in errors if error["type"] != NOT_FOUND]):
                return {
                    at: hit for at, hit in zip(places, answers, strict=True) if hit.get("found")
                }
        raise RefusedError(503, failures[0])

    def get(self, shape: type[T], places: Collection[Place]) -> dict[Place, T]:
        return {place: decoded(hit["_source"], shape) for place, hit in self.hits(places).items()}

    def change(
        self,
        shape: type[T],
        places: Iterable[Place],
        decide: Callable[[dict[Place, T | None]], Mapping[Place, T | None]],
        expected: Mapping[Place, Found[T] | None] = {},
        refresh: bool = False,
    ) -> dict[Place, T]:
        """Write what `decide` makes of the documents, and return those that then exist.

        None is a document that does not exist. `decide` gives only those that are to change, and is
        asked again about any that another writer changed first. Those `expected` need no reading.
        """
        pending, refusals = list(places), 0
        settled: dict[Place, T | None] = {}
        for attempt in range(_ATTEMPTS):
            read = self.hits([place for place in pending if place not in expected])
            seen = {
                place: found_in(read[place], shape) if place in read else expected.get(place)
                for place in pending
            }
            present = {place: found.value if found else None for place, found in seen.items()}
            wanted = decide(dict(present))
            settled |= present | dict(wanted)
            failed = self._write(wanted, seen, refresh)
            if not failed:
                return {place: value for place, value in settled.items() if value is not None}
            refusals += self._mend(failed, refusals)
            pending, expected = list(failed), {}
            time.sleep(random.uniform(0, 0.005 * attempt))
        raise StoreUnavailableError("Too many indexers are changing the same records. Run fewer.")

    def change_one(self, shape: type[T], place: Place, decide: Callable[[T | None], T | None]) -> T:
        """For a document that exists afterwards. `decide` gives None to leave it as it is."""

        def decide_all(present: dict[Place, T | None]) -> dict[Place, T]:
            return {} if (wanted := decide(present[place])) is None else {place: wanted}

        return self.change(shape, [place], decide_all)[place]

    def search(self, names: str, body: Json, **parameters: Any) -> Json:
        """A missing shard is an error, and never a smaller answer. `names` are indices' own."""
        path = "/_search" if "pit" in body else f"/{names}/_search"
        parameters |= {} if "pit" in body else {"ignore_unavailable": "true"}
        body = {"track_total_hits": False, **body}
        answer: Json = self.connection.request("POST", path, body, **parameters)
        return answer

    def pages(self, index: str, query: Json, order: str = "order") -> Iterator[list[Json]]:
        """Every hit, by a field that tells them apart."""
        body: Json = {"query": query, "sort": [order], "size": PAGE_ROWS}
        while hits := self.search(self.indices.name(index), body)["hits"]["hits"]:
            yield hits
            if len(hits) < PAGE_ROWS:
                return
            body["search_after"] = hits[-1]["sort"]

    def drain(self, index: str, query: Json) -> Iterator[list[Place]]:
        """The matches, for a caller that changes each so that it no longer matches."""
        body = {"query": query, "size": 5 * PAGE_ROWS, "_source": False, "sort": ["_doc"]}
        self.indices.refresh(index)
        while hits := self.search(self.indices.name(index), body)["hits"]["hits"]:
            yield [(index, hit["_id"]) for hit in hits]
            self.indices.refresh(index)

    def _write(
        self, wanted: Mapping[Place, Any], seen: Mapping[Place, Found[Any] | None], refresh: bool
    ) -> dict[Place, RefusedError]:
        """Returns the items that were refused, though the request as a whole succeeded."""
        failed = {}
        parameters: Json = {"require_alias": True, "refresh": refresh}
        for places, lines in self._bulks(wanted, seen):
            answer = self.connection.request(
                "POST", "/_bulk", lines, filter_path=_CHECKED, **parameters
            )
            for place, item in zip(places, answer["items"], strict=True):
                [result] = item.values()
                if "error" in result:
                    failed[place] = RefusedError(result["status"], result["error"])
        return failed

    def _bulks(
        self, wanted: Mapping[Place, Any], seen: Mapping[Place, Found[Any] | None]
    ) -> Iterator[tuple[list[Place], bytes]]:
        places, lines = [], bytearray()
        for place, value in wanted.items():
            target: Json = {"_index": self.indices.alias(place[0]), "_id": place[1]}
            if found := seen[place]:
                target |= {"if_seq_no": found.sequence, "if_primary_term": found.term}
            if value is not None:
                action = _encode({"index" if found else "create": target})
                lines += b"%b\n%b\n" % (action, _encode(value))
            elif found:
                lines += b"%b\n" % _encode({"delete": target})
            else:
                continue
            places.append(place)
            if len(lines) >= _BULK_BYTES:
                yield places, bytes(lines)
                places, lines = [], bytearray()
        if places:
            yield places, bytes(lines)

    def _mend(self, failed: Mapping[Place, RefusedError], refusals: int) -> bool:
        """Prepare another attempt, or raise. Returns whether OpenSearch was too busy."""
        busy = None
        for error in failed.values():
            # A full disk is a 429 too, but a short wait will not mend it.
            if error.status == _BUSY and error.kind != "cluster_block_exception":
                busy = error
            elif error.status != _CONFLICT and error.kind != NOT_FOUND:
                raise error
        for index in {index for (index, _), error in failed.items() if error.kind == NOT_FOUND}:
            self.indices.create(index)
        if busy and refusals >= _ATTEMPTS_WHILE_BUSY:
            raise busy
        if busy:
            time.sleep(random.uniform(0.05, 0.1) * 2**refusals)
        return busy is not None
