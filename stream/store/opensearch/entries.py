"""A post as a document: its message and card, and what filters and sums derive from them.

Its `key` is its second on the time axis, followed by the low bits of its serial. A change to these
encodings, or to the functions of `stream.store.posts` that they use, needs a new format.
"""

import struct
from collections.abc import Collection, Iterable, Mapping

import msgspec

from stream.messages import Scored
from stream.store.backlog import Step
from stream.store.opensearch import tags
from stream.store.opensearch.cards import Card
from stream.store.opensearch.words import tokenised
from stream.store.posts import (
    StoredPost,
    author_number,
    copy_key,
    fingerprint,
    reach,
    readable,
    searched_text,
    sentiments,
    text_digest,
    theme_set,
)
from stream.store.search import signs_in

KEY_BITS = 29
HOUR = 3600

WHOLE_POST = 0
"""In place of a brand's number."""
WHOSE = ("both", "corrected", "model")
BRAND_SHIFT, WHOSE_SHIFT, NET_BITS = 4, 2, 32
"""A verdict's kind is its brand, `WHOSE` and side. The verdict is that, then its net as a float."""

decode_post = msgspec.json.Decoder(Scored).decode
_float, _bits = struct.Struct("<f"), struct.Struct("<I")


class Entry(msgspec.Struct, omit_defaults=True, gc=False):
    """Without a `message` it only holds a place: for a post that is deleted, moved or to come.

    `added`, `arrived` and `changed` are serials: of the id's first post, of this one, and of the
    last change that an export or a sum would show.
    """

    card: Card | None = None
    """None for one that has only ever had its day."""
    message: str | None = None
    received: float = 0
    key: int | None = None
    former_key: int | None = None
    """That of a post that has moved on."""
    added: int | None = None
    arrived: int | None = None
    changed: int | None = None
    themes: tuple[str, ...] = ()
    vectors: bytes | None = None
    waits: tuple[Step, ...] = ()
    replaced: tuple[str, ...] = ()
    """The digests of its earlier texts, so that each counts as a loss once."""
    former_hours: tuple[int, ...] = ()
    former_tags: tuple[str, ...] = ()

    # `derive` fills in the rest.
    words: str | None = None
    tags: tuple[str, ...] = ()
    traits: str | None = None
    verdicts: tuple[int, ...] = ()
    hour: int | None = None
    author: int | None = None
    copy: int | None = None
    """A hash that the copies of a text share."""
    reach: int | None = None
    lot: int | None = None
    """As good as random, for sampling."""
    size: int | None = None
    labelled_id: str | None = None

    @property
    def post(self) -> Scored:
        return decode_post(self.message or "")

    @property
    def time(self) -> int:
        return (self.key or 0) >> KEY_BITS

    @property
    def hours(self) -> set[int]:
        """Every one in which it has counted."""
        return {*self.former_hours, *([] if self.hour is None else [self.hour])}

    @property
    def edition(self) -> int:
        return self.card.edition if self.card else 0

    @property
    def has_label(self) -> bool:
        return bool(self.card and self.card.label)

    @property
    def stale_digest(self) -> str | None:
        """That of its label, if the label was given for another text."""
        label = self.card and self.card.label
        return label.digest if label and self.message and tags.LABELLED not in self.tags else None

    def stored(self, muted: Collection[int] = (), post: Scored | None = None) -> StoredPost:
        post, is_muted = post or self.post, self.author in muted
        if not (card := self.card):
            return StoredPost(post, self.time, muted=is_muted, themes=self.themes)
        label, notes = card.label, (each.note for each in card.notes)
        return StoredPost(
            post,
            self.time,
            label.correction if label and label.digest in (None, text_digest(post.text)) else None,
            card.handling.handling if card.handling else None,
            tuple(sorted(notes, key=lambda note: (note.at.timestamp(), note.id))),
            is_muted,
            self.themes,
        )


def key_at(second: int, serial: int) -> int:
    return second << KEY_BITS | serial & (1 << KEY_BITS) - 1


def verdict(brand: int, whose: str, side: int, net: float) -> int:
    kind = brand << BRAND_SHIFT | WHOSE.index(whose) << WHOSE_SHIFT | side
    return kind << NET_BITS | _bits.unpack(_float.pack(net))[0]


Draft = tuple[Entry, Scored, Entry | None]
"""An entry that is yet to be derived, its post, and the entry that it follows."""


def derive(drafts: Iterable[Draft], brands: Mapping[str, int]) -> None:
    """Fill in the entries' derived fields, and note what they were."""
    drafts = list(drafts)
    all_words = tokenised([searched_text(post) for _, post, _ in drafts])
    for (entry, post, old), words in zip(drafts, all_words, strict=True):
        stored = entry.stored(post=post)
        traits = tags.traits_of(stored)
        entry.verdicts, of_verdicts = _verdicts(stored, brands)
        others = [tags.tag("sign", sign) for sign in signs_in(readable(post.text))]
        if stored.themes:
            others.append(tags.tag("theme_set", theme_set(stored.themes)))
        if stored.correction:
            others.append(tags.LABELLED)
        entry.words, entry.tags = words, (*traits, *of_verdicts, *others)
        entry.traits, entry.hour = tags.spelt(traits), entry.time // HOUR
        entry.author, entry.reach = author_number(post.author) or None, reach(post)
        entry.copy, entry.size = fingerprint(copy_key(post.text)), len(entry.message or "")
        entry.lot = fingerprint(post.id) >> 32
        entry.labelled_id = post.id if stored.correction else None
        if old:
            _remember(entry, post, old)


def _verdicts(stored: StoredPost, brands: Mapping[str, int]) -> tuple[tuple[int, ...], list[str]]:
    by_model = sentiments(stored.post)
    corrected = sentiments(stored.post, stored.correction) if stored.correction else by_model
    numbers, words = [], []
    for brand, said in by_model.items():
        given, number = corrected[brand], WHOLE_POST if brand is None else brands[brand]
        views = {"both": said} if given == said else {"corrected": given, "model": said}
        for whose, (side, net) in views.items():
            numbers.append(verdict(number, whose, side, net))
            words.append(tags.verdict_tag(brand, side, whose))
    return tuple(numbers), words


def _remember(entry: Entry, post: Scored, old: Entry) -> None:
    former = {*old.former_tags, *old.tags}
    if old.message is None or _searched(old.post) != _searched(post):
        former.add(tags.REWORDED)
    entry.former_tags = tuple(sorted(former.difference(entry.tags)))
    entry.former_hours = tuple(sorted(old.hours - {entry.hour}))


def _searched(post: Scored) -> tuple[str | None, ...]:
    return post.text, post.author, post.source, post.lang
