"""Tests of the latest minutes against what is usual, and the episodes that they find."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from stream.insight.spikes.usual import Usual
from stream.watch.alerts import AlertKind, Sensitivity

WINDOWS = (4, 6, 8, 10, 13, 16, 20, 30, 45, 60, 90, 120, 180, 360)
"""In minutes."""
CALM_MINUTES = 45

_WARM_WINDOWS, _WARM_POSTS = (15, 30, 60, 120), 10
_SENSITIVITIES: dict[Sensitivity, tuple[float, float]] = {
    "low": (1.0, 1.5),
    "normal": (0.0, 1.0),
    "high": (-0.6, 0.8),
}
"""What is added to a bar's `z`, and what its `rise` is multiplied by."""
_LEAST_POINTS = 0.05
_Z_OF_SHARE_BESIDE_COUNT, _Z_MORE_FOR_SHARE_ALONE = 1, 0.8


class Bar(NamedTuple):
    """What a window must reach."""

    z: float
    """The root of the deviance, which reads like a number of standard deviations."""
    rise: float
    """Times the usual posts or, for a part, times the usual odds."""
    posts: int

    def at(self, sensitivity: Sensitivity) -> "Bar":
        more, times = _SENSITIVITIES[sensitivity]
        return Bar(self.z + more, self.rise * times, self.posts)


VOLUME, NEGATIVE = Bar(5, 2, 10), Bar(4.22, 1.8, 5)
THEME, NEW_WORD = Bar(4.6, 3, 8), Bar(5.5, 12, 10)


class Signal(NamedTuple):
    """One kind of surge in one series. Each array is by minute."""

    kind: AlertKind
    theme: str | None
    counts: np.ndarray
    window: np.ndarray
    """The shortest window ending here that passes the bar, or 0."""
    excess: np.ndarray
    """Posts beyond what could still be called usual. Sums show where a surge begins and ends."""
    warm: np.ndarray
    """Whether it is still raised, by a far lower bar."""
    share: np.ndarray
    """Its usual share of the whole."""
    span: tuple[int, int] = (0, 0)
    """In an episode, the minutes that it was raised for."""


class Episode(NamedTuple):
    """Minutes, counted from the start of the series. `end` is past the last raised one so far."""

    start: int
    fired: int
    end: int
    is_over: bool
    signals: list[Signal]
    """In the order in which they fired."""


def trailing(values: np.ndarray, window: int) -> np.ndarray:
    """The sum of the `window` values up to each.

    >>> trailing(np.array([1, 2, 3]), 2).tolist()
    [1, 3, 5]
    """
    sums = np.cumsum(values)
    sums[window:] = sums[window:] - sums[:-window]
    return sums


def clumping(counts: np.ndarray) -> np.ndarray:
    """The variance of the day before each minute, over Poisson's. Threads of posts raise it.

    Neighbouring tens of minutes are compared, so that the time of day plays no part.
    """
    tens = np.add.reduceat(counts, np.arange(0, len(counts), 10))
    pairs = tens[1:] + tens[:-1]
    squares = np.diff(tens) ** 2 / np.maximum(pairs, 1)
    telling = (pairs > 1) & (squares < 16)  # A greater jump is the edge of an incident.
    ratio = (trailing(squares * telling, 144) + 20) / (trailing(telling, 144) + 20)
    return np.concatenate([np.ones(3), np.maximum(ratio, 1)]).repeat(10)[: len(counts)]


class Scanner:
    """Tests a whole and its parts against what is usual."""

    def __init__(self, whole: np.ndarray, usual: Usual) -> None:
        self._whole, self._usual, self._clumps = whole, usual, clumping(whole)
        self._known = ~np.isnan(usual.rate)
        self._rate = np.nan_to_num(usual.rate)
        self._sums = [
            (size, trailing(whole, size), trailing(self._rate, size), self._is_known(size))
            for size in reversed(WINDOWS)
        ]

    def volume(self, bar: Bar) -> Signal:
        window = np.zeros(len(self._whole), int)
        for size, posts, expected, known in self._sums:
            at = np.flatnonzero(known & (posts >= np.maximum(bar.rise * expected, bar.posts)))
            deviance = _deviance_of_a_tripling(
                posts[at], expected[at], self._usual.spread[at], self._clumps[at]
            )
            window[at[deviance >= bar.z**2]] = size
        excess = (self._whole - (1 + bar.rise) / 2 * self._rate) * self._known
        warm = self._warm(excess, self._rate)
        return Signal("volume", None, self._whole, window, excess, warm, np.ones(len(window)))

    def part(
        self, kind: AlertKind, theme: str | None, counts: np.ndarray, row: int, bar: Bar
    ) -> Signal:
        """Its share has to rise. The proof is that share or, sooner, a surge in the part alone."""
        share, window = self._usual.share[row], np.zeros(len(counts), int)
        least = np.maximum(_with_odds(share, bar.rise), share + _LEAST_POINTS)
        raised = (share + least) / 2
        for size, all_posts, all_expected, known in self._sums:
            all_hits = trailing(counts, size)
            at = np.flatnonzero(known & (all_hits >= np.maximum(raised * all_posts, bar.posts)))
            hits, posts, expected, usual = all_hits[at], all_posts[at], all_expected[at], share[at]
            clumps, spread = self._clumps[at], self._usual.share_spread[row, at]
            of_share = _share_deviance(hits, posts, usual) / (clumps + posts * spread)
            both_spreads = self._usual.spread[at] + spread * (1 - usual) / usual
            of_count = _deviance_of_a_tripling(hits, expected * usual, both_spreads, clumps)
            rest = expected * (1 - usual)
            surged_alone = (
                (of_count >= bar.z**2 + _handicap(size, expected * usual))
                & (hits >= bar.rise * expected * usual)
                & (posts - hits <= 1.5 * rest + 2 * np.sqrt(rest))
                & (of_share >= _Z_OF_SHARE_BESIDE_COUNT**2)
            )
            shifted = (of_share >= (bar.z + _Z_MORE_FOR_SHARE_ALONE) ** 2) & (
                hits >= least[at] * posts
            )
            window[at[surged_alone | shifted]] = size
        excess = (counts - self._whole * raised) * self._known
        warm = self._warm(excess, self._whole * share * (1 - share))
        return Signal(kind, theme, counts, window, excess, warm, share)

    def _is_known(self, window: int) -> np.ndarray:
        return trailing(self._known, window) == window

    def _warm(self, excess: np.ndarray, variance: np.ndarray) -> np.ndarray:
        """Judged over the shortest time that usually brings enough posts to judge by."""
        warm = np.zeros(len(excess), bool)
        for size in reversed(_WARM_WINDOWS):
            is_raised = trailing(excess, size) > np.sqrt(trailing(variance, size) + 1)
            suits = (self._rate * size >= _WARM_POSTS) | (size == _WARM_WINDOWS[-1])
            warm[suits] = is_raised[suits]
        return warm


