"""One attempt to write a batch's cards and entries."""

from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from functools import reduce

from msgspec.structs import replace

from stream.messages import Scored
from stream.store.dump import damaged
from stream.store.opensearch import cards, receipts
from stream.store.opensearch.cards import Card
from stream.store.opensearch.catalogue import Catalogue
from stream.store.opensearch.connection import RefusedError
from stream.store.opensearch.documents import Documents, Place, bounded
from stream.store.opensearch.entries import Draft, Entry, derive
from stream.store.opensearch.indices import posts_of
from stream.store.opensearch.names import numbered
from stream.store.opensearch.placing import Arrival, Placing, emptied, placed
from stream.store.opensearch.state import RepeatError, State, Turn
from stream.store.posts import DAY, text_digest


class RetiringError(RepeatError):
    """A post's day is being added to the totals, which takes a moment."""

    def __init__(self) -> None:
        super().__init__("The oldest day's posts are being turned into daily totals.")


def entries_of(
    documents: Documents, catalogue: Catalogue, post_ids: Collection[str]
) -> dict[str, tuple[Card, Entry | None]]:
    """For each id that has a card: that, and the entry if it holds a post."""
    ids = {cards.place_of(post_id): post_id for post_id in post_ids}
    found = documents.get(Card, ids)
    homes = {
        place: (posts_of(card.day), place[1])
        for place, card in found.items()
        if card.day is not None and card.day not in catalogue.retired and card.deleted is None
    }
    held = {at: each for at, each in documents.get(Entry, homes.values()).items() if each.message}
    return {ids[at]: (card, held.get(homes.get(at, at))) for at, card in found.items()}


def derive_with(state: State, catalogue: Catalogue, turn: Turn, drafts: list[Draft]) -> None:
    brands = {brand.name for _, post, _ in drafts for brand in post.brands}
    derive(drafts, numbered(state, catalogue, brands).brand_numbers)
    turn.longest_post = max([turn.longest_post, *(entry.size or 0 for entry, _, _ in drafts)])


@contextmanager
def minding_retirement(state: State, catalogue: Catalogue) -> Iterator[None]:
    """Tells a day that has been frozen since the catalogue was read from any other refusal."""
    try:
        yield
    except RefusedError as error:
        if state.read()[1].retired.keys() - catalogue.retired.keys():
            raise RetiringError from error
        raise


