"""Posts as every store holds, finds and counts them. Times are seconds since the epoch."""

import hashlib
import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from typing import Literal, NamedTuple

import msgspec

from ensemble.classes import SENTIMENT_LABELS, polarity
from ensemble.text.escapes import unescaped
from stream.messages import BrandLabel, BrandScore, Draw, Post, Scored
from stream.store.handling import Handling, Note
from stream.store.search import search_query, spaced
from stream.watch.query import Field, Query

DAY = 86400
END_OF_TIME = 3315 * 30 * DAY  # In the year 2242.

SIDES = ("negative", "neutral", "positive")

PostStatus = Literal["open", "assigned", "handled", "irrelevant", "muted", "any"]
Order = Literal["newest", "reach"]
Grouping = Literal["brand", "theme", "theme_set", "source", "lang", "assignee"]

_LATE_SECONDS = 120
_LONGEST_BACKLOG = 30 * DAY
"""A live post that claims to be older has a wrong date, or is a rehearsal with an old file."""

DELETES_OUTLIVE_POSTS_BY = 30 * DAY
"""A copy of a deleted post can still arrive late, from a source's look-back or a replay."""

MOST_SAMPLED = 20_000
NO_AUTHOR = 0

MOST_REACH = 2**32 - 1
_REACH_OF_A_REACTION, _REACH_OF_A_REPOST = 10, 50

# Every escape starts with one of these, and most texts have none.
_PERHAPS_ESCAPED = re.compile(r"[&\\ÂÃâïð]")
_MOST_DECODINGS = 8
_REPOST_MARKS = re.compile(r"^(?:\s*rt\s+@[\w.@-]+:?)+")
_LINKS = re.compile(r"(?:https?://|\bwww\.|\bpic\.twitter\.com/)\S*")

_SIGNS = dict(zip(SENTIMENT_LABELS, map(int, polarity(SENTIMENT_LABELS)), strict=True))


class Correction(msgspec.Struct, gc=False):
    """The latest label of a post on `labeled`, without the text."""

    label: str
    origin: str = "sample"
    brands: list[BrandLabel] = []
    by: str | None = None
    guessed: bool = False
    draw: Draw | None = None


class LabelRecord(NamedTuple):
    """A record of `labeled`, with the `text_digest` of its text. None withdraws the label."""

    correction: Correction | None
    written: float
    digest: str = ""


class StoredPost(NamedTuple):
    """A post, its place on the time axis, and what people have made of it."""

    post: Scored
    time: int
    correction: Correction | None = None
    """The label that somebody gave this very text."""
    handling: Handling | None = None
    notes: tuple[Note, ...] = ()
    """Oldest first."""
    muted: bool = False
    themes: tuple[str, ...] = ()
    copies: int = 1
    """How many matches a row of a folded list stands for, itself included."""

    @property
    def counts(self) -> bool:
        """Whether it is in the figures."""
        return not (self.muted or (self.handling and self.handling.status == "irrelevant"))


@dataclass(frozen=True)
class PostQuery:
    """The posts from `start` up to `end` that meet every condition given."""

    start: int = 0
    end: int = END_OF_TIME
    brand: str | None = None
    side: str | None = None
    """One of `SIDES`: that of the brand's label or, with no brand, of the post's."""
    search: str = ""
    """As it was typed, in the query language."""
    source: str | None = None
    author: str | None = None
    """This and `source` are compared as `author_key` says."""
    lang: str | None = None
    """A language's code or name."""
    theme: str | None = None
    theme_set: str | None = None
    """All of a post's themes, as `theme_set` joins them."""
    mode: Literal["live", "replay"] | None = None
    assignee: str | None = None
    status: PostStatus | None = None
    """None takes what counts: all but irrelevant posts and muted authors. `open`, `assigned` (open,
    and somebody's) and `handled` are parts of that."""
    labels: Literal["corrected", "model"] = "corrected"
    """Whose labels decide `side` and the tallies."""
    originals: bool = False
    """Of the copies of a text that meet the other conditions, only the earliest."""
    copies_of: str | None = None
    """A post's id. Only that post and its copies."""
    stored_only: bool = False
    """Leave the daily totals of expired posts out of tallies."""
    or_no_lang: bool = False
    """With `lang`, also the posts that have no language. A breakdown by language ignores it."""

    @property
    def reaches_totals(self) -> bool:
        """Whether daily totals can answer it. They know only brands, sides and whose labels."""
        plain = PostQuery(self.start, self.end, self.brand, self.side, labels=self.labels)
        return replace(self, search=self.search.strip()) == plain

    def condition(self) -> Query:
        """The search, parsed. Raises QueryError."""
        return search_query(self.search)


@dataclass(frozen=True)
class Period:
    """From `start` up to `end`, in steps. The last step may be short."""

    start: int
    end: int
    step: int

    def previous(self) -> "Period":
        """The period of the same length that ends where this one starts."""
        return Period(2 * self.start - self.end, self.start, self.step)


class Tally(NamedTuple):
    """Posts on each side, and the sums of their net sentiments and of those squared."""

    negative: int = 0
    neutral: int = 0
    positive: int = 0
    net: float = 0
    net_squares: float = 0

    @property
    def posts(self) -> int:
        return self.negative + self.neutral + self.positive


class AuthorTally(NamedTuple):
    """An author, as the latest match spells the name, and the sums over their matches."""

    author: str
    tally: Tally
    reach: int


