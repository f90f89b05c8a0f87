"""Net sentiment corrected by random labels, for every brand and step. See docs/analysis.md.

This is prediction-powered inference (Angelopoulos et al., 2023) with a fitted predictor, as in
PPI++: the labels are regressed on the model's verdicts, and the fit is applied to the tallies of
the posts that nobody picked. A brand, a period and a step each have an effect that is shrunk
towards the rest, so one with few labels of its own borrows, and its interval says so.
"""

from typing import NamedTuple

import numpy as np

from stream.insight.chance import Z_95
from stream.insight.evidence import Evidence
from stream.insight.grid import NET, Cells, Grid, Placed, posts_in
from stream.insight.nested_regression import Effects, NestedRegression, weighted
from stream.store.posts import Tally

# docs/analysis.md says on which data these were chosen. Keep the airline tweets for measuring.
# For each feature, the prior of its coefficient: the mean for net sentiment, the mean for not being
# neutral, and the standard deviation, in units of the noise's (about 0.55).
_PRIORS = {
    "negative": (0, 0.85, 0.25),
    "neutral": (0, 0.3, 0.25),
    "positive": (0, 0.85, 0.25),
    "net": (1, 0, 0.5),
    "net squared": (0, 0, 0.25),
    "constant": (0, 0, 1),
    # Among angry posts, a doubtful one is more often angry than it would be among calm ones.
    "mood of its brand and step": (0.45, 0, 0.35),
    "in this period": (0, 0, 0.05),
    "in the period before": (0, 0, 0.05),
    "matches the filter": (0, 0, 0.2),
    "scored by another model": (0, 0, 0.4),
}
# How far the model's error usually differs between steps, periods and brands, in the same units.
_EFFECT_SPREADS = (0.12, 0.08, 0.14)
# The mood of so many posts is half their own, and half that of their surroundings.
_MOOD_POSTS = 20


class Mix(NamedTuple):
    """What some cells' posts have in common, apart from the model's verdicts on them."""

    around: np.ndarray
    effects: np.ndarray
    variance: np.ndarray


class Estimate(NamedTuple):
    """Sums over the posts of some cells. Dividing by their number gives the figures."""

    net: np.ndarray
    low: np.ndarray
    high: np.ndarray
    opinions: np.ndarray
    """The posts that are not neutral."""


class Calibration:
    """What the random labels of one kind say of the model's errors, in each cell of a grid.

    `by_model` has the model's tallies for the cells, and those of all posts under `NO_BRAND`.
    """

    def __init__(self, evidence: Evidence, placed: Placed, by_model: np.ndarray) -> None:
        labels, grid = placed.labels, placed.grid
        rows = labels.random & (labels.counted | placed.matches)
        usual = labels.held_out[rows, NET].sum() / max(rows.sum(), 1)
        volumes = np.array([evidence.volumes.get(name, Tally()) for name in grid.brands])
        self._surroundings = _surroundings(grid, by_model, volumes, usual)
        around = self._surroundings.reshape(-1, self._surroundings.shape[-1])[placed.index[rows]]
        around[:, -2] = placed.matches[rows] & (grid.matching is not None)
        around[:, -1] = labels.times[rows] < grid.model_since
        priors = np.array([*_PRIORS.values()])
        self._fit = NestedRegression(
            np.hstack([labels.held_out[rows], around]),
            labels.given[rows][:, NET:],
            placed.index[rows],
            grid.shape,
            priors[:, :2],
            priors[:, 2],
            _EFFECT_SPREADS,
        )

    def mix(self, posts: np.ndarray, whole_spans: bool, together: bool) -> Mix:
        """The average surroundings of each step or whole span: of each brand, or all `together`."""
        axes = (0,) * together + (2,) * whole_spans
        weights = posts / np.maximum(posts.sum(axis=axes, keepdims=True), 1)
        effects = self._fit.effects(weights, whole_spans)
        mix = Mix(weighted(weights, self._surroundings, whole_spans), *effects)
        return Mix(*(each.sum(axis=0, keepdims=True) for each in mix)) if together else mix

    def estimate(self, cells: Cells, mix: Mix, part_of_step: bool = False) -> Estimate:
        """Labelled posts count as labelled, and the others as the fit predicts."""
        fit, effects = self._fit, Effects(mix.effects, mix.variance)
        if part_of_step:
            effects = effects._replace(variance=effects.variance + fit.step_variance)

        def predicted(tallies: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            posts = np.maximum(posts_in(tallies), 0)
            means = tallies / np.maximum(posts, 1)[..., None]
            outcomes, variance = fit.predict(np.concatenate([means, mix.around], -1), effects)
            return posts[..., None] * outcomes, posts**2 * variance + posts * fit.noise

        unlabelled = cells.counted - cells.random - cells.targeted
        sums, variance = predicted(unlabelled + cells.targeted_held_out)
        found = cells.targeted[..., NET:] - predicted(cells.targeted_held_out)[0]
        free = np.maximum(posts_in(unlabelled), 0)
        sums += _unforeseen(found, (free + posts_in(cells.targeted))[..., None], fit.noise)
        net, opinions = np.moveaxis(cells.random[..., NET:] + sums, -1, 0)

        known, known_opinions = np.moveaxis((cells.random + cells.targeted)[..., NET:], -1, 0)
        rest, margin = (net - known).clip(-free, free), Z_95 * np.sqrt(variance)
        return Estimate(
            known + rest,
            known + np.maximum(rest - margin, -free),
            known + np.minimum(rest + margin, free),
            known_opinions + (opinions - known_opinions).clip(np.abs(rest), free),
        )


def _unforeseen(found: np.ndarray, posts: np.ndarray, noise: float) -> np.ndarray:
    """The part of the errors that people found among so many posts which the fit lacks.

    The fit already allows for such errors, so adding the fruits of a search would count them twice.
    A few are what chance brings, and count. So does any excess over all that the fit allows for,
    which in one direction is at most half a standard deviation for each post.
    """
    allowed = posts * np.sqrt(noise) / 2
    by_chance = found * np.exp(-(found**2) / (noise * np.maximum(posts, 1)))
    excess = found - found.clip(-allowed, allowed)
    return np.where(np.abs(excess) > np.abs(by_chance), excess, by_chance)


def _surroundings(
    grid: Grid, by_model: np.ndarray, volumes: np.ndarray, usual: float
) -> np.ndarray:
    """Each cell's features, from the constant on."""

    def mood(tallies: np.ndarray, wider: np.ndarray | float) -> np.ndarray:
        return (tallies[..., NET] + _MOOD_POSTS * wider) / (posts_in(tallies) + _MOOD_POSTS)

    of_brands = mood(volumes, usual)[:, None]
    of_spans = mood(by_model.sum(axis=2), of_brands)
    features = np.zeros((*grid.shape, len(_PRIORS) - len(Tally._fields)))
    features[..., 0] = 1
    features[..., 1] = mood(by_model, of_spans[..., None]) - usual
    features[..., -2] = grid.matching is not None
    for span, period in enumerate(grid.periods):
        starts = period.start + period.step * np.arange(grid.shape[2])
        features[:, span, :, 2 + span] = 1
        features[:, span, :, -1] = ((grid.model_since - starts) / period.step).clip(0, 1)
    return features
