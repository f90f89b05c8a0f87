"""Volume and sentiment by brand and time, and the periods that they are shown for."""

import math
from typing import NamedTuple, Self

import msgspec

from stream.store.interface import PostStore
from stream.store.posts import TALLY_STEPS, Period, Tally

_MINUTE, _HOUR, _DAY = 60, 3600, 86400

RECENT = {
    "15m": 15 * _MINUTE,
    "1h": _HOUR,
    "6h": 6 * _HOUR,
    "24h": _DAY,
    "7d": 7 * _DAY,
    "30d": 30 * _DAY,
}

_MOST_BARS = 120
_BAR_STEPS = (
    *(10, 30),
    *(minutes * _MINUTE for minutes in (1, 2, 5, 15, 30)),
    *(hours * _HOUR for hours in (1, 2, 6, 12)),
    *(days * _DAY for days in (1, 2, 7, 30, 90, 360, 1080)),
)


class Figures(msgspec.Struct):
    """Counts by the model's label. Without posts, the ratios are None and not zero."""

    posts: int = 0
    negative: int = 0
    neutral: int = 0
    positive: int = 0
    net_sentiment: float | None = None
    negative_share: float | None = None
    share_of_voice: float | None = None

    @classmethod
    def of(cls, *tallies: Tally) -> Self:
        """The figures of these tallies together."""
        negative, neutral, positive, net, *_ = map(sum, zip(Tally(), *tallies, strict=True))
        if not (posts := negative + neutral + positive):
            return cls()
        ratios = round(net / posts, 4), round(negative / posts, 4)
        return cls(posts, negative, neutral, positive, *ratios)


class PeriodFigures(NamedTuple):
    """The total and bars of one brand or of all posts, and the total of every brand."""

    total: Figures
    bars: list[Figures]
    brands: dict[str, Figures]


def figures_for(store: PostStore, period: Period, brand: str | None = None) -> PeriodFigures:
    """A brand's share of voice is its part of all mentions of any brand."""
    tallies = store.tallies(period, brand)
    brands = {name: Figures.of(tally) for name, tally in store.brand_tallies(period).items()}
    if mentions := sum(figures.posts for figures in brands.values()):
        for figures in brands.values():
            figures.share_of_voice = round(figures.posts / mentions, 4)
    total = brands[brand] if brand in brands else Figures.of(*tallies)
    return PeriodFigures(total, [Figures.of(tally) for tally in tallies], brands)


def period_between(start: float, end: float) -> Period:
    """The period that covers these times, widened to whole tallies."""
    step = _step_for(end - start)
    grain = max(each for each in TALLY_STEPS if step % each == 0)
    return Period(math.floor(start / grain) * grain, math.ceil(end / grain) * grain, step)


def recent_period(name: str, now: float) -> Period:
    """A period from `RECENT`. It ends with the bar under way, so that bars keep their edges."""
    step = _step_for(RECENT[name])
    end = (int(now) // step + 1) * step
    return Period(end - RECENT[name], end, step)


def whole_period(store: PostStore, now: float) -> Period:
    """The period that holds every post."""
    first, last = store.summary().extent or (int(now), int(now))
    first = min(first, last - 5 * _MINUTE)
    step = _step_for(last + 1 - first)
    return Period(first - first % step, last - last % step + step, step)


def opening_period(store: PostStore, now: float) -> str:
    """The name of the period to open on: the last day, less for a new store, all for old posts."""
    first, last = store.summary().extent or (now, now)
    if last < recent_period("24h", now).start:
        return "all"
    fitting = (name for name in ("15m", "1h", "6h") if recent_period(name, now).start <= first)
    return next(fitting, "24h")


def _step_for(length: float) -> int:
    return next((step for step in _BAR_STEPS if length <= step * _MOST_BARS), _BAR_STEPS[-1])
