"""What each expired post added to the totals, to be taken back if it comes again.

Taking back is three writes, so that it happens once whoever repeats it: the receipt is marked as
owed, the day's total gives it up and names it, and the receipt is marked as refunded.
"""

import time
from collections.abc import Iterable, Sequence

import msgspec
from msgspec.structs import replace

from stream.messages import Post
from stream.store.opensearch import cells, totals
from stream.store.opensearch.catalogue import Catalogue, Retirement
from stream.store.opensearch.documents import PAGE_ROWS, Documents, Place
from stream.store.opensearch.entries import Entry
from stream.store.opensearch.indices import RECEIPTS
from stream.store.opensearch.state import State
from stream.store.opensearch.totals import Total
from stream.store.posts import DAY, receipt_lapses, receipt_number


class Receipt(msgspec.Struct, omit_defaults=True, gc=False):
    """`order` is the post's `receipt_number`."""

    order: int
    day: int
    verdicts: tuple[int, ...]
    retirement: int = 0
    lapses: int | None = None
    owed_to: int | None = None
    """Its day, while it waits to be taken from that."""
    refund: int | None = None
    """Which of that day's refunds took it."""

    def counts_in(self, total: Total) -> bool:
        """Whether it was still in a total that was read before it."""
        if self.refund is None:
            return self.owed_to is None or self.order not in total.refunded
        return self.refund > total.refunds


def place_of(number: int) -> Place:
    return RECEIPTS, f"{number:x}"


def write(documents: Documents, entries: Iterable[Entry], retirement: Retirement) -> None:
    """For a retired day's entries. Those that were not in the figures leave none."""
    wanted = {}
    for entry in (each for each in entries if each.message):
        if (stored := entry.stored(retirement.muted)).counts:
            number, lapses = receipt_number(stored.post), receipt_lapses(stored.post)
            receipt = Receipt(number, stored.time // DAY, entry.verdicts, retirement.serial, lapses)
            wanted[place_of(number)] = receipt

    def decide(present: dict[Place, Receipt | None]) -> dict[Place, Receipt]:
        older = (at for at, old in present.items() if not old or old.retirement < retirement.serial)
        return {place: wanted[place] for place in older}

    documents.change(Receipt, wanted, decide, dict.fromkeys(wanted))


def take_back(documents: Documents, state: State, posts: Sequence[Post]) -> None:
    """Remove from the totals those of these posts that had expired."""

    def owe(present: dict[Place, Receipt | None]) -> dict[Place, Receipt]:
        return {
            place: replace(each, owed_to=each.day)
            for place, each in present.items()
            if each and each.owed_to is None and each.refund is None
        }

    places = [place_of(receipt_number(post)) for post in posts]
    if found := documents.change(Receipt, places, owe, refresh=True):
        for day in {each.day for each in found.values() if each.refund is None}:
            _refund(documents, day)
        state.change_catalogue(_new_edition)


def drop_lapsed(documents: Documents) -> None:
    for places in documents.drain(RECEIPTS, {"range": {"lapses": {"lt": int(time.time())}}}):
        documents.change(Receipt, places, _lapsed)


def _lapsed(present: dict[Place, Receipt | None]) -> dict[Place, None]:
    now = time.time()
    return {place: None for place, x in present.items() if x and x.lapses and x.lapses < now}


def _new_edition(catalogue: Catalogue) -> None:
    catalogue.totals_edition += 1


def _refund(documents: Documents, day: int) -> None:
    place = totals.place_of(day)
    owed = {"query": {"term": {"owed_to": day}}, "size": PAGE_ROWS, "_source": False}

    def decide(present: dict[Place, Total | None]) -> dict[Place, Total]:
        total = present[place] or Total(day)
        _mark_refunded(documents, total)
        hits = documents.search(documents.indices.name(RECEIPTS), owed)["hits"]["hits"]
        # A copy of the index that missed the refresh would show some as owed still.
        read = documents.get(Receipt, [(RECEIPTS, hit["_id"]) for hit in hits])
        due = [each for each in read.values() if each.owed_to == day]
        if not due:
            return {place: replace(total, refunded=frozenset())} if total.refunded else {}
        taken = cells.of_verdicts([verdict for each in due for verdict in each.verdicts])
        for amount in ("posts", "net", "squares"):
            taken[amount] *= -1
        numbers = frozenset(each.order for each in due)
        return {place: replace(total.plus(taken), refunds=total.refunds + 1, refunded=numbers)}

    refunds = -1
    while (total := documents.change(Total, [place], decide, refresh=True).get(place)) and (
        total.refunds != refunds
    ):
        refunds = total.refunds


def _mark_refunded(documents: Documents, total: Total) -> None:
    """They are kept for a day, by when their retirement can no longer write them again."""
    done = {"owed_to": None, "refund": total.refunds, "lapses": int(time.time()) + DAY}

    def decide(present: dict[Place, Receipt | None]) -> dict[Place, Receipt]:
        return {at: replace(x, **done) for at, x in present.items() if x and x.owed_to is not None}

    documents.change(Receipt, map(place_of, total.refunded), decide)
    documents.indices.refresh(RECEIPTS)
