"""The figures of some posts, and the periods that they are shown for."""

import math
from dataclasses import replace

import msgspec

from stream.store.interface import PostStore
from stream.store.posts import Period

_MINUTE, _HOUR, _DAY = 60, 3600, 86400

RECENT = {
    "15m": 15 * _MINUTE,
    "1h": _HOUR,
    "6h": 6 * _HOUR,
    "24h": _DAY,
    "7d": 7 * _DAY,
    "30d": 30 * _DAY,
}

_MOST_BARS, _MOST_SERIES_STEPS = 120, 40
_BAR_STEPS = (
    *(10, 30),
    *(minutes * _MINUTE for minutes in (1, 2, 5, 15, 30)),
    *(hours * _HOUR for hours in (1, 2, 6, 12)),
    *(days * _DAY for days in (1, 2, 7, 30, 90, 360, 1080)),
)


class Figures(msgspec.Struct, gc=False):
    """Of some posts. Without any, the ratios are None and not zero. docs/figures.md has each."""

    posts: int = 0
    negative: int = 0
    neutral: int = 0
    positive: int = 0
    net_sentiment: float | None = None
    negative_share: float | None = None
    share_of_voice: float | None = None
    split: tuple[float, float, float] | None = None
    net_interval: tuple[float, float] | None = None
    net_margin: float | None = None
    model_net_sentiment: float | None = None
    random_labels: int = 0
    labels_needed: int = 0


def period_between(start: float, end: float) -> Period:
    """The period that covers these times."""
    return Period(math.floor(start), math.ceil(end), _step_for(end - start))


def recent_period(name: str, now: float) -> Period:
    """A period from `RECENT`. It ends with the bar under way, so that bars keep their edges."""
    step = _step_for(RECENT[name])
    end = (int(now) // step + 1) * step
    return Period(end - RECENT[name], end, step)


def whole_period(store: PostStore, now: float) -> Period:
    """The period that holds every post, and the daily totals of those that have expired."""
    summary = store.summary()
    times = [*(summary.extent or ()), *(summary.totals or ())] or [int(now)]
    first, last = min(*times, max(times) - 5 * _MINUTE), max(times)
    step = max(_step_for(last + 1 - first), _DAY if summary.totals else 0)
    return Period(first - first % step, last - last % step + step, step)


def opening_period(store: PostStore, now: float) -> str:
    """The name of the period to open on: the last day, less for a new store, all for old posts."""
    first, last = store.summary().extent or (now, now)
    if last < recent_period("24h", now).start:
        return "all"
    fitting = (name for name in ("15m", "1h", "6h") if recent_period(name, now).start <= first)
    return next(fitting, "24h")


def reaching_totals(period: Period, totals: tuple[int, int] | None) -> Period:
    """With steps of at least a day, if it covers posts of which only daily totals are left."""
    if totals and totals[0] < period.end and period.start <= totals[1]:
        return replace(period, step=max(period.step, min(_DAY, period.end - period.start)))
    return period


def in_longer_steps(period: Period) -> Period:
    """Steps for a line of each brand: few, and each a whole number of bars."""
    shortest = (period.end - period.start) / _MOST_SERIES_STEPS
    steps = (step for step in _BAR_STEPS if step % period.step == 0 and step >= shortest)
    return replace(period, step=next(steps, period.step * math.ceil(shortest / period.step)))


def _step_for(length: float) -> int:
    return next((step for step in _BAR_STEPS if length <= step * _MOST_BARS), _BAR_STEPS[-1])
