"""How much of a change in net sentiment each theme accounts for.

Net sentiment is the sum, over parts of the talk, of each part's share times its mood. A post with
several themes is divided equally among them. With means of the two periods:

    change = sum of  (change in share) * (mean mood - mean net)  +  (mean share) * (change in mood)

That is exact, since the changes in share sum to zero. Taking the mean net away means that a theme
which only grows pulls the figure towards its own mood, as a reader would expect.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import Literal, NamedTuple

import msgspec
import numpy as np

from stream.insight.chance import Z_95, mean_variance
from stream.insight.comparable import comparable_since
from stream.insight.figures import Figures, in_longer_steps
from stream.insight.grid import NET, SQUARES, posts_in
from stream.insight.overview import overview_of
from stream.insight.themes.applied import themes_settled
from stream.insight.themes.sample import as_one_step, during
from stream.insight.themes.table import ThemeDesk
from stream.store.interface import PostStore
from stream.store.posts import Period, PostQuery

Kind = Literal["theme", "suggested", "none", "expired", "labels"]
_Key = tuple[Kind, str, str | None]

_NONE: _Key = ("none", "Other posts", None)
_EXPIRED: _Key = ("expired", "Expired posts", None)
_LABELS: _Key = ("labels", "Correction from your labels", None)
_DECIMALS = 4


class Part(msgspec.Struct):
    """`change` is `from_share` plus `from_mood`. Only a suggested theme has an `id`."""

    kind: Kind
    name: str
    id: str | None
    change: float
    from_share: float
    from_mood: float
    share_before: float | None = None
    share_after: float | None = None
    net_before: float | None = None
    net_after: float | None = None


class Explanation(NamedTuple):
    """The overview's two figures, and parts that add up to the change, or else a `problem`."""

    before: float | None
    after: float | None
    change: float | None
    within_chance: bool | None
    problem: str | None
    parts: list[Part]


def explain_change(
    desk: ThemeDesk, period: Period, query: PostQuery, against: Period | None = None
) -> Explanation:
    """Of the query's posts of every sentiment, from `against` or the period before."""
    store, query = desk.store, replace(query, side=None)
    headline = overview_of(store, desk.evidence, period, query).headline
    then, within_chance = headline.previous, headline.within_chance["net_sentiment"]
    if against and as_one_step(against) != as_one_step(period.previous()):
        then = overview_of(store, desk.evidence, against, query).headline.current
        within_chance = _within_chance(store, query, (against, period), (then, headline.current))
    before, after = then.net_sentiment, headline.current.net_sentiment
    if before is None or after is None:
        return Explanation(before, after, None, None, "One of the two periods has no posts.", [])
    change = round(after - before, _DECIMALS)
    if not themes_settled(store.facts()):
        problem = "A change of themes is still being applied to older posts."
        return Explanation(before, after, change, within_chance, problem, [])

    queries = during(against or period.previous(), query), during(period, query)
    sums = _sums(desk, queries)
    if not np.sum(list(sums.values()), axis=0)[:, 0].all():
        return Explanation(before, after, change, None, "The posts have just changed.", [])
    parts = _parts(sums)
    left = round(change - sum(part.change for part in parts), _DECIMALS)
    if left and (then.net_interval or headline.current.net_interval):
        parts.append(Part(*_LABELS, left, 0, left))
    elif left:  # It is rounding, or a post that arrived between two readings.
        largest = max(parts, key=lambda part: abs(part.change))
        largest.change = round(largest.change + left, _DECIMALS)
        largest.from_mood = round(largest.from_mood + left, _DECIMALS)
    parts.sort(key=lambda part: -abs(part.change))
    return Explanation(before, after, change, within_chance, None, parts)


