"""What is usual for each minute, learned only from the hours before it.

A *whole* is a brand's posts. A *part* is some of them, such as the negative ones or a theme's.
Hourly counts begin at a UTC midnight.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

BASELINE_DAYS = 28

_SETTLED_HOURS = 72
_POSTS_MISSED_IN_A_GAP = 15
_LEAST_SPREAD, _SPREAD_OF_ONE_DAY, _SPREAD_OF_AN_UNSEEN_HOUR = 0.005, 0.05, 0.3
_LEAST_SHARE_SPREAD = 0.005
_POSTS_TO_TRUST_AN_HOUR, _POSTS_TO_TRUST_ITS_SHARE, _POSTS_TO_TRUST_A_LEVEL = 20, 300, 50
_LEVEL_HOURS, _LASTING_DAYS, _LOWEST_LEVEL = 4, 3, 0.75
_STEP_THAT_MATTERS = 1.3


class Hourly(NamedTuple):
    desk: np.ndarray  # (hours,) every post, which shows when nothing was being collected
    whole: np.ndarray  # (hours,)
    parts: np.ndarray  # (parts, hours)


class Usual(NamedTuple):
    """By hour of the day or by minute. `rate` is NaN where there is nothing to go by."""

    rate: np.ndarray
    spread: np.ndarray
    """The variance of the true rate, over its square."""
    share: np.ndarray  # (parts, times)
    share_spread: np.ndarray  # (parts, times)
    """The variance of the true share, over share * (1 - share)."""


def usual_by_minute(
    hourly: Hourly, first: int, restarts: Sequence[int] = (), changes: Sequence[int] = ()
) -> Usual:
    """For each minute from the hour `first` to the end of `hourly`.

    Args:
        restarts: hours, none before which can be compared with any after.
        changes: hours in which what is collected may have changed. The next hour shows if it did.
    """
    hours, parts = len(hourly.whole), len(hourly.parts)
    rate, spread = np.full((hours, 60), np.nan), np.zeros(hours)
    share, share_spread = np.full((parts, hours), 0.5), np.zeros((parts, hours))
    for span, day, since in _fits(hourly, first, restarts, changes):
        of_day = span % 24
        level, lasting_share = _recent_levels(hourly, day, span, since)
        # A rate that climbs through an hour is above that hour's mean by the end of it.
        sloped = np.interp(np.arange(1440) / 60 - 0.5, np.arange(24), day.rate, period=24)
        by_minute = np.maximum(sloped.reshape(24, 60), 0.9 * day.rate[:, None]) / 60
        rate[span], spread[span] = by_minute[of_day] * level[:, None], day.spread[of_day]
        share[:, span] = np.maximum(day.share[:, of_day], lasting_share)
        share_spread[:, span] = day.share_spread
    for hour in (*restarts, *changes):
        rate[max(hour, 0) : max(hour + 2, 0)] = np.nan
    by_hour = (spread, share, share_spread)
    return Usual(rate[first:].ravel(), *(each[..., first:].repeat(60, -1) for each in by_hour))


def _fits(
    hourly: Hourly, first: int, restarts: Sequence[int], changes: Sequence[int]
) -> Iterator[tuple[np.ndarray, Usual, int]]:
    """Some hours, their usual day, and the hour that it goes back to.

    A day is fitted at midnight, or every hour while there is little to go by.
    """
    hours = len(hourly.whole)

    def fit(at: int) -> tuple[Usual | None, int, int]:
        since = max([0, at - 24 * BASELINE_DAYS, *(hour + 1 for hour in restarts if hour < at)])
        for hour in sorted(changes):
            if since <= hour < at - 1 and _has_stepped(hourly, since, hour, at):
                since = hour + 1
        return *_usual_day(hourly, since, at), since

    for midnight in range(first - first % 24, hours, 24):
        span = np.arange(max(midnight, first), min(midnight + 24, hours))
        day, known, since = fit(midnight)
        is_unsettled = any(abs(hour - midnight) <= 24 for hour in (*restarts, *changes))
        if day and known >= _SETTLED_HOURS and not is_unsettled:
            yield span, day, since
            continue
        for hour in span.tolist():
            day, _, since = fit(hour)
            if day:
                yield np.array([hour]), day, since


def _has_stepped(hourly: Hourly, since: int, change: int, now: int) -> bool:
    """Whether the day after a change was busier than the time before it would have it."""
    before, _ = _usual_day(hourly, since, change)
    if not before:
        return True
    after = np.arange(change + 1, min(change + 25, now))
    expected = before.rate[after % 24] * np.vstack([np.ones(24), before.share])[:, after % 24]
    seen = np.vstack([hourly.whole[after], hourly.parts[:, after]]).sum(axis=1)
    total = expected.sum(axis=1)
    return bool((seen > _STEP_THAT_MATTERS * total + 2 * np.sqrt(total + 1))[:2].any())


def _usual_day(hourly: Hourly, since: int, until: int) -> tuple[Usual | None, int]:
    """By hour of the day, with the number of hours behind it."""
    if until <= since or not hourly.desk[since:until].any():
        return None, 0
    of_day = np.arange(since, until) % 24
    desk, whole, parts = (each[..., since:until] for each in hourly)
    kept = ~_gaps(desk, of_day)
    kept[: np.flatnonzero(desk)[0] + 1] = False  # Collecting began some way into that hour.
    if np.count_nonzero(whole) >= 12:
        kept &= ~_gaps(whole, of_day)
    if not kept.any():
        return None, 0
    of_day, whole, parts = of_day[kept], whole[kept], parts[:, kept]
    if len(whole) > 48 and np.bincount(of_day, whole > 0).max() > max(2, 0.9 * (whole > 0).sum()):
        whole, parts = _evened(whole), _evened(parts)  # A file that has dates but no times.
    calm = whole <= _ceiling(whole, _typical(whole, of_day))
    of_day, whole, parts = of_day[calm], whole[calm], parts[:, calm]
    return Usual(*_rates(whole, of_day), *_shares(whole, parts, of_day)), len(whole)


def _evened(counts: np.ndarray) -> np.ndarray:
    return np.broadcast_to(counts.mean(axis=-1, keepdims=True), counts.shape)


def _gaps(counts: np.ndarray, of_day: np.ndarray) -> np.ndarray:
    """Runs of empty hours that chance cannot explain, with the broken hour at each end."""
    empty = counts == 0
    if not empty.any():
        return empty
    busy = np.sort(counts[~empty])
    capped = np.minimum(counts, busy[3 * (len(busy) - 1) // 4])
    mean = np.bincount(of_day, capped, 24) / np.maximum(np.bincount(of_day, minlength=24), 1)
    run = np.cumsum(~empty)
    gap = empty & (np.bincount(run, mean[of_day] * empty)[run] > _POSTS_MISSED_IN_A_GAP)
    return np.convolve(gap, np.ones(3))[1:-1] > 0


def _typical(counts: np.ndarray, of_day: np.ndarray) -> np.ndarray:
    """For each count, the median at its hour of the day, which an incident does not move."""
    days = np.bincount(of_day, minlength=24)
    middles = np.cumsum(days) - days + (days - 1) // 2
    typical = counts[np.lexsort((counts, of_day))][middles[of_day]]
    # An hour seen on one or two days can only be held against the other hours.
    busy = np.sort(counts)[(len(counts) - 1) * (3 if len(counts) > 12 else 2) // 4]
    return np.where(days[of_day] < 3, np.minimum(typical, 3 * busy + 3), typical)


def _ceiling(counts: np.ndarray, typical: np.ndarray) -> np.ndarray:
    """An hour with more posts was an incident. A brand that always varies much gets more room."""
    chance = np.sqrt(typical + 1)
    errors = np.sort(abs(counts - typical) / chance)
    deviation = errors[3 * (len(errors) - 1) // 4] / 1.15  # The upper quartile, if they are normal.
    return np.maximum(typical + 3.5 * max(deviation, 1) * chance, 1.5 * typical + 4)


def _rates(counts: np.ndarray, of_day: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    days, posts = np.bincount(of_day, minlength=24), np.bincount(of_day, counts, 24)
    near_days, near_posts = (_with_neighbours(each) for each in (days, posts))
    # A small brand's hour leans on its neighbours, and they on the whole day.
    overall = (counts.sum() + 1) / len(counts)
    near = (near_posts + 2) / (near_days + 2 / overall)
    rate = (posts + _POSTS_TO_TRUST_AN_HOUR) / (days + _POSTS_TO_TRUST_AN_HOUR / near)

    # What counts is the error that is left once the hours just before have set the level.
    recent = np.append(0, np.ones(_LEVEL_HOURS))
    level = _level(*(np.convolve(each, recent)[: len(counts)] for each in (counts, rate[of_day])))
    expected, repeats = rate[of_day] * level, days[of_day]
    squares = (counts - expected) ** 2 * repeats / np.maximum(repeats - 1, 1)
    excess = ((squares - expected) * (repeats > 1)).sum() / (expected**2).sum()
    doubt = 1 / (posts + np.minimum(near_posts + 2, _POSTS_TO_TRUST_AN_HOUR))
    spread = max(excess, _LEAST_SPREAD) + doubt + _SPREAD_OF_ONE_DAY / np.maximum(days, 1)
    rate[days == 0] = rate[days > 0].max()
    return rate, np.where(days == 0, spread + _SPREAD_OF_AN_UNSEEN_HOUR, spread)


def _level(posts: np.ndarray, expected: np.ndarray) -> np.ndarray:
    trust = _POSTS_TO_TRUST_A_LEVEL
    return np.maximum((posts + trust) / (expected + trust), _LOWEST_LEVEL)


def _with_neighbours(by_hour: np.ndarray) -> np.ndarray:
    return np.convolve(np.concatenate([by_hour[-1:], by_hour, by_hour[:1]]), np.ones(3), "valid")


def _shares(
    whole: np.ndarray, parts: np.ndarray, of_day: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    calm = np.ones(parts.shape, bool)
    for _ in range(3):  # Each round leaves out more of the hours in which a part jumped.
        posts, hits = whole * calm, parts * calm
        total = posts.sum(axis=1, keepdims=True)
        overall = (hits.sum(axis=1, keepdims=True) + 1) / (total + 2)
        expected = whole * overall
        calm = parts <= expected + 0.05 * whole + 3 * np.sqrt(expected * (1 - overall) + 1)
    by_hour = np.eye(24)[of_day]
    trust = _POSTS_TO_TRUST_ITS_SHARE
    share = (hits @ by_hour + trust * overall) / (posts @ by_hour + trust)
    chance = overall * (1 - overall)
    squares = (hits - posts * share[:, of_day]) ** 2 / chance - posts
    excess = squares.sum(axis=1, keepdims=True) / ((posts**2).sum(axis=1, keepdims=True) + 100)
    return share, np.maximum(excess, _LEAST_SHARE_SPREAD) + 1 / (total + 2)


def _recent_levels(
    hourly: Hourly, day: Usual, span: np.ndarray, since: int
) -> tuple[np.ndarray, np.ndarray]:
    """Each hour's rate over that of its usual day, and the shares that have stayed high.

    The level follows a busy or a slow day, and any rise that has held for days. It follows neither
    an incident nor an outage.
    """
    before = span[:, None] - np.arange(1, 24 * _LASTING_DAYS + 1)
    known, expected = before >= since, day.rate[before % 24]
    before = np.maximum(before, 0)
    seen = np.where(known, hourly.whole[before], expected)
    is_odd = abs(seen - expected) > 0.5 * expected + 2 * np.sqrt(expected)
    mild = np.where(is_odd, expected, seen)
    today = _level(mild[:, :_LEVEL_HOURS].sum(axis=1), expected[:, :_LEVEL_HOURS].sum(axis=1))

    def daily(counts: np.ndarray) -> np.ndarray:
        return counts.reshape(*counts.shape[:-1], _LASTING_DAYS, 24).sum(axis=-1)

    lasting = ((daily(seen) + 5) / (daily(expected) + 5)).min(axis=-1)
    shares = (daily(hourly.parts[:, before] * known) / (daily(seen) + 20)).min(axis=-1)
    return np.where(lasting > _STEP_THAT_MATTERS, np.maximum(today, lasting), today), shares
