"""The OpenSearch store. All that it keeps between calls can be read again."""

import random
import time
from collections.abc import Generator, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial
from typing import Literal

from ensemble.errors import InputError
from stream.settings.web import WebSettings
from stream.store.dump import DumpRecord, framed, unframed
from stream.store.handling import Mute
from stream.store.interface import (
    OpenMode,
    PostStore,
    Role,
    SearchResult,
    StoreDamagedError,
    StoreLoss,
    StoreSummary,
    StoreUnavailableError,
    StoreUpdate,
    UnreadableStoreError,
)
from stream.store.opensearch import (
    aggregations,
    authors,
    cards,
    dumping,
    health,
    hourly,
    listing,
    sampling,
    tags,
    words,
)
from stream.store.opensearch.backlog import OpenSearchBacklog
from stream.store.opensearch.batch import entries_of
from stream.store.opensearch.clauses import all_of, among
from stream.store.opensearch.connection import Connection
from stream.store.opensearch.documents import Documents, Json
from stream.store.opensearch.expiry import Expiry
from stream.store.opensearch.indices import Indices
from stream.store.opensearch.loading import Loader
from stream.store.opensearch.names import Sources
from stream.store.opensearch.sheets import Shelf
from stream.store.opensearch.snapshot import OpenSearchSnapshot, at_one_moment
from stream.store.opensearch.state import State, offsets_in
from stream.store.opensearch.tallies import EVERYONE, Tallier
from stream.store.opensearch.totals import Totals
from stream.store.opensearch.view import View
from stream.store.opensearch.writer import Writer
from stream.store.posts import (
    DAY,
    AuthorTally,
    Grouping,
    Order,
    Period,
    PostQuery,
    StoredPost,
    Tally,
    readable,
)
from stream.store.snapshot import Since

_EXPIRE_EVERY, _MEASURE_EVERY = 60, 10
_SHORTEST_REST, _REST_PER_SUMMING_SECOND = 5, 10


