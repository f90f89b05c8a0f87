"""Sources that have gone quiet, judged by their posts alone."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from stream.insight.spikes import describing
from stream.insight.spikes.counts import HOUR, MINUTE, Frame, sides
from stream.insight.spikes.signals import clumping
from stream.insight.spikes.usual import Hourly, usual_by_minute
from stream.store.posts import PostQuery, author_key
from stream.watch.alerts import AlertRule
from stream.watch.incidents import Finding, Incident

PAUSE_SECONDS = HOUR
"""The least time between two silences of one source that are both told."""

_LEAST_MINUTES, _LEAST_POSTS_MISSED = 30, 20
_LEAST_SURPRISE = 12  # Minus the logarithm of the chance of no post at all.


class Silence(NamedTuple):
    """`source` is None on a desk whose posts name no source."""

    source: str | None
    start: int
    fired: int
    end: int | None
    usual: float | None
    problem: str | None = None


def watched_sources(frame: Frame, rule: AlertRule) -> list[str | None]:
    if rule.source:
        return [author_key(rule.source)]
    return [*map(author_key, frame.sources_by_hour)] or [None]


def silences(frame: Frame, rule: AlertRule, source: str | None) -> list[Silence]:
    """Those that became too long within the frame, oldest first. Every post is a sign of life."""
    since = frame.start
    frame = replace(frame, start=since - (rule.quiet_minutes or 0) * MINUTE)
    query = PostQuery(source=source, status="any")
    alive = replace(frame.firing(query), originals=False)
    posts = sides(frame.store.tallies(frame.minutes, alive)).sum(axis=0)
    firsts = np.flatnonzero(posts) + 1
    ends = np.append(firsts[1:] - 1, len(posts))[: len(firsts)]
    last = np.minimum(ends, len(posts) - 1)  # The minute under way may still bring a post.
    least = rule.quiet_minutes or _LEAST_MINUTES
    if not (long := np.flatnonzero(last - firsts >= least)).size:
        return []

    by_hour = frame.by_hour(query).sum(axis=0)
    hourly = Hourly(by_hour, by_hour, np.empty((0, len(by_hour))))
    usual = usual_by_minute(hourly, frame.hour_of(frame.minutes.start))
    clumps, found = clumping(posts), list[Silence]()
    for first, until, end in zip(
        *(each[long].tolist() for each in (firsts, last, ends)), strict=True
    ):
        missed, spread = np.nancumsum(usual.rate[first:until]), max(usual.spread[first], 1e-3)
        is_long = np.arange(1, len(missed) + 1) >= least
        if not rule.quiet_minutes:
            surprise = np.log1p(min(spread, 0.1) * missed / clumps[first]) / min(spread, 0.1)
            is_long &= (surprise >= _LEAST_SURPRISE) & (missed >= _LEAST_POSTS_MISSED)
        if not is_long.any():
            continue
        fired = frame.time_of(first + int(is_long.argmax()) + 1)
        if fired >= since:
            over = frame.time_of(end) if end < len(posts) else None
            expected = round(float(missed[is_long.argmax()]), 1) or None
            found.append(Silence(source, frame.time_of(first), fired, over, expected))
    return found


def silence_incident(name: str, silence: Silence, fired: int) -> Incident:
    source, start = silence.source, silence.start
    shown = PostQuery(start - 6 * HOUR, (silence.end or fired) // MINUTE * MINUTE + MINUTE)
    finding = Finding(
        kind="quiet",
        start=start,
        end=silence.fired,
        observed=0,
        usual=silence.usual,
        source=source,
        problem=silence.problem,
    )
    return Incident(
        id="",
        rule=name,
        brand=None,
        start=start,
        fired=fired,
        end=silence.end,
        findings=[finding],
        filter=describing.page_filter(replace(shown, source=source)),
    )
