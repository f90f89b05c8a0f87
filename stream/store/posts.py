"""Posts as every store holds, finds and counts them. Times are seconds since the epoch."""

import hashlib
import unicodedata
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import NamedTuple

import msgspec

from ensemble.classes import SENTIMENT_LABELS, polarity
from stream.messages import BrandLabel, BrandScore, Draw, Scored
from stream.store.search import search_query
from stream.watch.query import Query

TALLY_STEPS = (10, 60, 900, 3600, 86400, 30 * 86400)
"""Lengths of time for which a store may keep running totals. Each divides the next."""

END_OF_TIME = 3315 * TALLY_STEPS[-1]  # In the year 2242.

SIDES = ("negative", "neutral", "positive")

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
    """A post, its place on the time axis, and the label that somebody gave this text."""

    post: Scored
    time: int
    correction: Correction | None = None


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

    def condition(self) -> Query:
        """The search, parsed. Raises QueryError."""
        return search_query(self.search)


@dataclass(frozen=True)
class Period:
    """From `start` up to `end`, in steps. All three are multiples of `TALLY_STEPS[0]`."""

    start: int
    end: int
    step: int

    def previous(self) -> "Period":
        """The period of the same length that ends where this one starts."""
        return Period(2 * self.start - self.end, self.start, self.step)


class Tally(NamedTuple):
    """Posts on each side, and the sum of their net sentiments."""

    negative: int = 0
    neutral: int = 0
    positive: int = 0
    net: float = 0


def text_digest(text: str) -> str:
    """Tells a post's texts apart, ignoring spacing and Unicode form. Stores keep these."""
    plain = unicodedata.normalize("NFC", " ".join(text.split()))
    return hashlib.blake2b(plain.encode(), digest_size=12).hexdigest()


def epoch_seconds(time: str | None) -> float | None:
    """An ISO 8601 time, if it is one that the time axis has."""
    try:
        moment = datetime.fromisoformat(time or "")
    except ValueError:
        return None
    value = (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()
    return value if 0 <= value < END_OF_TIME else None


def axis_time(post: Scored, received: float) -> int:
    """When a replayed post was written, or a live one received: its author's clock may be wrong."""
    written = epoch_seconds(post.created_at) if post.mode == "replay" else None
    return int(received if written is None else min(written, received))


def sentiments(post: Scored) -> dict[str | None, tuple[int, float]]:
    """The index into `SIDES` and the net sentiment, for each brand and (as None) for the post."""
    nets: dict[str | None, tuple[str, float]] = {None: (post.label, _net(post.probabilities))}
    for brand in post.brands:
        net = _net(brand.probabilities) if brand.probabilities else _format_1_net(brand, post)
        nets[brand.name] = (brand.label, net)
    return {
        name: (_SIGNS.get(label, 0) + 1, max(-1, min(1, net)))
        for name, (label, net) in nets.items()
    }


def _net(probabilities: dict[str, float]) -> float:
    return sum(_SIGNS.get(name, 0) * p for name, p in probabilities.items())


def _format_1_net(brand: BrandScore, post: Scored) -> float:
    if brand.label == post.label and brand.confidence == post.confidence:
        return _net(post.probabilities)
    # The message has only the label's probability, so the other classes share the rest evenly.
    others = [_SIGNS.get(name, 0) for name in post.probabilities if name != brand.label]
    rest = (1 - brand.confidence) * sum(others) / max(len(others), 1)
    return _SIGNS.get(brand.label, 0) * brand.confidence + rest