def _within_chance(
    store: PostStore, query: PostQuery, periods: Sequence[Period], shown: Sequence[Figures]
) -> bool | None:
    """As the overview judges it: by the model's own verdicts, and allowing for bursts."""
    broken = comparable_since(store.facts(), query.brand, of_theme=query.theme is not None)
    if broken and broken.time > min(period.start for period in periods):
        return None
    by_model = replace(query, labels="model")
    steps = [np.array(store.tallies(in_longer_steps(each), by_model), float) for each in periods]
    then, now = (each[:, NET].sum() / max(posts_in(each).sum(), 1) for each in steps)
    variance = sum(mean_variance(posts_in(x), x[:, NET], x[:, SQUARES]) for x in steps)
    change = (shown[1].net_sentiment or 0) - (shown[0].net_sentiment or 0)
    return bool((now - then) ** 2 <= Z_95**2 * variance or change * (now - then) <= 0)


def _sums(desk: ThemeDesk, queries: tuple[PostQuery, PostQuery]) -> dict[_Key, np.ndarray]:
    """For each part, and for each period: its posts, and the sum of their net sentiments."""
    sums: dict[_Key, np.ndarray] = defaultdict(lambda: np.zeros((2, 2)))
    # Under a theme's filter every post has that theme, so it explains nothing.
    themes = desk.themes.keys() - {queries[1].theme}
    for span, query in enumerate(queries):
        period, stored = as_one_step(query), replace(query, stored_only=True)
        (everything,), (kept,) = (desk.store.tallies(period, each) for each in (query, stored))
        if expired := everything.posts - kept.posts:
            sums[_EXPIRED][span] = expired, everything.net - kept.net
        sums[_NONE][span] = kept.posts, kept.net
        for joined, (tally,) in desk.store.breakdown(period, stored, "theme_set").items():
            for name in (names := themes & set(joined.split("\n"))):
                portion = np.array([tally.posts, tally.net]) / len(names)
                sums["theme", name, None][span] += portion
                sums[_NONE][span] -= portion
    for key, portion in _suggested(desk, queries, themes, sums[_NONE][:, 0]).items():
        sums[key] = portion
        sums[_NONE] -= portion
    return sums


def _suggested(
    desk: ThemeDesk, queries: tuple[PostQuery, PostQuery], themes: set[str], themeless: np.ndarray
) -> dict[_Key, np.ndarray]:
    """The suggestions' parts of the posts that have no theme, of which there are `themeless`."""
    found = desk.suggester.suggest(desk.rules, queries[1]) if desk.suggester else None
    if not (desk.suggester and found and found.grouping):
        return {}
    spans = []
    for query, posts in zip(queries, themeless, strict=True):
        sample = desk.suggester.sample(desk.rules, query)
        is_free = np.array([themes.isdisjoint(each) for each in sample.themes], bool)
        cells = np.where(is_free, found.grouping.labels(sample), -1)
        tallies = sample.tallies(cells, (len(found.grouping.groups),), query.brand)
        tallies *= posts / max(sample.weight * is_free.sum(), 1)
        spans.append(np.column_stack([posts_in(tallies), tallies[:, NET]]))
    return {
        ("suggested", each.name, each.id): np.array(spans)[:, each.cluster]
        for each in found.new_beside(desk.themes)
    }


def _parts(sums: dict[_Key, np.ndarray]) -> list[Part]:
    all_posts, all_nets = np.sum(list(sums.values()), axis=0).T
    usual, parts = (all_nets / all_posts).mean(), []
    for key, (posts, nets) in ((key, each.T) for key, each in sums.items()):
        if not (present := posts > 1e-6).any():
            continue
        shares, moods = posts / all_posts, nets / np.maximum(posts, 1e-6)
        change = _rounded(np.diff(nets / all_posts - usual * shares)[0])
        # A part that only one period has cannot have changed its mood.
        from_mood = _rounded(shares.mean() * np.diff(moods)[0]) if present.all() else 0.0
        then, now = (_rounded(np.clip(moods[at], -1, 1)) if present[at] else None for at in (0, 1))
        effects = change, _rounded(change - from_mood), from_mood
        parts.append(Part(*key, *effects, _rounded(shares[0]), _rounded(shares[1]), then, now))
    return parts


def _rounded(value: float) -> float:
    return round(float(value), _DECIMALS) + 0