class OpenSearchStore(PostStore):
    """Each call first reads the head, which says whether what is remembered still holds."""

    def __init__(self, address: str, mode: OpenMode, web: WebSettings) -> None:
        connection = Connection(address, web, mode)
        connection.greet()
        self.name, self._retention = connection.name, web.retention_days * DAY
        self._documents = documents = Documents(connection, Indices(connection, web))
        self._state = State(documents, may_create=mode in ("write", "rebuild"))
        self._writer = Writer(documents, self._state, web.retention_days)
        self._shelf = Shelf(documents)
        self._tallier: Tallier | None = None
        self._totals: tuple[object, Totals] | None = None
        self._bytes = self._next_measuring = self._next_expiry = self._next_summing = 0.0
        if mode == "replace":
            raise InputError(
                f"The store {self.name} cannot be set aside. End its address in another name, or "
                f"delete the indices {documents.indices.every_one}."
            )
        if mode == "rebuild":
            documents.indices.delete_all()
        try:
            with suppress(StoreUnavailableError):  # Its first use meets that again.
                self._state.read()
        except StoreDamagedError as error:
            raise UnreadableStoreError(str(error)) from None

    def summary(self) -> StoreSummary:
        view = self._view()
        if time.monotonic() >= self._next_measuring:
            self._bytes = self._documents.indices.size()
            self._next_measuring = time.monotonic() + _MEASURE_EVERY
        (posts, extent), totals = view.stored, self._read_totals(view).extent
        # A store that is made anew counts from nothing again.
        salt = int(view.head.identity[:4], 16) << 36
        revision, of_labels = salt + view.head.revision, salt + view.head.labels_revision
        brands = sorted(view.brands)
        return StoreSummary(revision, posts, brands, extent, int(self._bytes), totals, of_labels)

    def get(self, post_id: str) -> StoredPost | None:
        return self.get_many([post_id]).get(post_id)

    def get_many(self, post_ids: Sequence[str]) -> dict[str, StoredPost]:
        if not post_ids:
            return {}
        view = self._view()
        held = entries_of(self._documents, view.catalogue, post_ids)
        return {post_id: entry.stored(view.muted) for post_id, (_, entry) in held.items() if entry}

    def deleted_among(self, post_ids: Iterable[str]) -> set[str]:
        found = self._documents.get(cards.Card, set(map(cards.place_of, post_ids)))
        return {card.id or "" for card in found.values() if card.deleted is not None}

    def search(
        self,
        query: PostQuery,
        limit: int,
        cursor: str | None = None,
        count_up_to: int = 0,
        order: Order = "newest",
        fold: bool = False,
    ) -> SearchResult:
        view = self._view()
        posts, following = listing.page(view, query, limit, cursor, order, fold)
        if not count_up_to:
            return SearchResult(posts, following)
        # Where no text decides, the stored sums have the count.
        if view.of_text(query) and not query.originals:
            return SearchResult(posts, following, view.count(view.matching(query)))
        whole = Period(query.start, query.end, max(query.end - query.start, 1))
        counted = self.tallies(whole, replace(query, stored_only=True))
        return SearchResult(posts, following, sum(each.posts for each in counted))

    def highlights(self, query: PostQuery, texts: Sequence[str]) -> list[list[tuple[int, int]]]:
        return words.highlights(query.condition(), [readable(text) for text in texts])

    @contextmanager
    def snapshot(
        self, query: PostQuery, since: Since | None = None
    ) -> Iterator[OpenSearchSnapshot]:
        with at_one_moment(self._documents, self._state) as view:
            yield OpenSearchSnapshot(view, query, since)

    def sample(self, query: PostQuery, chance: random.Random) -> Iterator[StoredPost]:
        tallier = self._current()
        view, choice = tallier.view, tallier.choice(query)
        return sampling.sample(view, view.matching(query), choice, query.originals, chance)

    def labelled(self, query: PostQuery) -> list[StoredPost]:
        view = self._view()
        return [x for hits in view.pages(_labelled(view, query)) for x in view.posts_in(hits)]

    def labelled_ids(self, query: PostQuery) -> set[str]:
        view, asked = self._view(), {"ids": aggregations.values_of("labelled_id")}
        return aggregations.values(view.search(_labelled(view, query), aggs=asked), "ids")

    def tallies(self, period: Period, query: PostQuery) -> list[Tally]:
        found = self._current().tallies(period, query, None)
        return found.get(EVERYONE) or [Tally()] * len(range(period.start, period.end, period.step))

    def breakdown(self, period: Period, query: PostQuery, by: Grouping) -> dict[str, list[Tally]]:
        found = self._current().tallies(period, replace(query, **{by: None}), by)  # type: ignore[arg-type]
        spellings = Sources(self._documents).spellings(found) if by == "source" else {}
        return {spellings.get(value, value): tallies for value, tallies in found.items()}

    def top_authors(
        self, query: PostQuery, limit: int, order: Literal["posts", "reach"] = "posts"
    ) -> list[AuthorTally]:
        tallier, top = self._current(), authors.top_of_originals if query.originals else authors.top
        posts = tallier.view.matching(query)
        return top(tallier.view, posts, tallier.choice(query), limit, order == "reach")

    def mutes(self) -> dict[str, Mute]:
        mutings = sorted(self._state.read()[1].mutings.values(), key=lambda each: each.author)
        return {each.author: each.mute for each in mutings if each.mute}

    def losses(self) -> list[StoreLoss]:
        sums: dict[tuple[str, str], tuple[int, float]] = {}
        for each in self._state.read()[0].losses:
            records, latest = sums.get((each.reason, each.role), (0, 0))
            sums[each.reason, each.role] = records + each.records, max(latest, each.latest)
        return [StoreLoss(*kind, *sums[kind]) for kind in sorted(sums)]  # type: ignore[arg-type]

    def offsets(self) -> dict[tuple[Role, int], int]:
        return offsets_in(self._state.read()[0])

    def facts(self) -> dict[str, str]:
        return self._state.read()[0].facts

    def apply(self, update: StoreUpdate) -> list[StoreLoss]:
        return self._writer.apply(update)

    def backlog(self) -> OpenSearchBacklog:
        return OpenSearchBacklog(self._documents, self._state)

    def dump(self) -> Generator[DumpRecord, None, None]:
        yield from framed(dumping.records(self._documents, self._state))

    def load(self, records: Iterable[DumpRecord]) -> None:
        Loader(self._documents, self._state).load(unframed(records))

    def maintain(self) -> None:
        if time.monotonic() >= self._next_expiry:
            Expiry(self._documents, self._state, time.time() - self._retention).run()
            self._next_expiry = time.monotonic() + _EXPIRE_EVERY
        if (started := time.monotonic()) >= self._next_summing:
            hourly.bring_up_to_date(self._documents, self._state, patiently=True)
            rest = (time.monotonic() - started) * _REST_PER_SUMMING_SECOND
            self._next_summing = time.monotonic() + max(rest, _SHORTEST_REST)

    def trouble(self) -> str | None:
        return health.trouble(self._documents.connection, self._documents.indices)

    def close(self) -> None:
        self._documents.connection.close()

    def _current(self) -> Tallier:
        (head, catalogue), tallier = self._state.read(), self._tallier
        known = tallier.view if tallier else None
        is_current = known and known.catalogue is catalogue and known.head.revision == head.revision
        if not (tallier and is_current):
            view = View(self._documents, head, catalogue)
            tallier = self._tallier = Tallier(view, self._shelf, partial(self._read_totals, view))
        return tallier

    def _view(self) -> View:
        return self._current().view

    def _read_totals(self, view: View) -> Totals:
        edition, known = (view.head.identity, view.catalogue.totals_edition), self._totals
        if not known or known[0] != edition:
            known = self._totals = edition, Totals(self._documents, view.catalogue)
        return known[1]


def _labelled(view: View, query: PostQuery) -> Json:
    posts = view.matching(query)
    labelled = all_of(posts, among("tags", [tags.LABELLED]))
    if not query.originals:
        return labelled
    return all_of(labelled, among("key", listing.originals_among(view, posts, labelled)))
