"""Choosing members by backward elimination."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np

from ensemble.combine.bma import average, posterior_weights
from ensemble.combine.calibration import Calibration, fit_calibration
from ensemble.combine.measures import log_losses, log_of
from ensemble.combine.trace import Selection, Step

Subset = tuple[int, ...]

# A member that lowers the log loss by less than this is not worth its size and scoring time.
_NEGLIGIBLE_LOSS = 2e-4


@dataclass
class Candidates:
    """Members' calibrated out-of-fold probabilities (members, texts, classes), and their F1."""

    names: list[str]
    probabilities: np.ndarray
    f1: np.ndarray
    targets: np.ndarray
    _calibrations: dict[Subset, Calibration] = field(default_factory=dict, init=False)

    def weights(self, subset: Subset) -> np.ndarray:
        """The BMA weights of some members."""
        return posterior_weights(self.f1[list(subset)])

    def calibration(self, subset: Subset) -> Calibration:
        """An average of calibrated members is underconfident, so it is calibrated in its turn."""
        if subset not in self._calibrations:
            self._calibrations[subset] = fit_calibration(self._pooled(subset), self.targets)
        return self._calibrations[subset]

    def combined(self, subset: Subset) -> np.ndarray:
        """The calibrated BMA of some members: (texts, classes)."""
        return self.calibration(subset).apply(self._pooled(subset))

    def log_loss(self, subset: Subset) -> float:
        """The mean log loss of `combined`."""
        return float(log_losses(self.combined(subset), self.targets).mean())

    def accuracy(self, subset: Subset) -> float:
        """The accuracy of the likeliest class in `combined`."""
        return float((self.combined(subset).argmax(axis=1) == self.targets).mean())

    def _pooled(self, subset: Subset) -> np.ndarray:
        return log_of(average(self.probabilities[list(subset)], self.weights(subset)))


def removal_contributions(candidates: Candidates, subset: Subset) -> list[float]:
    """How far the BMA's log loss rises without each member."""
    loss = candidates.log_loss(subset)
    return [candidates.log_loss(_without(subset, member)) - loss for member in subset]


def literal_contributions(candidates: Candidates, subset: Subset) -> list[float]:
    """Equation 5 as printed. By total probability it is accuracy / (1 - accuracy)."""
    return _equation_5(candidates, subset, with_priors=True)


def conditional_contributions(candidates: Candidates, subset: Subset) -> list[float]:
    """Equation 5 without its P(j = q) factors, so that it depends on the other members."""
    return _equation_5(candidates, subset, with_priors=False)


def _equation_5(candidates: Candidates, subset: Subset, with_priors: bool) -> list[float]:
    right = candidates.probabilities.argmax(axis=2) == candidates.targets
    contributions = []
    for member in subset:
        cases = [case for j in _without(subset, member) for case in (right[j], ~right[j])]
        cases = [case for case in cases if case.any()]
        priors = np.array([case.mean() if with_priors else 1 for case in cases])
        chances = np.array([right[member, case].mean() for case in cases])
        # Half an error keeps the ratio finite for a member that is always right.
        wrong = max(priors @ (1 - chances), 0.5 / len(candidates.targets))
        contributions.append(float(priors @ chances / wrong))
    return contributions


CRITERIA: dict[str, Callable[[Candidates, Subset], list[float]]] = {
    "removal": removal_contributions,
    "conditional": conditional_contributions,
    "literal": literal_contributions,
}


def backward_elimination(candidates: Candidates, criterion: str) -> Selection:
    """Remove the member that contributes least until two are left, and choose a step."""
    subset = tuple(range(len(candidates.names)))
    steps = []
    while True:
        values = CRITERIA[criterion](candidates, subset) if len(subset) > 1 else [0.0]
        worst = subset[int(np.argmin(values))] if len(subset) > 2 else None
        names = [candidates.names[member] for member in subset]
        steps.append(
            Step(
                contributions=dict(zip(names, values, strict=True)),
                average=float(np.mean(values)),
                accuracy=candidates.accuracy(subset),
                log_loss=candidates.log_loss(subset),
                removed=None if worst is None else candidates.names[worst],
            )
        )
        if worst is None:
            break
        subset = _without(subset, worst)
    if criterion == "removal":
        chosen = first_peak([-step.log_loss for step in steps], _NEGLIGIBLE_LOSS)
    else:
        chosen = first_peak([step.average for step in steps])
    return Selection(criterion, chosen, steps)


def first_peak(values: Sequence[float], tolerance: float = 0.0) -> int:
    """The last position before the values first fall: the paper's rule for when to stop."""
    for position, (value, following) in enumerate(pairwise(values)):
        if following < value - tolerance:
            return position
    return len(values) - 1


def _without(subset: Subset, member: int) -> Subset:
    return tuple(other for other in subset if other != member)
