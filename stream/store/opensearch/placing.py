"""What becomes of a post's entry when copies of it, or a new card, arrive. There is no I/O here."""

from dataclasses import dataclass, field
from operator import itemgetter
from typing import NamedTuple

import msgspec
from msgspec.structs import replace

from stream.messages import Scored
from stream.store.backlog import Step
from stream.store.dump import SavedPost
from stream.store.opensearch.cards import Card, Edit
from stream.store.opensearch.entries import KEY_BITS, Entry, key_at
from stream.store.posts import text_digest

_encode = msgspec.json.Encoder().encode


class Copy(NamedTuple):
    received: float
    time: int
    post: Scored


@dataclass(slots=True)
class Arrival:
    """All that a batch has for one id."""

    serial: int = 0
    copies: list[Copy] = field(default_factory=list)
    edits: list[Edit] = field(default_factory=list)
    themes: tuple[str, ...] | None = None
    saved: SavedPost | None = None
    """It is being loaded from a dump."""


class Placing(NamedTuple):
    """`post` is the entry's, and `replaced` has the texts that it newly does away with."""

    entry: Entry
    post: Scored | None = None
    replaced: tuple[Scored, ...] = ()


def emptied(old: Entry | None, card: Card, serial: int) -> Entry:
    """Without the post. It keeps what the sums, and the post's next entry, need to know."""
    old = old or Entry()
    entry = Entry(card, added=old.added, changed=serial, former_hours=tuple(sorted(old.hours)))
    if card.deleted is None:
        entry.former_key, entry.replaced = old.key or old.former_key, old.replaced
        entry.former_tags = (*old.former_tags, *old.tags)
    return entry


def placed(old: Entry | None, card: Card, arrival: Arrival, serial: int) -> Placing:
    """The entry is yet to be derived. `changed` moves only if something has."""
    present = Copy(old.received, old.time, old.post) if old and old.message else None
    copies = [present, *arrival.copies] if present else arrival.copies
    if card.deleted is not None or not copies:
        return Placing(emptied(old, card, serial))

    # Of copies that were received at the same moment, the last one read wins.
    received, _, post = max(reversed(copies), key=itemgetter(0))
    key = old and (old.key or old.former_key)
    second = min(map(itemgetter(1), copies))
    # A post that stays in its second keeps its key, so that no cursor passes it.
    entry = Entry(key=key if key and key >> KEY_BITS <= second else key_at(second, arrival.serial))
    if old and (received, entry.time, post) == present:
        entry = replace(old)
    else:
        entry.message, entry.received = _encode(post).decode(), received
        entry.added, entry.arrived = (old and old.added) or arrival.serial, arrival.serial
        entry.waits, entry.replaced = (Step.ARRIVED,), old.replaced if old else ()
        entry.themes = old.themes if old and present and present.post.text == post.text else ()
    entry.card = card if card.edition or card.id else None
    if arrival.themes is not None:
        entry.themes = arrival.themes
    if saved := arrival.saved:
        entry.vectors, entry.waits, entry.replaced = saved.vectors, saved.waits_for, saved.replaced

    lost = {text_digest(x.text): x for _, _, x in copies if x.text != post.text}
    for known in (*entry.replaced, text_digest(post.text)) if lost else ():
        lost.pop(known, None)
    entry.replaced += tuple(lost)
    if entry != old:
        entry.changed = serial
    return Placing(entry, post, tuple(lost.values()))
