"""Changes in how posts are collected or judged, which must not pass for changes in the talk."""

from dataclasses import dataclass, field, replace

import numpy as np

from stream.insight.spikes.counts import HOUR, MINUTE, Frame
from stream.store.posts import DAY, Period, PostQuery

_SHARE_OF_A_NEW_SOURCE, _POSTS_OF_A_NEW_SOURCE = 0.25, 5
_MOST_MODEL_SWITCHES = 5


@dataclass(frozen=True)
class Circumstances:
    """What the alerter knows, and the stored posts cannot show. Times are seconds."""

    connectors: frozenset[str] = frozenset()
    """The `source` of the posts of each connector that has run."""
    sources_edited: tuple[float, ...] = ()
    brands_edited: dict[str, float] = field(default_factory=dict)
    brands_decide_intake: bool = False
    """Whether a brand's rule decides which posts are collected at all."""
    themes_unsettled: bool = False
    """Stored posts are still being given their themes, newest first."""
    words: dict[str | None, list[str]] = field(default_factory=dict)
    """By brand, the new words of incidents that have not ended."""


def intake_changes(
    frame: Frame, brand: str | None, by_hour: np.ndarray, known: Circumstances
) -> list[int]:
    """The hours in which a brand may have begun to get posts that it would not have got before."""
    hours = {*map(frame.hour_of, known.sources_edited), *_new_sources(frame, brand, known)}
    edited = frame.hour_of(known.brands_edited.get(brand or "", 0))
    if known.brands_decide_intake or not by_hour[:edited].any():
        hours.add(edited)
    return sorted(hour for hour in hours if hour > 0)


def _new_sources(frame: Frame, brand: str | None, known: Circumstances) -> list[int]:
    """The first hour of each source that brought the brand much of its next day's posts.

    Live posts that follow an import are taken to continue it, whatever source they name, unless
    they come from a connector.
    """
    hours = []
    for source, by_hour in frame.sources_by_hour.items():
        hour = int(np.flatnonzero(by_hour)[0])
        if not frame.desk_by_hour[: max(hour - 1, 0)].any():
            continue
        start = frame.once(_first_minute, source, hour)
        day, query = Period(start, start + DAY, DAY - 1), PostQuery(brand=brand, originals=True)
        own = frame.count(day, replace(query, source=source)).sum()
        if own < _POSTS_OF_A_NEW_SOURCE:
            continue
        if own < _SHARE_OF_A_NEW_SOURCE * frame.count(day, query).sum():
            continue
        if source in known.connectors or frame.once(_has_posts_before, start):
            hours.append(hour)
    return hours


def _first_minute(frame: Frame, source: str, hour: int) -> int:
    """When a source's first minute with posts in this hour starts."""
    start = frame.hours.start + hour * HOUR
    minutes = frame.count(Period(start, start + HOUR, MINUTE), PostQuery(source=source))
    return start + MINUTE * int(minutes.any(axis=0).argmax())


def _has_posts_before(frame: Frame, start: int) -> bool:
    earlier = replace(frame.firing(PostQuery(start - 7 * DAY, start)), originals=False)
    return bool(frame.store.search(earlier, 1).posts)


def model_switches(frame: Frame) -> list[int]:
    """The hours in which stored verdicts begin to come from another model, latest first.

    The indexer marks the changes that it applies. These also cover a scorer with a model of its
    own, whose history is never scored again.
    """

    def model_before(hour: int) -> str | None:
        query = PostQuery(end=frame.hours.start + hour * HOUR, status="any")
        return next((each.post.model for each in frame.store.search(query, 1).posts), None)

    with_posts = np.flatnonzero(frame.desk_by_hour)
    switches: list[int] = []
    if not len(with_posts):
        return switches
    first, end = int(with_posts[0]) + 1, len(frame.desk_by_hour)
    oldest = model_before(first)
    while len(switches) < _MOST_MODEL_SWITCHES and (newest := model_before(end)) != oldest:
        other = first
        while end - other > 1:
            middle = (other + end) // 2
            other, end = (other, middle) if model_before(middle) == newest else (middle, end)
        switches.append(end := other)
    return switches
