"""Simple voting: rules that trust every member equally.

Each takes probabilities (members, texts, classes) and gives (texts, classes) that sum to one.
"""

from collections.abc import Callable

import numpy as np

from ensemble.combine.calibration import softmax
from ensemble.combine.measures import log_of

# Far less than one vote, so that it settles ties and nothing else.
_TIE_BREAKER = 1e-6


def majority(probabilities: np.ndarray) -> np.ndarray:
    """Each class's share of the votes. A tie goes to the higher mean probability.

    >>> majority(np.array([[[0.6, 0.4]], [[0.6, 0.4]], [[0.0, 1.0]]])).round(2).tolist()
    [[0.67, 0.33]]
    """
    ballots = probabilities.argmax(axis=2)[..., None] == np.arange(probabilities.shape[2])
    return _normalised(ballots.sum(axis=0) + _TIE_BREAKER * mean(probabilities))


def maximum(probabilities: np.ndarray) -> np.ndarray:
    """In proportion to the highest probability that any member gives each class."""
    return _normalised(probabilities.max(axis=0))


def mean(probabilities: np.ndarray) -> np.ndarray:
    """The mean of the members' probabilities."""
    return probabilities.mean(axis=0)


def product(probabilities: np.ndarray) -> np.ndarray:
    """In proportion to the product of the members' probabilities."""
    return softmax(log_of(probabilities).sum(axis=0))


RULES: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "majority": majority,
    "maximum": maximum,
    "mean": mean,
    "product": product,
}


def _normalised(support: np.ndarray) -> np.ndarray:
    return support / support.sum(axis=1, keepdims=True)
