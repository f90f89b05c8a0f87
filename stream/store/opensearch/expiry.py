"""Retention: a day's index is frozen, added to the totals and dropped whole.

It leaves the figures before its totals join them, so no post ever counts twice. Each step can be
repeated, and whoever comes next takes up a retirement that was interrupted.
"""

import logging
import time
from collections.abc import Callable

import numpy as np

from stream.store.opensearch import aggregations, cards, cells, hourly, receipts, tags, totals
from stream.store.opensearch.cards import Card
from stream.store.opensearch.catalogue import Catalogue, Retirement
from stream.store.opensearch.cells import Choice
from stream.store.opensearch.clauses import ANY_POST, DELETED_CARD, all_of, among, between
from stream.store.opensearch.documents import Documents, Json, Place, decoded
from stream.store.opensearch.entries import BRAND_SHIFT, KEY_BITS, Entry
from stream.store.opensearch.indices import CARDS, posts_of
from stream.store.opensearch.state import Head, State
from stream.store.posts import DAY, DELETES_OUTLIVE_POSTS_BY

log = logging.getLogger(__name__)


class Expiry:
    """Of what was received before `cutoff`."""

    def __init__(self, documents: Documents, state: State, cutoff: float) -> None:
        self._documents, self._indices = documents, documents.indices
        self._state, self._cutoff = state, cutoff

    def run(self) -> None:
        head, catalogue = self._state.read()
        due = (day for day in self._indices.days() if (day + 1) * DAY <= self._cutoff)
        for day in [] if head.is_loading else sorted({*due, *catalogue.retired}):
            if day not in catalogue.retired and self._may_wait(day):
                break
            self._retire(day)
        waiting = all_of(between("waiting_since", end=int(self._cutoff)), but=[DELETED_CARD])
        self._edit_cards(waiting, lambda card: card if card.day else self._without_lapsed(card))
        self._forget_deletes()
        if any(loss.latest < self._cutoff for loss in head.losses):
            self._state.change_head(self._drop_old_losses)

    def _may_wait(self, day: int) -> bool:
        """Dropping it would fail an export or a backup that is under way."""
        return (day + 2) * DAY > self._cutoff and self._indices.is_being_read(posts_of(day))

    def _retire(self, day: int) -> None:
        index = posts_of(day)
        with self._state.turn() as turn:
            turn.changes_labels = True
            begun = self._state.change_catalogue(
                lambda each: each.retired.setdefault(day, Retirement(turn.serial, each.muted))
            )
            if not (retirement := begun.retired[day]).is_in_totals:
                self._add_to_totals(day, retirement)
        while not hourly.bring_up_to_date(self._documents, self._state):
            time.sleep(1)
        for hits in self._documents.pages(index, ANY_POST, "key"):
            entries = (decoded(hit["_source"], Entry) for hit in hits)
            receipts.write(self._documents, entries, retirement)
        self._edit_cards(
            {"term": {"day": day}},
            lambda card: cards.without_post(card, self._cutoff) if card.day == day else card,
        )
        self._indices.delete(index)
        self._state.change_catalogue(lambda each: _end_retirement(each, day))
        log.info("Dropped %s, whose posts are now in the daily totals", self._indices.name(index))
        receipts.drop_lapsed(self._documents)

    def _add_to_totals(self, day: int, retirement: Retirement) -> None:
        index = posts_of(day)
        self._indices.create(index)  # Another process may have finished with it.
        self._indices.freeze(index)
        uncounted = [among("author", retirement.muted), among("tags", [tags.IRRELEVANT])]
        days = {"field": "key", "interval": DAY << KEY_BITS, "min_doc_count": 1}
        asked = {
            "sums": aggregations.sums(Choice(), 0, DAY),
            "days": {"histogram": days, "aggs": {"keys": {"stats": {"field": "key"}}}},
        }
        body = {"query": all_of(ANY_POST, but=uncounted), "size": 0, "aggs": asked}
        answer = self._documents.search(self._indices.name(index), body)
        found, _ = cells.joined(aggregations.parts(answer, "sums"))
        keys = (each["keys"] for each in answer["aggregations"]["days"]["buckets"])
        spans = [(int(each["min"]) >> KEY_BITS, int(each["max"]) >> KEY_BITS) for each in keys]
        totals.add(self._documents, found, {x[0] // DAY: x for x in spans}, retirement.serial)

        def note(catalogue: Catalogue) -> None:
            catalogue.in_totals.update(np.unique(found["kind"] >> BRAND_SHIFT).tolist())
            catalogue.totals_edition += 1
            if day in catalogue.retired:
                catalogue.retired[day].is_in_totals = True

        self._state.change_catalogue(note)

    def _without_lapsed(self, card: Card) -> Card:
        return cards.without_lapsed(card, self._cutoff)

    def _edit_cards(self, query: Json, edit: Callable[[Card], Card]) -> None:
        def decide(present: dict[Place, Card | None]) -> dict[Place, Card | None]:
            edited = {at: cards.reissued(edit(x), x, None) for at, x in present.items() if x}
            return {place: card for place, card in edited.items() if card != present[place]}

        for places in self._documents.drain(CARDS, query):
            self._documents.change(Card, places, decide)

    def _forget_deletes(self) -> None:
        before = int(self._cutoff - DELETES_OUTLIVE_POSTS_BY)

        def decide(present: dict[Place, Card | None]) -> dict[Place, None]:
            old = {at: x for at, x in present.items() if x and (x.waiting_since or 0) < before}
            below = max(((card.deleted_in or 0) + 1 for card in old.values()), default=0)

            def note(head: Head) -> None:
                head.forgotten_below = max(head.forgotten_below, below)

            self._state.change_head(note)
            return dict.fromkeys(old)

        query = all_of(DELETED_CARD, between("waiting_since", end=before))
        for places in self._documents.drain(CARDS, query):
            self._documents.change(Card, places, decide)

    def _drop_old_losses(self, head: Head) -> None:
        head.losses = [loss for loss in head.losses if loss.latest >= self._cutoff]


def _end_retirement(catalogue: Catalogue, day: int) -> None:
    catalogue.retired.pop(day, None)
    catalogue.sums.without -= {day}
