"""A brand's period beside the one before: its figures, its line, and which changes are real.

Changes are judged on the model's own verdicts, so that labelling never looks like a change of mood.
"""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from stream.insight.chance import Z_95, count_variance, find_shifts, mean_variance
from stream.insight.comparable import Break
from stream.insight.figures import Figures
from stream.insight.grid import (
    CURRENT,
    ELSEWHERE,
    NEGATIVE,
    NET,
    PREVIOUS,
    SQUARES,
    posts_in,
    step_starts,
)
from stream.insight.readings import Readings

# A point of a line takes the narrowest of these bells, in steps, that holds enough posts.
_BANDWIDTHS = (0.1, 0.5, 0.75, 1, 1.5, 2, 3, 5)
_ENOUGH_FOR_A_POINT = 120
_OF_SENTIMENT = ("net_sentiment", "negative_share")
# For each measure, how much of the period before may lie before the store's first post.
_MOST_MISSING = {"posts": 0.1, "net_sentiment": 0.9, "negative_share": 0.9, "share_of_voice": 0.9}


class Shift(NamedTuple):
    """Net sentiment moved from one level to another."""

    at: int
    before: float
    after: float


class Comparison(NamedTuple):
    """`within_chance` has None for a measure whose two periods cannot be compared."""

    current: Figures
    previous: Figures
    within_chance: dict[str, bool | None]
    shifts: list[Shift]
    comparable_since: Break | None
    series: list[float | None]
    volumes: list[int]


def compare(
    readings: Readings, breaks: Sequence[Break | None], first_post: int
) -> list[Comparison]:
    """One for each row of the readings, given its latest break and when the store begins."""
    periods = readings.placed.grid.periods
    starts = np.array(step_starts(periods[CURRENT]))
    by_model = readings.cells.by_model[:, :ELSEWHERE]
    posts = posts_in(readings.cells.counted[:, CURRENT, : len(starts)])
    nets = readings.net_by_step()[:, : len(starts)]
    totals, changes = readings.totals(), _clear_changes(by_model)
    if readings.together:
        del changes["share_of_voice"]
    else:
        _share_voice(totals)
    before = periods[PREVIOUS]
    missing = (first_post - before.start) / (before.end - before.start)
    changes = {each: signs for each, signs in changes.items() if missing < _MOST_MISSING[each]}

    comparable = starts >= np.array([[each.time if each else 0] for each in breaks])
    since = by_model[:, CURRENT, : len(starts)] * comparable[..., None]
    turns = find_shifts(posts_in(since), since[..., NET], since[..., SQUARES])
    lines, volumes = smooth_lines(posts, nets), posts.round().astype(int).tolist()
    comparisons = []
    for row, (figures, broken) in enumerate(zip(totals, breaks, strict=True)):
        in_the_way = broken if broken and broken.time > before.start else None
        directions = {measure: signs[row] for measure, signs in changes.items()}
        chance = _within_chance(figures[CURRENT], figures[PREVIOUS], directions, in_the_way)
        shifts = _shifts(turns[row], starts, since[row], nets[row] * comparable[row])
        comparisons.append(
            Comparison(
                figures[CURRENT],
                figures[PREVIOUS],
                chance,
                shifts,
                broken,
                lines[row],
                volumes[row],
            )
        )
    return comparisons


def _share_voice(totals: list[list[Figures]]) -> None:
    """A brand's share of voice is its part of all mentions of any brand."""
    for brands in zip(*totals, strict=True):
        if mentions := sum(figures.posts for figures in brands):
            for figures in brands:
                figures.share_of_voice = round(figures.posts / mentions, 4)


def _clear_changes(tallies: np.ndarray) -> dict[str, list[float]]:
    """For each measure and row: 1 for a rise beyond chance, -1 for such a fall, and else 0."""
    posts, negative = posts_in(tallies), tallies[..., NEGATIVE]

    def mean(*parts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return parts[1].sum(axis=-1) / np.maximum(parts[0].sum(axis=-1), 1), mean_variance(*parts)

    measures = {
        "posts": (posts.sum(axis=-1), count_variance(posts)),
        "net_sentiment": mean(posts, tallies[..., NET], tallies[..., SQUARES]),
        "negative_share": mean(posts, negative, negative),
        "share_of_voice": mean(posts.sum(axis=0, keepdims=True), posts, posts),
    }
    signs = {}
    for measure, (values, variances) in measures.items():
        change = values[:, CURRENT] - values[:, PREVIOUS]
        is_clear = np.abs(change) > Z_95 * np.sqrt(variances.sum(axis=1))
        signs[measure] = (np.sign(change) * is_clear).tolist()
    return signs


def _within_chance(
    now: Figures, before: Figures, directions: dict[str, float], broken: Break | None
) -> dict[str, bool | None]:
    verdicts: dict[str, bool | None] = dict.fromkeys(_MOST_MISSING)
    if not (now.posts and before.posts) or (broken and broken.reason != "model"):
        return verdicts
    for measure, direction in directions.items():
        if not (broken and measure in _OF_SENTIMENT):
            verdicts[measure] = direction * (getattr(now, measure) - getattr(before, measure)) <= 0
    if verdicts["net_sentiment"] and now.net_interval and before.net_interval:
        # The labels may show a change that the model missed.
        lows, highs = zip(now.net_interval, before.net_interval, strict=True)
        margin = np.hypot(now.net_margin or 0, before.net_margin or 0)
        verdicts["net_sentiment"] = bool(max(lows) - min(highs) <= margin)
    return verdicts


def _shifts(
    turns: list[int], starts: np.ndarray, by_model: np.ndarray, nets: np.ndarray
) -> list[Shift]:
    """With the levels as they are shown, unless the labels say that it went the other way."""
    if not turns:
        return []
    posts = np.add.reduceat(posts_in(by_model), [0, *turns])
    shown, modelled = (np.add.reduceat(a, [0, *turns]) / posts for a in (nets, by_model[:, NET]))
    agrees = np.diff(shown) * np.diff(modelled) > 0
    levels = pairwise(shown.round(4).tolist())
    return [
        Shift(int(starts[turn]), *pair)
        for turn, pair, is_kept in zip(turns, levels, agrees, strict=True)
        if is_kept
    ]


def smooth_lines(posts: np.ndarray, nets: np.ndarray) -> list[list[float | None]]:
    """Each step's net sentiment, pooled with its neighbours' where it has few posts."""
    steps, line = np.arange(posts.shape[1]), np.full(posts.shape, np.nan)
    for bandwidth in reversed(_BANDWIDTHS):
        bell = np.exp(-(((steps - steps[:, None]) / bandwidth) ** 2) / 2)
        pooled = posts @ bell
        fits = (pooled >= _ENOUGH_FOR_A_POINT) | (np.isnan(line) & (pooled > 0))
        np.divide(nets @ bell, pooled, out=line, where=fits)
    # A line runs from a brand's first post to its last.
    within = (posts.cumsum(axis=1) > 0) & (posts[:, ::-1].cumsum(axis=1)[:, ::-1] > 0)
    return np.where(within, line.round(4).astype(object), np.array(None)).tolist()
