"""One card for each post id, which lets a post be found among the days without searching them.

Labels, actions and deletes are settled on the card, since they may come before their post. The
post's entry carries a copy, and of two copies the later `edition` holds.
"""

from collections import defaultdict
from collections.abc import Callable
from functools import partial

import msgspec
from msgspec.structs import replace

from stream.store.dump import SavedHandling, SavedLabel, SavedNote
from stream.store.handling import Handling
from stream.store.interface import StoreUpdate
from stream.store.opensearch.documents import Place, bounded
from stream.store.opensearch.indices import CARDS
from stream.store.posts import fingerprint


class Card(msgspec.Struct, omit_defaults=True, gc=False):
    """Treated as frozen."""

    day: int | None = None
    """That of the index which has its post, or is about to."""
    left: tuple[int, ...] = ()
    """The days that had it before it was received again."""
    edition: int = 0
    label: SavedLabel | None = None
    handling: SavedHandling | None = None
    notes: tuple[SavedNote, ...] = ()
    deleted: float | None = None
    id: str | None = None
    """Most cards have nothing but a day, and need none."""
    deleted_in: int | None = None
    """The serial of the turn that first took the delete."""
    order: int | None = None
    """A hash of the id, to page through the cards that have one."""
    waiting_since: int | None = None
    """The time of its oldest remark or its delete, if it has no post to keep those alive."""

    @property
    def remarks(self) -> list[SavedLabel | SavedHandling | SavedNote]:
        return [each for each in (self.label, self.handling, *self.notes) if each]


Edit = Callable[[Card], Card]


def place_of(post_id: str) -> Place:
    return CARDS, bounded(post_id)


def reissued(card: Card, old: Card | None, post_id: str | None) -> Card | None:
    """An edited card, ready to be written. None if it has nothing to say."""
    if card.deleted is not None:
        card = replace(card, label=None, handling=None, notes=())
    elif card.day is None and not card.remarks:
        return None
    elif card.remarks or card.id:
        waits = card.day is None
        since = int(min(each.written for each in card.remarks)) if waits else None
        card = replace(card, waiting_since=since)
    if card.deleted is not None or card.remarks:
        post_id = card.id or post_id or ""
        card = replace(card, id=post_id, order=fingerprint(post_id))
    return card if old is None or card == old else replace(card, edition=old.edition + 1)


def edits_in(update: StoreUpdate, serial: int, now: float) -> dict[str, list[Edit]]:
    """What an update does to each card, apart from its posts."""
    edits: dict[str, list[Edit]] = defaultdict(list)
    actions = update.actions
    for post_id, (correction, written, digest) in update.corrections.items():
        label = correction and SavedLabel(post_id, correction, written, digest)
        edits[post_id].append(partial(with_parts, label=label))
    for post_id, mark in actions.marks.items():
        edits[post_id].append(partial(_handled, post_id=post_id, now=now, mark=mark))
    for post_id, assignment in actions.assignments.items():
        edits[post_id].append(partial(_handled, post_id=post_id, now=now, assignment=assignment))
    for (post_id, note_id), note in actions.notes.items():
        saved = SavedNote(post_id, note_id, note, now) if note else None
        edits[post_id].append(partial(with_note, note_id=note_id, note=saved))
    for post_id, written in update.deletes.items():
        edits[post_id].append(partial(deleted, written=written, serial=serial, now=now))
    return dict(edits)


def with_parts(card: Card, **parts: object) -> Card:
    return replace(card, **parts)


def with_note(card: Card, note_id: str, note: SavedNote | None) -> Card:
    kept = [each for each in card.notes if each.note_id != note_id] + ([note] if note else [])
    return replace(card, notes=tuple(sorted(kept, key=lambda each: each.note_id)))


def deleted(card: Card, written: float, serial: int, now: float) -> Card:
    if card.deleted is None:
        card = replace(card, deleted_in=serial, waiting_since=int(now))
    return replace(card, deleted=written, waiting_since=max(card.waiting_since or 0, int(written)))


def received_on(card: Card, day: int, oldest_day: int) -> Card:
    """Retention runs from the last time that a post was received, so a later day takes it."""
    if card.day is None:
        return replace(card, day=day)
    if day <= card.day:
        return card
    return replace(card, day=day, left=(*(x for x in card.left if x >= oldest_day), card.day))


def without_post(card: Card, cutoff: float) -> Card:
    """When its post has expired. Only a recent label waits for it to come again."""
    return without_lapsed(replace(card, day=None, left=(), handling=None, notes=()), cutoff)


def without_lapsed(card: Card, cutoff: float) -> Card:
    label, handling = card.label, card.handling
    return replace(
        card,
        label=label if label and label.written >= cutoff else None,
        handling=handling if handling and handling.written >= cutoff else None,
        notes=tuple(note for note in card.notes if note.written >= cutoff),
    )


def _handled(card: Card, post_id: str, now: float, **part: object) -> Card:
    before = card.handling.handling if card.handling else Handling()
    if (after := replace(before, **part)) == before:
        return card
    return replace(
        card, handling=SavedHandling(post_id, after, now) if after != Handling() else None
    )
