"""Posts that match a rule's query or have its reach, gathered into batches that cannot flood."""

import hashlib
from collections import Counter
from dataclasses import replace
from typing import NamedTuple

import msgspec

from stream.insight.spikes import describing
from stream.insight.spikes.counts import HOUR, MINUTE, Frame
from stream.store.posts import DAY, Period, PostQuery, StoredPost, copy_key, reach, written_time
from stream.watch.alerts import AlertKind, AlertRule
from stream.watch.incidents import Finding, Incident, ThemeCount

BATCH_KINDS: frozenset[AlertKind] = frozenset(["query", "reach"])

_PAUSES = (15 * MINUTE, 30 * MINUTE, HOUR, 2 * HOUR, 4 * HOUR)
_LATE_SECONDS = 15 * MINUTE
_USUAL_DAYS = 7


class Match(NamedTuple):
    stored: StoredPost
    kinds: frozenset[AlertKind]
    digest: str
    """The same for every copy of its text."""


class Pace(msgspec.Struct, frozen=True):
    """The pause after each batch grows for as long as matches keep coming."""

    last: float = 0
    streak: int = 0

    @property
    def next_at(self) -> float:
        return self.last + _PAUSES[self.streak]

    def after_batch(self, now: float) -> "Pace":
        is_busy = now < self.next_at + _PAUSES[self.streak]
        return Pace(now, min(self.streak + 1, len(_PAUSES) - 1) if is_busy else 0)


def find_matches(frame: Frame, rule: AlertRule, has_brands: bool, limit: int) -> list[Match]:
    """One for each text, newest first: up to `limit` of the latest and of the furthest reaching."""
    query, found = _posts_of(frame, rule), []
    if "query" in rule.on:
        posts = frame.store.search(replace(query, search=rule.query or ""), limit, fold=True).posts
        found += [(each, "query") for each in posts]
    if "reach" in rule.on:
        # Most desks have few such posts, so the list is read only as far as it must be.
        for size in (20, limit):
            posts = frame.store.search(query, size, order="reach", fold=True).posts
            if not posts or reach(posts[-1].post) < rule.reach:
                break
        found += [
            (each, "reach")
            for each in posts
            if reach(each.post) >= rule.reach and (each.post.brands or not has_brands)
        ]
    matches: dict[str, Match] = {}
    for stored, kind in found:
        digest = hashlib.blake2b(copy_key(stored.post.text).encode(), digest_size=6).hexdigest()
        kinds = matches[digest].kinds if digest in matches else frozenset()
        matches[digest] = Match(stored, kinds | {kind}, digest)  # type: ignore[arg-type]
    return sorted(matches.values(), key=lambda each: -each.stored.time)


def batch_incident(
    frame: Frame, name: str, rule: AlertRule, matches: list[Match], fired: int, is_cut: bool = False
) -> Incident:
    """With `is_cut` there may be more matches than these, so the store counts them."""
    posts = sorted((each.stored for each in matches), key=lambda each: -reach(each.post))
    written = [written_time(each.post, each.time) for each in posts]
    start, end = min(written), max(written) + 1
    shown = PostQuery(min(each.time for each in posts), max(each.time for each in posts) + 1)
    shown, findings = replace(shown, brand=rule.brand), []
    if count := sum("query" in each.kinds for each in matches):
        search = replace(_posts_of(frame, rule), search=rule.query or "", originals=True)
        if is_cut:
            shown = replace(shown, start=frame.start)
            count = max(count, _count(frame, search, shown.start, shown.end))
        findings.append(
            Finding(kind="query", start=start, end=end, observed=count, usual=None, posts=count)
        )
        if count >= len(matches):
            shown = replace(shown, search=search.search)
    if far := [reach(each.stored.post) for each in matches if "reach" in each.kinds]:
        findings.append(
            Finding(
                kind="reach",
                start=start,
                end=end,
                observed=max(far),
                usual=rule.reach,
                posts=len(far),
            )
        )
    themes = Counter(theme for each in posts for theme in each.themes)
    # Whole minutes, with one to spare, as the page's dates are.
    shown = replace(
        shown, start=shown.start // MINUTE * MINUTE, end=(shown.end // MINUTE + 1) * MINUTE
    )
    authors = {each.post.author for each in posts}
    author = authors.pop() if len(authors) == 1 and not shown.search else None
    return Incident(
        id="",
        rule=name,
        brand=rule.brand,
        start=start,
        fired=fired,
        end=end,
        findings=findings,
        themes=[ThemeCount(*each) for each in themes.most_common(describing.THEMES_KEPT)],
        post_ids=[each.post.id for each in posts[: describing.POSTS_KEPT]],
        filter=describing.page_filter(shown) | ({"author": author} if author else {}),
        posts=max(count, len(matches)),
        is_late=fired - end > _LATE_SECONDS + _PAUSES[-1] or start + _LATE_SECONDS < shown.start,
    )


def with_usual(frame: Frame, rule: AlertRule, batch: Incident) -> Incident:
    """Adds how many matches of the query so long a time brought in the week before."""
    first = batch.findings[0]
    extent = frame.store.summary().extent
    since = max(first.start - _USUAL_DAYS * DAY, extent[0] if extent else first.start)
    if first.kind == "query" and first.start - since >= HOUR:
        query = PostQuery(brand=rule.brand, search=rule.query or "", originals=True)
        rate = _count(frame, query, since, first.start) / (first.start - since)
        first.usual = round(rate * max(first.end - first.start, MINUTE), 3)
    return batch


def _posts_of(frame: Frame, rule: AlertRule) -> PostQuery:
    query = frame.firing(PostQuery(frame.start, frame.end, rule.brand))
    return replace(query, originals=False)  # A repost by somebody famous has a reach of its own.


def _count(frame: Frame, query: PostQuery, start: int, end: int) -> int:
    return frame.store.tallies(Period(start, end, end - start), query)[0].posts