def episodes(signals: Sequence[Signal]) -> Iterator[Episode]:
    """Whatever fires before all that has fired has been calm for a while is one episode."""
    signals = [each for each in signals if each.window.any()]
    floor = 0
    while firsts := sorted(
        (first, number)
        for number, each in enumerate(signals)
        if (first := _first_firing(each, floor)) is not None
    ):
        fired = calm_at = firsts[0][0]
        joined: list[Signal] = []
        for first, number in firsts:
            if first > calm_at:
                break
            warm = np.any([each.warm[fired:] for each in (*joined, signals[number])], axis=0)
            warm[: first - fired + 1] = True
            calm = np.flatnonzero(trailing(warm, CALM_MINUTES) == 0)
            calm_at = fired + (int(calm[0]) if len(calm) else len(warm))
            joined.append(signals[number]._replace(span=(first, first)))
        joined = [
            each._replace(span=_extent(each, floor, each.span[0], calm_at)) for each in joined
        ]
        end = max(each.span[1] for each in joined)
        yield Episode(joined[0].span[0], fired, end, calm_at < len(signals[0].window), joined)
        floor = max(end, calm_at - CALM_MINUTES + 1)


def _first_firing(signal: Signal, floor: int) -> int | None:
    """A window that reaches back into the last episode would report it again."""
    at = np.flatnonzero(signal.window)
    at = at[at - signal.window[at] + 1 >= floor]
    return int(at[0]) if len(at) else None


def _extent(signal: Signal, floor: int, fired: int, calm_at: int) -> tuple[int, int]:
    earliest = max(floor, fired - 2 * int(signal.window[fired]) + 1)
    back = np.cumsum(signal.excess[earliest : fired + 1][::-1])
    onward = np.cumsum(signal.excess[fired:calm_at])
    # The shortest reach each way that leaves out no more than a stray post.
    before, after = (int((each >= each.max() - 1).argmax()) for each in (back, onward))
    return fired - before, fired + after + 1


def _handicap(minutes: int, expected: np.ndarray) -> np.ndarray:
    """What is added to a window's bar, to spend the false alarms where they buy most time.

    A window that is longer than it need be pays. A slow series has fewer chances of a false alarm,
    so it is let off a little.
    """
    too_long = np.maximum(np.minimum(minutes / 10, expected / 7), 1)
    slowness = np.clip(expected / minutes, 0.02, 1)
    return 2.5 * np.log(too_long) + 0.9 * np.log(slowness)


def _with_odds(share: np.ndarray, times: float) -> np.ndarray:
    return times * share / (1 + (times - 1) * share)


def _deviance_of_a_tripling(
    posts: np.ndarray, expected: np.ndarray, spread: np.ndarray, clumps: np.ndarray
) -> np.ndarray:
    """Twice the log likelihood ratio of three times the usual rate to the usual rate.

    Counts are negative binomial, with the variance clumps * expected + spread * expected².
    """
    posts, expected, shape = posts / clumps, expected / clumps, 1 / spread
    held_back = (posts + shape) * np.log((3 * expected + shape) / (expected + shape))
    return 2 * (posts * np.log(3) - held_back)


def _share_deviance(hits: np.ndarray, posts: np.ndarray, share: np.ndarray) -> np.ndarray:
    rest = np.maximum(posts - hits, 1e-9)
    return 2 * (hits * np.log(hits / (posts * share)) + rest * np.log(rest / (posts * (1 - share))))
