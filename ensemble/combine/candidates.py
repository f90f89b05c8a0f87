"""The members that selection chooses from, and how any subset of them does as an ensemble."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import combinations

import numpy as np

from ensemble.combine.bma import average, posterior_weights
from ensemble.combine.calibration import Calibration, fit_calibration
from ensemble.combine.measures import log_losses, log_of
from ensemble.combine.stacking import stacked_weights

Subset = tuple[int, ...]


@dataclass
class Candidates:
    """Members' calibrated out-of-fold probabilities (members, texts, classes), and their F1.

    Attributes:
        stacked: whether weights are fitted for the least log loss, instead of following F1.
    """

    names: list[str]
    probabilities: np.ndarray
    f1: np.ndarray
    targets: np.ndarray
    stacked: bool = False
    _weights: dict[Subset, np.ndarray] = field(default_factory=dict, init=False)
    _calibrations: dict[Subset, Calibration] = field(default_factory=dict, init=False)

    @property
    def everyone(self) -> Subset:
        """All the members."""
        return tuple(range(len(self.names)))

    def subsets(self, size: int) -> Iterator[Subset]:
        """Every ensemble of so many members."""
        return combinations(self.everyone, size)

    def weights(self, subset: Subset) -> np.ndarray:
        """The weights of some members, which sum to one."""
        if not self.stacked:
            return posterior_weights(self.f1[list(subset)])
        if subset not in self._weights:
            self._weights[subset] = stacked_weights(self.probabilities[list(subset)], self.targets)
        return self._weights[subset]

    def calibration(self, subset: Subset) -> Calibration:
        """An average of calibrated members is underconfident, so it is calibrated in its turn."""
        if subset not in self._calibrations:
            pooled = self._pooled(subset, self.probabilities)
            self._calibrations[subset] = fit_calibration(pooled, self.targets)
        return self._calibrations[subset]

    def combined(self, subset: Subset, probabilities: np.ndarray | None = None) -> np.ndarray:
        """The calibrated BMA of some members: (texts, classes).

        Give all the members' `probabilities` to apply it to other texts.
        """
        probabilities = self.probabilities if probabilities is None else probabilities
        return self.calibration(subset).apply(self._pooled(subset, probabilities))

    def log_loss(self, subset: Subset) -> float:
        """The mean log loss of `combined`."""
        return float(log_losses(self.combined(subset), self.targets).mean())

    def accuracy(self, subset: Subset) -> float:
        """The accuracy of the likeliest class in `combined`."""
        return float((self.combined(subset).argmax(axis=1) == self.targets).mean())

    def _pooled(self, subset: Subset, probabilities: np.ndarray) -> np.ndarray:
        return log_of(average(probabilities[list(subset)], self.weights(subset)))


def without(subset: Subset, member: int) -> Subset:
    """The other members."""
    return tuple(other for other in subset if other != member)
