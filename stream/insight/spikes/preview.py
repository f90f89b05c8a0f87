"""When a rule would have fired on the stored posts, by the code that fires it."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

from stream.insight.spikes import matches, silences
from stream.insight.spikes.changes import Circumstances
from stream.insight.spikes.counts import MANY_BRANDS, Frame
from stream.insight.spikes.surges import SURGE_KINDS, BrandSurges
from stream.store.interface import PostStore
from stream.store.posts import DAY, PostQuery
from stream.watch.alerts import AlertRule
from stream.watch.incidents import Incident

_MOST_LISTED, _MOST_MATCHES, _MOST_BRANDS = 200, 5000, 25

Firing = tuple[int, Callable[[], Incident]]
"""Its time, and what describes it, which is done only for those that are listed."""


class Preview(NamedTuple):
    """`incidents` are the latest of the `total` from `start` up to `end`, newest first."""

    incidents: list[Incident]
    total: int
    start: int
    end: int
    note: str | None = None


def would_have_fired(
    store: PostStore, rule: AlertRule, brands: Sequence[str], now: float, days: int = 30
) -> Preview:
    """Over the `days` up to the latest post. Imported posts count as if they had come live."""
    if not (extent := store.summary().extent):
        return Preview([], 0, int(now), int(now), "There are no posts to try it on yet.")
    latest = extent[1]
    if rule.brand and "quiet" not in rule.on:
        # Its posts may be an old import, on a desk where another brand's are live.
        own = store.search(PostQuery(brand=rule.brand), 1).posts
        latest = own[0].time if own else latest
    end = min(int(now), latest) + 1
    watched = watched_brands(rule, brands)
    many_brands = MANY_BRANDS <= len(watched) <= _MOST_BRANDS
    frame = Frame(store, max(extent[0], end - days * DAY), end, False, many_brands)
    firings: list[Firing] = []
    notes = []
    if SURGE_KINDS.intersection(rule.on):
        for brand in watched[:_MOST_BRANDS]:
            found = BrandSurges(frame, brand, Circumstances())
            firings += [
                (each.fired, partial(found.incident, each, "", each.fired))
                for each in found.surges(rule)
            ]
        if len(watched) > _MOST_BRANDS:
            notes.append(f"Only the first {_MOST_BRANDS} brands were tried.")
        if end - extent[0] < DAY:
            notes.append("With less than a day of posts, only a very large rise can be told.")
    if matches.BATCH_KINDS.intersection(rule.on):
        matched = matches.find_matches(frame, rule, bool(brands), _MOST_MATCHES)
        firings += _batches(frame, rule, matched)
        if len(matched) >= _MOST_MATCHES:
            notes.append(f"Only {len(matched):,} of the matching posts were tried.")
    if "quiet" in rule.on:
        firings += _silences(frame, rule)
    firings.sort(key=lambda firing: -firing[0])
    incidents = [describe() for _, describe in firings[:_MOST_LISTED]]
    for number, incident in enumerate(incidents):
        incident.id = f"preview-{number}"
    return Preview(incidents, len(firings), frame.start, end, " ".join(notes) or None)


def watched_brands(rule: AlertRule, brands: Sequence[str]) -> list[str | None]:
    """None stands for all posts."""
    return [rule.brand] if rule.brand else [*brands] or [None]


def _batches(frame: Frame, rule: AlertRule, newest_first: list[matches.Match]) -> Iterator[Firing]:
    pace, waiting = matches.Pace(), list(newest_first)
    while waiting:
        fired, batch = int(max(pace.next_at, waiting[-1].stored.time)), []
        while waiting and waiting[-1].stored.time <= fired:
            batch.append(waiting.pop())
        yield fired, partial(matches.batch_incident, frame, "", rule, batch, fired)
        pace = pace.after_batch(fired)


def _silences(frame: Frame, rule: AlertRule) -> Iterator[Firing]:
    for source in silences.watched_sources(frame, rule):
        next_at = 0
        for each in silences.silences(frame, rule, source):
            # A file that was imported has an end, which is no fault.
            if each.end and (fired := max(each.fired, next_at)) <= each.end:
                next_at = fired + silences.PAUSE_SECONDS
                yield fired, partial(silences.silence_incident, "", each, fired)
