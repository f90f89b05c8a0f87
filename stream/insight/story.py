"""What the figures say: which brand is doing worst, and since when."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from stream.insight.comparison import Comparison, Shift
from stream.insight.figures import Figures
from stream.insight.grid import step_starts
from stream.insight.overview import Overview

FEWEST_TO_RANK = 10
_MOSTLY = 2 / 3
_LEAST_SURGE, _FEWEST_IN_SURGE = 3, 30


class Trouble(NamedTuple):
    """The stretch in which the subject did worst: a fall in net sentiment, or a sour surge."""

    start: int
    end: int | None
    """None while it lasts."""
    fall: tuple[float, float] | None = None
    """From what, and to what."""
    recovery: float | None = None
    """The net sentiment that it has risen to since."""
    surge: float | None = None
    """How many times the usual number of posts came."""


class Story(NamedTuple):
    ranked: list[str]
    """The brands with enough posts to rank, the worst first."""
    worst: list[str]
    """The lowest, and those too close to it to tell apart."""
    subject: str | None
    """The chosen brand, or else one of the worst: one in trouble, if there is one."""
    trouble: Trouble | None
    last_since: int | None
    """If the subject is the lowest, since when it has been so in most steps."""


def story_of(overview: Overview, brand: str | None) -> Story:
    rows, times = overview.brands, step_starts(overview.series)
    ranked = sorted(
        (name for name, row in rows.items() if row.current.posts >= FEWEST_TO_RANK),
        key=lambda name: (rows[name].current.net_sentiment, -rows[name].current.posts, name),
    )
    worst = [name for name in ranked if is_close(rows[ranked[0]].current, rows[name].current)]
    if brand:
        subject = brand if brand in rows else None
    else:
        fallen = [name for name in worst if _fall_in(rows[name].shifts)]
        surged = [name for name in worst if _surge_in(rows[name], times)]
        subject = next(iter(fallen + surged + worst), None)
    if subject is None:
        return Story(ranked, worst, None, _fall_in(overview.headline.shifts), None)
    trouble = _fall_in(rows[subject].shifts) or _surge_in(rows[subject], times)
    lines = [rows[name].series for name in ranked]
    is_last = len(ranked) > 1 and subject == ranked[0]
    return Story(ranked, worst, subject, trouble, _last_since(lines, times) if is_last else None)


def is_close(one: Figures, other: Figures) -> bool:
    """Whether two net sentiments are too close to tell apart."""

    def margin(figures: Figures) -> float:
        low, high = figures.net_interval or (0, 0)
        return (high - low) / 2 if figures.net_interval else figures.net_margin or 0

    gap = abs((one.net_sentiment or 0) - (other.net_sentiment or 0))
    return gap <= math.hypot(margin(one), margin(other))


def _fall_in(shifts: Sequence[Shift]) -> Trouble | None:
    """The run of falls that led to the lowest level."""
    falls = [at for at, shift in enumerate(shifts) if shift.after < shift.before]
    if not falls:
        return None
    first = deepest = min(falls, key=lambda at: shifts[at].after)
    while first - 1 in falls:
        first -= 1
    later = shifts[deepest + 1 :]
    fall = shifts[first].before, shifts[deepest].after
    if later:
        return Trouble(shifts[first].at, later[0].at, fall, later[-1].after)
    return Trouble(shifts[first].at, None, fall)


def _surge_in(row: Comparison, times: Sequence[int]) -> Trouble | None:
    """The steps around the busiest one, if it dwarfs a busy step before them.

    Against the average step, every morning would be a surge.
    """
    volumes, most = row.volumes, max(row.volumes)
    if most < _FEWEST_IN_SURGE:
        return None
    peak = volumes.index(most)
    calm = [step for step, posts in enumerate(volumes) if posts < most / _LEAST_SURGE]
    first = max((step + 1 for step in calm if step < peak), default=0)
    end = min((step for step in calm if step > peak), default=len(volumes))
    # Before the first post, nobody may have been listening.
    before = sorted(volumes[next(step for step, posts in enumerate(volumes) if posts) : first])
    if len(before) < max(4, end - first):
        return None
    usual = before[int(0.9 * len(before))]
    # A joke that goes round is a surge too, and is no trouble.
    is_sour = (row.series[peak] or 0) <= (row.current.net_sentiment or 0)
    if not (usual and most >= _LEAST_SURGE * usual and is_sour):
        return None
    # The last step is still filling, so it cannot show that the surge is over.
    return Trouble(times[first], times[end] if end < len(volumes) - 1 else None, surge=most / usual)


def _last_since(lines: list[list[float | None]], times: Sequence[int]) -> int | None:
    """The first step since which the first line has been the lowest in most steps."""
    steps = [
        (time, all(other is None or other >= net for other in others))
        for time, net, *others in zip(times, *lines, strict=True)
        if net is not None
    ]
    for at, (time, is_last) in enumerate(steps):
        if is_last and sum(last for _, last in steps[at:]) >= _MOSTLY * len(steps[at:]):
            return time
    return None
