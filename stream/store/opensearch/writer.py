"""Taking an update in. Any number of processes may at once, and may be killed at any point.

The cards are settled first, then the entries follow them. Each step is harmless to repeat, and the
offsets are stored last, so the batch of a writer that dies is simply done again.
"""

import time
from collections import defaultdict
from collections.abc import Iterable
from itertools import count

from stream.messages import Scored
from stream.store.dump import SavedLoss
from stream.store.interface import StoreLoss, StoreUpdate
from stream.store.losses import losses_found
from stream.store.opensearch import cards
from stream.store.opensearch.batch import Batch, RetiringError, entries_of
from stream.store.opensearch.catalogue import Catalogue
from stream.store.opensearch.documents import Documents
from stream.store.opensearch.names import Sources
from stream.store.opensearch.placing import Arrival, Copy
from stream.store.opensearch.state import Head, State, Turn, offsets_in, spelt_offsets
from stream.store.posts import DAY, axis_time, text_digest

_WAITS_FOR_A_RETIRING_DAY = 20


class Writer:
    """Any thread may use it."""

    def __init__(self, documents: Documents, state: State, retention_days: float) -> None:
        self._documents, self._state, self._sources = documents, state, Sources(documents)
        self._retention = retention_days * DAY

    def apply(self, update: StoreUpdate) -> list[StoreLoss]:
        losses: list[StoreLoss] = []

        def record(head: Head, found: Iterable[StoreLoss] = (), is_overtaken: bool = False) -> None:
            own = update.as_overtaken(offsets_in(head)) if is_overtaken else update
            losses[:] = _record(head, own, found)

        if update.posts or update.corrections or update.deletes or update.actions or update.themes:
            offsets = spelt_offsets(update.expected_offsets)
            with self._state.turn(len(update.posts), offsets) as turn:
                batch = self._write(update, turn)
                found = losses_found(self._refused(batch), batch.replaced, batch.gone_stale)
                turn.changes_labels |= bool(update.corrections or update.actions.mutes)
                turn.ending = lambda head: record(head, found, turn.is_overtaken)
        elif update.offsets or update.facts or update.losses:
            self._state.change_head(record)
        return losses

    def _write(self, update: StoreUpdate, turn: Turn) -> Batch:
        def mute(catalogue: Catalogue) -> None:
            self._state.check_lead(turn)
            catalogue.set_mutes(update.actions.mutes, turn.serial)

        if update.actions.mutes:
            self._state.change_catalogue(mute)
        for attempt in count():
            head, catalogue = self._state.read()
            batch = Batch(self._documents, self._state, catalogue, turn, self._cutoff())
            arrivals = self._arrivals(update, batch)
            self._sources.note(head.identity, (post.source for post, _ in update.posts))
            try:
                batch.write(arrivals)
                break
            except RetiringError:
                if attempt == _WAITS_FOR_A_RETIRING_DAY:
                    raise
                time.sleep(0.25)
        return batch

    def _cutoff(self) -> float:
        return time.time() - self._retention

    def _arrivals(self, update: StoreUpdate, batch: Batch) -> dict[str, Arrival]:
        arrivals: dict[str, Arrival] = defaultdict(Arrival)
        for serial, (post, received) in enumerate(update.posts, batch.turn.serial + 1):
            if received < batch.cutoff or received // DAY in batch.catalogue.retired:
                batch.too_old.append(post)
                continue
            arrival = arrivals[post.id]
            arrival.serial = arrival.serial or serial
            arrival.copies.append(Copy(received, axis_time(post, received), post))
        for post_id, edits in cards.edits_in(update, batch.turn.serial, time.time()).items():
            arrivals[post_id].edits = edits
        for post_id, themes in update.themes.items():
            arrivals[post_id].themes = tuple(sorted(set(themes)))
        return arrivals

    def _refused(self, batch: Batch) -> set[str]:
        """Those that came too late, and are neither deleted nor stored with that text."""
        held = entries_of(self._documents, batch.catalogue, {post.id for post in batch.too_old})

        def is_lost(post: Scored) -> bool:
            card, entry = held.get(post.id, (cards.Card(), None))
            is_stored = entry and text_digest(entry.post.text) == text_digest(post.text)
            return card.deleted is None and not is_stored

        return {post.id for post in batch.too_old if is_lost(post)}


def _record(head: Head, update: StoreUpdate, found: Iterable[StoreLoss]) -> list[StoreLoss]:
    """Returns the losses that it counted."""
    settled = update.given(offsets_in(head), head.facts)
    head.offsets |= spelt_offsets(settled.offsets)
    head.facts |= settled.facts
    # Whoever overtook this writer has met the same records, but only one finds a text replaced.
    found = [each for each in found if not settled.overtaken or each.reason != "too_old"]
    losses = [] if update.reread else [x for x in (*settled.losses, *found) if x.records]
    sums = {(each.reason, each.role, each.latest // DAY): each for each in head.losses}
    for reason, role, records, at, _ in losses:
        old = sums.get(kind := (reason, role, at // DAY), SavedLoss(reason, role, 0, at))
        sums[kind] = SavedLoss(reason, role, old.records + records, max(old.latest, at))
    head.losses = [sums[kind] for kind in sorted(sums)]
    return losses
