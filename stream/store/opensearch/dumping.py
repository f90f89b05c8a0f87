"""The indices as the records of a dump."""

import logging
import time
from collections.abc import Iterator

import numpy as np
from msgspec.structs import replace

from stream.store import dump
from stream.store.dump import Amount, DumpRecord
from stream.store.interface import StoreUnavailableError, StoreUnpreparedError
from stream.store.opensearch import cells, totals
from stream.store.opensearch.backlog import Queues
from stream.store.opensearch.batch import entries_of
from stream.store.opensearch.cards import Card
from stream.store.opensearch.catalogue import Catalogue
from stream.store.opensearch.clauses import ANY_POST, DELETED_CARD, all_of
from stream.store.opensearch.documents import Documents, Json, decoded
from stream.store.opensearch.entries import BRAND_SHIFT, WHOLE_POST, WHOSE, WHOSE_SHIFT, Entry
from stream.store.opensearch.indices import CARDS, RECEIPTS
from stream.store.opensearch.names import Sources
from stream.store.opensearch.receipts import Receipt
from stream.store.opensearch.snapshot import at_one_moment
from stream.store.opensearch.state import State, offsets_in
from stream.store.opensearch.view import View

log = logging.getLogger(__name__)

_WAIT_FOR_A_RETIREMENT = 3600


def records(documents: Documents, state: State) -> Iterator[DumpRecord]:
    """Retention waits while it is read, and it waits for a day that is being retired."""
    for waited in range(_WAIT_FOR_A_RETIREMENT):
        queues = Queues.read(documents)
        with at_one_moment(documents, state) as view:
            latest = state.read()[1]
            if not (view.catalogue.retired or latest.retired):
                documents.indices.refresh(RECEIPTS)
                yield from _at(view, queues)
                return
        if not waited:
            log.warning("Waiting for the indexer to turn the oldest day's posts into daily totals")
        time.sleep(1)
    raise StoreUnavailableError(
        "The oldest day's posts are only partly in the daily totals. Run `polarity indexer` until "
        "it has finished with them, and try again."
    )


def _at(view: View, queues: Queues) -> Iterator[DumpRecord]:
    head, catalogue = view.head, view.catalogue
    if head.is_loading:
        raise StoreUnpreparedError("A restore into the store has not finished. Run it again.")
    yield from (dump.SavedFact(*each) for each in sorted(head.facts.items()))
    yield from (dump.SavedOffset(*place, at) for place, at in sorted(offsets_in(head).items()))
    yield from (dump.SavedName("brand", name) for name in sorted(view.brands))
    yield from (dump.SavedName("source", name) for name in Sources(view.documents).all())
    for hits in view.pages(ANY_POST, ["key"]):
        for x in (decoded(hit["_source"], Entry) for hit in hits):
            steps = queues.steps_of(x)
            yield dump.SavedPost(x.post, x.received, x.time, x.themes, x.vectors, steps, x.replaced)
    yield from _remarks(view)
    for _, muting in sorted(catalogue.mutings.items()):
        if muting.mute:
            yield dump.SavedMute(muting.author, muting.mute)
    for some in _cards(view, DELETED_CARD):
        yield from (dump.SavedDelete(card.id or "", card.deleted or 0) for card in some)
    yield from head.losses
    yield from _totals(view)


def _cards(view: View, query: Json) -> Iterator[list[Card]]:
    for hits in view.documents.pages(CARDS, query):
        yield [decoded(hit["_source"], Card) for hit in hits]


def _remarks(view: View) -> Iterator[DumpRecord]:
    remarked = all_of({"exists": {"field": "order"}}, but=[DELETED_CARD])
    for some in _cards(view, remarked):
        labels = [card.label for card in some if card.label]
        held = entries_of(view.documents, view.catalogue, [label.id for label in labels])
        for label in labels:
            _, entry = held.get(label.id, (None, None))
            yield replace(label, stale=bool(entry and entry.stale_digest))
    for some in _cards(view, remarked):
        yield from (card.handling for card in some if card.handling)
    for some in _cards(view, remarked):
        yield from (note for card in some for note in card.notes)


def _totals(view: View) -> Iterator[DumpRecord]:
    days = {total.day: total for total in totals.every_day(view.documents)}
    for day, total in days.items():
        if total.times:
            amounts = _amounts(total.cells, view.catalogue)
            # By name, since another store may number the brands differently.
            amounts.sort(key=lambda each: (each.brand or "", each.is_former))
            yield dump.SavedDay(day, *total.times, amounts)
    for hits in view.documents.pages(RECEIPTS, all_of()):
        for each in (decoded(hit["_source"], Receipt) for hit in hits):
            if each.day in days and each.counts_in(days[each.day]):
                amounts = _amounts(cells.of_verdicts(each.verdicts), view.catalogue)
                yield dump.SavedReceipt(each.order, each.day, amounts, each.lapses)


def _amounts(found: np.ndarray, catalogue: Catalogue) -> list[Amount]:
    amounts = []
    for _, _, kind, posts, net, squares in found.tolist():
        number, whose = kind >> BRAND_SHIFT, WHOSE[kind >> WHOSE_SHIFT & 3]
        brand = catalogue.brands.get(number) or catalogue.heirs.get(number)
        if brand is not None or number == WHOLE_POST:
            amounts += [
                Amount(each, kind & 3, posts, net, squares, brand, number in catalogue.heirs)
                for each in dump.WHOSE_LABELS
                if whose in (each, "both")
            ]
    return amounts
