"""A query's matches at a point in time, or what has changed in them since a checkpoint."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace

from stream.store.interface import StoreUnavailableError
from stream.store.opensearch import tags
from stream.store.opensearch.clauses import ANY_POST, NO_POST, all_of, among, any_of, between
from stream.store.opensearch.documents import Documents, Json
from stream.store.opensearch.entries import HOUR
from stream.store.opensearch.indices import CARDS
from stream.store.opensearch.state import State
from stream.store.opensearch.view import View
from stream.store.posts import PostQuery
from stream.store.snapshot import (
    Changes,
    ForgottenCheckpointError,
    Since,
    Snapshot,
    UnknownCheckpointError,
)

_KEPT_BETWEEN_PAGES = "30m"


@contextmanager
def at_one_moment(documents: Documents, state: State) -> Iterator[View]:
    """The head is read first, so the moment has all that it calls settled."""
    view, connection = View(documents, *state.read()), documents.connection
    if not set(documents.indices.days()).difference(view.catalogue.retired):
        view.names = documents.indices.name("none")
        yield view
        return
    opened = connection.request(
        "POST",
        f"/{view.names}/_search/point_in_time",
        keep_alive=_KEPT_BETWEEN_PAGES,
        allow_partial_pit_creation="false",
    )
    try:
        moment = {"id": opened["pit_id"], "keep_alive": _KEPT_BETWEEN_PAGES}
        yield View(documents, view.head, view.catalogue, moment)
    finally:
        with suppress(StoreUnavailableError):  # It lapses by itself.
            connection.request("DELETE", "/_search/point_in_time", {"pit_id": [opened["pit_id"]]})


class OpenSearchSnapshot(Snapshot):
    """A checkpoint is the store's identity, its settled serial, and its next one."""

    def __init__(self, view: View, query: PostQuery, since: Since | None) -> None:
        self._view, head = view, view.head
        self.checkpoint = f"{head.identity}.{head.settled}.{head.next_serial}"
        self._given, self._left, self._deleted = view.matching(query), NO_POST, NO_POST
        if since:
            self._compare(query, since)

    def size(self) -> int:
        documents, body = self._view.documents, {"query": self._deleted, "track_total_hits": True}
        deleted = documents.search(documents.indices.name(CARDS), body | {"size": 0})
        return (
            sum(map(self._view.count, (self._given, self._left)))
            + deleted["hits"]["total"]["value"]
        )

    def pages(self) -> Iterator[Changes]:
        view = self._view
        yield from (Changes(view.posts_in(hits)) for hits in view.pages(self._given))
        for hits in view.pages(self._left):
            yield Changes(left=[each.post.id for each in view.posts_in(hits)])
        for hits in view.documents.pages(CARDS, self._deleted):
            yield Changes(deleted=[hit["_source"]["id"] for hit in hits])

    def _compare(self, query: PostQuery, since: Since) -> None:
        view, now = self._view, self._given
        settled, next_serial = self._read(since.checkpoint)
        mutings = view.catalogue.mutings
        toggled = (author for author, each in mutings.items() if each.changed >= settled)
        changed = any_of(between("changed", settled), among("author", toggled))
        unchanged_then = view.matching(replace(query, start=since.start, end=since.end))
        self._given = all_of(now, but=[all_of(unchanged_then, but=[changed])])

        perhaps_then = all_of(changed, between("added", end=next_serial), *self._ever(query, since))
        self._left = all_of(
            ANY_POST, any_of(all_of(unchanged_then, but=[changed]), perhaps_then), but=[now]
        )
        # A delete that is under way may not have reached its post, and is in the next snapshot.
        under_way = [between("deleted_in", x.start, x.end) for x in view.head.turns.values()]
        self._deleted = all_of(between("deleted_in", settled, view.head.next_serial), but=under_way)

    def _ever(self, query: PostQuery, since: Since) -> Iterator[Json]:
        """What any post that has met the query still meets, by what it has had."""
        needed = [each for each in tags.Conditions.of(query).needed if each != [tags.MUTED]]
        for choices in filter(None, [*needed, tags.verdict_tags(query)]):
            yield any_of(among("tags", choices), among("former_tags", choices))
        hours = since.start // HOUR, since.end // HOUR + 1
        yield any_of(between("hour", *hours), between("former_hours", *hours))
        yield any_of(all_of(*self._view.of_text(query)), among("former_tags", [tags.REWORDED]))

    def _read(self, checkpoint: str) -> tuple[int, int]:
        head = self._view.head
        identity, *serials = checkpoint.split(".")
        are_numbers = all(each.isdecimal() and len(each) < 19 for each in serials)
        if identity != head.identity or len(serials) != 2 or not are_numbers:
            raise UnknownCheckpointError
        settled, next_serial = map(int, serials)
        if next_serial > head.next_serial:
            raise UnknownCheckpointError
        if settled < head.forgotten_below:
            raise ForgottenCheckpointError
        return settled, next_serial
