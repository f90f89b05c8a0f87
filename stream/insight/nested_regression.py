"""Bayesian linear regression with random effects for nested cells: group, span and step.

The effects are integrated out a level at a time, by Woodbury's identity on the cells' sums. So the
cost grows with the number of cells, and no matrix is larger than the number of features.
Standard deviations and variances are in units of the noise's, which is estimated.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

# The labels may show a level's effects to be smaller or far larger than is usual. These are the
# multiples of the usual that are tried, with their prior probabilities.
_MULTIPLES = {0.5: 0.3, 1.0: 0.5, 2.0: 0.17, 5.0: 0.03}
# A few imagined labels, so that a short run of agreements cannot put the noise at zero.
_IMAGINED_LABELS, _IMAGINED_VARIANCE = 5, 0.35


def sums_by_cell(cells: np.ndarray, rows: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """(*shape, columns): the sum of the rows in each cell, given each row's flat index."""
    columns = rows.shape[1]
    places = (cells[:, None] * columns + np.arange(columns)).ravel()
    sums = np.bincount(places, rows.ravel(), math.prod(shape) * columns)
    return sums.astype(float, copy=False).reshape(*shape, columns)


def _weighted_sum(weights: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Over the last axis of the weights. A matrix product is several times faster than `sum`."""
    return (weights[..., None, :] @ rows)[..., 0, :]


@dataclass
class _Level:
    """The cells of one level, with the effects of the levels below integrated out."""

    counts: np.ndarray
    sums: np.ndarray
    scatter: np.ndarray
    log_determinant: float = 0.0

    @cached_property
    def occupied(self) -> tuple[np.ndarray, np.ndarray]:
        """The counts and sums of the cells that have labels, which few steps do."""
        has_labels = self.counts > 0
        return self.counts[has_labels], self.sums[has_labels]

    def parent(self, variance: float) -> "_Level":
        kept = 1 / (1 + variance * self.counts)
        counts, sums = self.occupied
        scaled = sums * np.sqrt(variance / (1 + variance * counts))[:, None]
        return _Level(
            (self.counts * kept).sum(axis=-1),
            _weighted_sum(kept, self.sums),
            self.scatter - scaled.T @ scaled,
            self.log_determinant + np.log1p(variance * counts).sum(),
        )


def weighted(weights: np.ndarray, rows: np.ndarray, whole_spans: bool) -> np.ndarray:
    """Each step's row times its weight, or the sum of those over each span."""
    return _weighted_sum(weights, rows)[:, :, None] if whole_spans else weights[..., None] * rows


class Effects(NamedTuple):
    """Weighted sums of random effects: of each column's as fitted, and their variance."""

    columns: np.ndarray
    variance: np.ndarray


class NestedRegression:
    """Outcomes as a linear function of features, plus an effect for each cell at each level.

    All outcomes share a design. The first decides the noise and the size of the effects.

    Args:
        features, outcomes: a row for each label.
        cells: each label's flat index into `shape`, which is (groups, spans, steps).
        prior_means: of the coefficients: (features, outcomes).
        prior_spreads: their standard deviations: (features,).
        effect_spreads: the usual standard deviation of a step's, a span's and a group's effect.
    """

    def __init__(
        self,
        features: np.ndarray,
        outcomes: np.ndarray,
        cells: np.ndarray,
        shape: tuple[int, int, int],
        prior_means: np.ndarray,
        prior_spreads: np.ndarray,
        effect_spreads: tuple[float, float, float],
    ) -> None:
        self._prior_means, self._prior_precision = prior_means, np.diag(prior_spreads**-2.0)
        self._labels, self._width = features.shape
        rows = np.hstack([features, outcomes - features @ prior_means])
        counts = sums_by_cell(cells, np.ones((len(rows), 1)), shape)[..., 0]
        levels = [_Level(counts, sums_by_cell(cells, rows, shape), rows.T @ rows)]

        tried = np.array([*self._tried(levels[0], effect_spreads)])
        posterior = np.exp(tried[:, 0] - tried[:, 0].max())
        variances = posterior @ tried[:, 1:] / posterior.sum()
        self.step_variance = float(variances[0])
        for variance in variances:
            levels.append(levels[-1].parent(variance))
        precision, self._coefficients, self.noise = self._solve(levels.pop())
        self._covariance = np.linalg.inv(precision)

        # Given its parent's total effect, a cell's is `kept` of that, plus what its labels add.
        self._fitted = np.zeros(rows.shape[1])
        self._kept, self._own_variances = [], []
        for level, variance in zip(levels[::-1], variances[::-1], strict=True):
            kept = 1 / (1 + variance * level.counts)
            self._fitted = variance * level.sums + self._fitted[..., None, :]
            self._fitted *= kept[..., None]
            self._kept.append(kept)
            self._own_variances.append(variance * kept)

    def effects(self, weights: np.ndarray, whole_spans: bool) -> Effects:
        """For each step, or summed over each span. Groups are independent, so theirs add up."""

        def pooled(values: np.ndarray) -> np.ndarray:
            return values.sum(axis=2, keepdims=True) if whole_spans else values

        of_group, of_span, of_step = self._own_variances
        _, span_kept, step_kept = self._kept
        above = of_span + span_kept**2 * of_group[:, None]
        return Effects(
            weighted(weights, self._fitted, whole_spans),
            pooled(weights**2 * of_step) + pooled(weights * step_kept) ** 2 * above[..., None],
        )

    def predict(self, features: np.ndarray, effects: Effects) -> tuple[np.ndarray, np.ndarray]:
        """The expected outcomes (..., outcomes), and the variance of the first without noise."""
        unexplained = features - effects.columns[..., : self._width]
        means = features @ self._prior_means + unexplained @ self._coefficients
        variance = ((unexplained @ self._covariance) * unexplained).sum(axis=-1) + effects.variance
        return means + effects.columns[..., self._width :], self.noise * variance

    def _tried(self, level: _Level, spreads: tuple[float, ...]) -> Iterator[tuple[float, ...]]:
        """For each choice of the levels' variances: its log posterior, and then the choice."""
        if not spreads:
            precision, _, noise = self._solve(level)
            determinants = level.log_determinant + np.linalg.slogdet(precision)[1]
            yield (-(determinants + (self._labels + _IMAGINED_LABELS) * np.log(noise)) / 2,)
            return
        for multiple, prior in _MULTIPLES.items():
            variance = (multiple * spreads[0]) ** 2
            for score, *others in self._tried(level.parent(variance), spreads[1:]):
                yield score + np.log(prior), variance, *others

    def _solve(self, top: _Level) -> tuple[np.ndarray, np.ndarray, float]:
        """The coefficients' precision, their distance from the prior, and the noise's variance."""
        width = self._width
        precision = top.scatter[:width, :width] + self._prior_precision
        coefficients = np.linalg.solve(precision, top.scatter[:width, width:])
        squares = top.scatter[width, width] - top.scatter[:width, width] @ coefficients[:, 0]
        squares += _IMAGINED_LABELS * _IMAGINED_VARIANCE
        return precision, coefficients, float(squares / (self._labels + _IMAGINED_LABELS))