def readable(text: str) -> str:
    """The text as it is shown and searched: its escapes decoded, as the model decodes them.

    Decoding can uncover another escape, so it is repeated: a readable text stays as it is.

    >>> readable("R&amp;D caf&Atilde;&copy;")
    'R&D café'
    """
    for _ in range(_MOST_DECODINGS):
        if not _PERHAPS_ESCAPED.search(text) or (decoded := unescaped(text)) == text:
            break
        text = decoded
    return text


def searched_text(post: Post) -> str:
    return spaced(f"{readable(post.text)}\n{post.author or ''}")


def copy_key(text: str) -> str:
    """What a text shares with its reposts and copies.

    >>> copy_key("RT @ann: Late  AGAIN https://t.co/x"), copy_key("https://t.co/x")
    ('lateagain', 'https://t.co/x')
    """
    plain = _REPOST_MARKS.sub("", unicodedata.normalize("NFKC", readable(text)).casefold())
    return "".join(_LINKS.sub("", plain).split()) or plain.strip()


def theme_set(themes: Iterable[str]) -> str:
    """One name for a post's themes together, a theme to a line, so that each post counts once."""
    return "\n".join(sorted(themes))


def author_key(author: str) -> str:
    """The form in which authors are compared: without case, spare blanks or a leading @."""
    return Field.of("author", author).value


def fingerprint(text: str) -> int:
    """A hash that fits a column of integers."""
    return int.from_bytes(hashlib.blake2b(text.encode(), digest_size=8).digest(), signed=True)


def author_number(author: str | None) -> int:
    return fingerprint(key) if author and (key := author_key(author)) else NO_AUTHOR


def reach(post: Post) -> int:
    """A rough audience, for ranking: followers, 10 for each like or reply and 50 for each repost.

    >>> reach(Post("1", "", followers=200, likes=2, replies=1, reposts=3))
    380
    """
    followers, likes, replies, reposts = (
        max(count or 0, 0) for count in (post.followers, post.likes, post.replies, post.reposts)
    )
    engaged = _REACH_OF_A_REACTION * (likes + replies) + _REACH_OF_A_REPOST * reposts
    return min(followers + engaged, MOST_REACH)


def text_digest(text: str) -> str:
    """Tells a post's texts apart, ignoring escapes, spacing and Unicode form. Stores keep these."""
    plain = unicodedata.normalize("NFC", " ".join(readable(text).split()))
    return hashlib.blake2b(plain.encode(), digest_size=12).hexdigest()


def receipt_number(post: Post) -> int:
    """Tells an expired post when it comes again. Two files may number their rows alike."""
    known_by = (text_digest(post.text) + post.id).encode()
    return int.from_bytes(hashlib.blake2b(known_by, digest_size=8).digest(), signed=True)


def receipt_lapses(post: Post) -> int | None:
    """When one that is written now may go. A file may be imported again at any time."""
    return int(datetime.now(UTC).timestamp()) + 365 * DAY if post.mode == "live" else None


def epoch_seconds(time: str | None) -> float | None:
    """An ISO 8601 time, if it is one that the time axis has."""
    try:
        moment = datetime.fromisoformat(time or "")
    except ValueError:
        return None
    value = (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()
    return value if 0 <= value < END_OF_TIME else None


def written_time(post: Scored, time: int) -> int:
    """When a post was written, if it came in a backlog, or else its time on the axis."""
    written = epoch_seconds(post.created_at)
    is_late = written is not None and _LATE_SECONDS < time - written < _LONGEST_BACKLOG
    return int(written) if written is not None and is_late else time


def axis_time(post: Scored, received: float) -> int:
    """When a replayed post was written, or a live one received: its author's clock may be wrong."""
    written = epoch_seconds(post.created_at) if post.mode == "replay" else None
    return int(received if written is None else min(written, received))


def given_labels(post: Scored, correction: Correction | None) -> dict[str | None, str]:
    """A person's label for each of the post's brands that has one, and (as None) for the post.

    The label of a whole post holds for its only brand too, unless that has a label of its own.
    """
    if correction is None:
        return {}
    named = [brand.name for brand in post.brands]
    given: dict[str | None, str] = {}
    if not correction.guessed:
        given[None] = correction.label
        if len(named) == 1:
            given[named[0]] = correction.label
    return given | {brand.name: brand.label for brand in correction.brands if brand.name in named}


def sentiments(
    post: Scored, correction: Correction | None = None
) -> dict[str | None, tuple[int, float]]:
    """The index into `SIDES` and the net sentiment, for the post (as None) and then each brand.

    Where a person gave the label, the net sentiment is -1, 0 or 1.
    """
    nets: dict[str | None, tuple[str, float]] = {None: (post.label, _net(post.probabilities))}
    for brand in post.brands:
        net = _net(brand.probabilities) if brand.probabilities else _format_1_net(brand, post)
        nets[brand.name] = (brand.label, net)
    for name, label in given_labels(post, correction).items():
        nets[name] = (label, _SIGNS.get(label, 0))
    return {
        name: (_SIGNS.get(label, 0) + 1, max(-1, min(1, net)))
        for name, (label, net) in nets.items()
    }


def _net(probabilities: dict[str, float]) -> float:
    net = 0.0
    for name, probability in probabilities.items():  # Every store's hottest loop.
        net += _SIGNS.get(name, 0) * probability
    return net


def _format_1_net(brand: BrandScore, post: Scored) -> float:
    if brand.label == post.label and brand.confidence == post.confidence:
        return _net(post.probabilities)
    # The message has only the label's probability, so the other classes share the rest evenly.
    others = [_SIGNS.get(name, 0) for name in post.probabilities if name != brand.label]
    rest = (1 - brand.confidence) * sum(others) / max(len(others), 1)
    return _SIGNS.get(brand.label, 0) * brand.confidence + rest