class Batch:
    """Afterwards `replaced` and `gone_stale` have what it did away with."""

    def __init__(
        self, documents: Documents, state: State, catalogue: Catalogue, turn: Turn, cutoff: float
    ) -> None:
        self._documents, self._state = documents, state
        self.catalogue, self.turn, self.cutoff = catalogue, turn, cutoff
        self.too_old: list[Scored] = []
        self._placings: dict[str, tuple[Entry | None, Placing]] = {}
        self._new: set[str] = set()

    @property
    def replaced(self) -> list[tuple[Scored, Scored]]:
        placings = (each for _, each in self._placings.values())
        return [(old, each.post) for each in placings for old in each.replaced if each.post]

    @property
    def gone_stale(self) -> set[str]:
        return {
            post_id
            for post_id, (old, new) in self._placings.items()
            if new.entry.stale_digest not in (None, old and old.stale_digest)
        }

    def write(self, arrivals: Mapping[str, Arrival]) -> None:
        with minding_retirement(self._state, self.catalogue):
            while arrivals:
                settled = self._settle_cards(arrivals)
                moved = self._write_entries(arrivals, settled, self._leave_earlier_days(settled))
                arrivals = {post_id: arrivals[post_id] for post_id in moved}

    def _settle_cards(self, arrivals: Mapping[str, Arrival]) -> dict[str, Card]:
        """Returns those whose post has a day."""
        ids = {cards.place_of(post_id): post_id for post_id in arrivals}
        has_edits = any(each.edits for each in arrivals.values())

        def decide(present: dict[Place, Card | None]) -> dict[Place, Card | None]:
            self._hand_in_receipts({ids[at]: x for at, x in present.items() if x})
            wanted = {}
            for place, old in present.items():
                post_id = ids[place]
                card = cards.reissued(self._edited(old or Card(), arrivals[post_id]), old, post_id)
                (self._new.discard if old else self._new.add)(post_id)
                # Written even if it is as it was, so that an overtaken writer's write of it fails.
                if card != old or arrivals[post_id].edits:
                    wanted[place] = card
            if has_edits:
                self._state.check_lead(self.turn)
            self.turn.check()
            return wanted

        # Most posts are new, so their cards are written without being looked for.
        expected = {place: None for place, each in ids.items() if arrivals[each].copies}
        settled = self._documents.change(Card, ids, decide, expected, refresh=has_edits)
        return {ids[place]: card for place, card in settled.items() if card.day is not None}

    def _edited(self, card: Card, arrival: Arrival) -> Card:
        if card.day in self.catalogue.retired:
            card = cards.without_post(card, self.cutoff)
        card = reduce(lambda card, edit: edit(card), arrival.edits, card)
        if not arrival.copies or card.deleted is not None:
            return card
        received, _, post = max(arrival.copies, key=lambda copy: copy.received)
        if card.label and card.label.digest is None:
            card = replace(card, label=replace(card.label, digest=text_digest(post.text)))
        return cards.received_on(card, int(received // DAY), int(self.cutoff // DAY))

    def _hand_in_receipts(self, found: Mapping[str, Card]) -> None:
        """A retired day's receipts take minutes to write, and these posts need theirs now."""
        for day, retirement in self.catalogue.retired.items():
            ids = [post_id for post_id, card in found.items() if day in (card.day, *card.left)]
            if ids and not retirement.is_in_totals:
                raise RetiringError
            frozen = self._documents.get(Entry, [(posts_of(day), bounded(each)) for each in ids])
            receipts.write(self._documents, frozen.values(), retirement)

    def _leave_earlier_days(self, settled: Mapping[str, Card]) -> dict[str, Entry]:
        """Returns what each post that has moved on had there. It leaves first, to count once."""
        ids = {
            (posts_of(day), bounded(post_id)): post_id
            for post_id, card in settled.items()
            for day in card.left
            if day not in self.catalogue.retired
        }
        # Where no post can still arrive, one that is absent needs no mark to keep it out.
        oldest = posts_of(max(int(self.cutoff // DAY), 0))
        before: dict[Place, Entry | None] = {}

        def decide(present: dict[Place, Entry | None]) -> dict[Place, Entry]:
            before.update(present)
            self.turn.check()
            return {
                place: emptied(old, settled[ids[place]], self.turn.serial)
                for place, old in present.items()
                if (old or place[0] >= oldest)
                and not (old and old.card and place[0] in map(posts_of, old.card.left))
            }

        self._documents.change(Entry, ids, decide, refresh=True)
        return {ids[place]: old for place in ids if (old := before[place]) and old.added}

    def _write_entries(
        self, arrivals: Mapping[str, Arrival], settled: Mapping[str, Card], left: dict[str, Entry]
    ) -> set[str]:
        """Returns the ids that another writer has taken to a later day meanwhile."""
        ids = {(posts_of(x.day or 0), bounded(post_id)): post_id for post_id, x in settled.items()}
        moved: set[str] = set()

        def decide(present: dict[Place, Entry | None]) -> dict[Place, Entry]:
            wanted, drafts, arrived = {}, [], []
            for place, found in present.items():
                card, arrival = settled[post_id := ids[place]], arrivals[post_id]
                if found and found.card and found.edition > card.edition:
                    if found.card.day != card.day:
                        moved.add(post_id)
                        continue
                    card = found.card
                if arrival.saved and (found or len(arrival.copies) > 1):
                    raise damaged("a record comes twice")
                old = found if found and found.added else left.get(post_id)
                placing = placed(old, card, arrival, self.turn.serial)
                self._placings[post_id] = old, placing
                self.turn.changes_labels |= bool(card.label or (old and old.has_label))
                if placing.post and arrival.copies and not arrival.saved:
                    arrived.append(placing.post)
                if placing.entry != found:
                    wanted[place] = placing.entry
                    drafts += [(placing.entry, placing.post, old)] if placing.post else []
            _, latest = self._state.read()
            derive_with(self._state, latest, self.turn, drafts)
            if latest.in_totals:
                receipts.take_back(self._documents, self._state, arrived)
            self.turn.check()
            return wanted

        expected = {place: None for place, post_id in ids.items() if post_id in self._new}
        self._documents.change(Entry, ids, decide, expected, refresh=True)
        return moved
