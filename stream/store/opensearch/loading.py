"""Filling an empty store from the records of a dump.

There is no transaction, so the head says that a load is under way. What a failed one left is
removed by it, or else by the next.
"""

import time
import uuid
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np

from stream.store import dump
from stream.store.dump import Amount, DumpRecord
from stream.store.interface import StoreNotEmptyError, StoreUnavailableError
from stream.store.opensearch import cards, hourly, receipts, totals
from stream.store.opensearch.backlog import QUEUES, Queues
from stream.store.opensearch.batch import Batch
from stream.store.opensearch.catalogue import Catalogue
from stream.store.opensearch.cells import CELL
from stream.store.opensearch.documents import Documents, Place
from stream.store.opensearch.entries import NET_BITS, WHOLE_POST, verdict
from stream.store.opensearch.indices import CARDS, STATE
from stream.store.opensearch.names import Sources, numbered
from stream.store.opensearch.placing import Arrival, Copy
from stream.store.opensearch.state import CATALOGUE, Head, State, spelt_offsets


class Loader:
    """For one dump."""

    def __init__(self, documents: Documents, state: State) -> None:
        self._documents, self._state = documents, state
        self._loaded, self._catalogue = Head(), Catalogue()
        self._numbers: dict[tuple[str, bool], int] = {}

    def load(self, records: Iterable[DumpRecord]) -> None:
        head, catalogue = self._state.read()
        if not head.is_loading and (catalogue.muted or catalogue.in_totals or self._has_cards()):
            raise StoreNotEmptyError(
                f"The store {self._documents.connection.name} already holds data. End its address "
                "in another name, or delete its indices."
            )
        self._state.change_head(partial(_set_loading, True))
        try:
            self._empty()
            for batch in dump.in_batches(records):
                self._add(batch)
        except BaseException:
            with suppress(StoreUnavailableError):
                self._empty()
                self._state.change_head(partial(_set_loading, False))
            raise
        hourly.bring_up_to_date(self._documents, self._state)
        self._state.change_head(self._finish)

    def _has_cards(self) -> bool:
        self._documents.indices.refresh(CARDS)
        answer = self._documents.search(self._documents.indices.name(CARDS), {"size": 1})
        return bool(answer["hits"]["hits"])

    def _empty(self) -> None:
        for index in set(self._documents.indices.existing()) - {STATE}:
            self._documents.indices.delete(index)
        self._documents.change_one(Catalogue, CATALOGUE, lambda _: Catalogue())
        self._documents.change_one(Queues, QUEUES, lambda _: Queues())

    def _finish(self, head: Head) -> None:
        _set_loading(False, head)
        head.facts, head.offsets = self._loaded.facts, self._loaded.offsets
        head.losses = self._loaded.losses

    def _add(self, batch: list[Any]) -> None:
        match batch[0]:
            case dump.SavedFact():
                self._loaded.facts |= {each.name: each.value for each in batch}
            case dump.SavedOffset():
                offsets = {(each.role, each.partition): each.offset for each in batch}
                self._loaded.offsets |= spelt_offsets(offsets)
            case dump.SavedLoss():
                self._loaded.losses += batch
            case dump.SavedName():
                self._name(each.name for each in batch if each.of == "brand")
                Sources(self._documents).note("", (x.name for x in batch if x.of == "source"))
            case dump.SavedMute():
                mutes = {each.author: each.mute for each in batch}
                self._state.change_catalogue(lambda catalogue: catalogue.set_mutes(mutes, 0))
            case dump.SavedDay():
                self._put({totals.place_of(each.day): self._total(each) for each in batch})
            case dump.SavedReceipt():
                self._put({receipts.place_of(each.post): self._receipt(each) for each in batch})
            case _:
                self._add_to_cards(batch)

    def _add_to_cards(self, batch: list[Any]) -> None:
        with self._state.turn(len(batch)) as turn:
            arrivals: dict[str, Arrival] = defaultdict(Arrival)
            for serial, record in enumerate(batch, turn.serial + 1):
                if isinstance(record, dump.SavedPost):
                    arrival = arrivals[record.post.id]
                    arrival.serial, arrival.saved, arrival.themes = serial, record, record.themes
                    arrival.copies.append(Copy(record.received, record.time, record.post))
                else:
                    arrivals[record.id].edits.append(_edit_of(record, turn.serial))
            Batch(self._documents, self._state, self._state.read()[1], turn, 0).write(arrivals)

    def _put(self, wanted: dict[Place, Any]) -> None:
        def decide(present: dict[Place, Any]) -> dict[Place, Any]:
            if any(present.values()):
                raise dump.damaged("a record comes twice")
            return {place: wanted[place] for place in present}

        shape = type(next(iter(wanted.values())))
        self._documents.change(shape, wanted, decide, dict.fromkeys(wanted), refresh=True)

    def _total(self, saved: dump.SavedDay) -> totals.Total:
        rows = [
            (0, 0, self._verdict(each) >> NET_BITS, each.posts, each.net, each.net_squares)
            for each in saved.amounts
        ]
        if new := set(map(self._number, saved.amounts)) - self._catalogue.in_totals:
            self._catalogue = self._state.change_catalogue(lambda x: x.in_totals.update(new))
        return totals.Total(saved.day).plus(np.array(rows, CELL), (saved.first, saved.last))

    def _receipt(self, saved: dump.SavedReceipt) -> receipts.Receipt:
        verdicts = tuple(map(self._verdict, saved.amounts))
        return receipts.Receipt(saved.post, saved.day, verdicts, lapses=saved.lapses)

    def _verdict(self, amount: Amount) -> int:
        return verdict(self._number(amount), amount.whose, amount.side, amount.net / amount.posts)

    def _number(self, amount: Amount) -> int:
        if (name := amount.brand) is None:
            return WHOLE_POST
        if (number := self._numbers.get((name, amount.is_former))) is not None:
            return number
        if amount.is_former:
            self._state.change_catalogue(lambda each: each.heirs.update({each.new_brand(): name}))
        self._name([] if amount.is_former else [name])
        return self._numbers[name, amount.is_former]

    def _name(self, brands: Iterable[str]) -> None:
        catalogue = numbered(self._state, self._state.read()[1], brands)
        self._numbers = {(name, False): number for number, name in catalogue.brands.items()}
        self._numbers |= {(heir, True): number for number, heir in catalogue.heirs.items()}


def _set_loading(is_loading: bool, head: Head) -> None:
    """A new identity ends the checkpoints that were given out, and what readers remember."""
    head.is_loading, head.identity, head.turns = is_loading, uuid.uuid4().hex, {}
    head.revision += 1
    head.labels_revision += 1


def _edit_of(record: Any, serial: int) -> cards.Edit:
    match record:
        case dump.SavedLabel():
            return partial(cards.with_parts, label=record)
        case dump.SavedHandling():
            return partial(cards.with_parts, handling=record)
        case dump.SavedNote():
            return partial(cards.with_note, note_id=record.note_id, note=record)
    return partial(cards.deleted, written=record.written, serial=serial, now=time.time())
