"""What fitted members reduce to: plain arrays, which score without the library that fitted them.

Every form gives a score for each class, and a softmax of those gives probabilities.
"""

from typing import Literal

import msgspec
import numpy as np

from ensemble.arrays import require, require_array
from ensemble.text.analyser import TextSettings


class Linear(msgspec.Struct, tag="linear", kw_only=True, omit_defaults=True):
    """Scores that are a sum of weights.

    Attributes:
        keys: sorted feature keys.
        weights: (keys, classes), applied to features weighted as `weighting` says.
        piece_weights: (2 * pieces, classes), for plain and negated pieces in turn. Their sum is
            multiplied by `piece_scale`.
        base_weights: (classes, classes), applied to the base model's log-probabilities, less
            their mean.
    """

    bias: np.ndarray
    keys: np.ndarray
    weights: np.ndarray
    weighting: Literal["boolean", "tf", "tfidf"] = "boolean"
    idf: np.ndarray | None = None
    piece_weights: np.ndarray | None = None
    base_weights: np.ndarray | None = None

    def check(self, classes: int, text: TextSettings) -> None:
        """Raise ValueError unless the arrays fit together."""
        _check_table(self.keys, self.weights, classes)
        require_array(self.bias, np.float64, (classes,))
        require((self.idf is not None) == (self.weighting == "tfidf"), "IDF goes with TF-IDF")
        if self.idf is not None:
            require_array(self.idf, np.float64, self.keys.shape)
        if self.piece_weights is not None:
            require_array(self.piece_weights, np.float32, (2 * len(text.piece_keys), classes))
        if self.base_weights is not None:
            require_array(self.base_weights, np.float64, (classes, classes))


class Chain(msgspec.Struct, tag="chain", kw_only=True):
    """A linear-chain CRF. Its scores are the logs of the marginals, averaged over the tokens.

    Attributes:
        keys: sorted token keys.
        emissions: (keys, classes).
        transitions: (classes, classes), from row to column.
    """

    keys: np.ndarray
    emissions: np.ndarray
    transitions: np.ndarray

    def check(self, classes: int, text: TextSettings) -> None:
        """Raise ValueError unless the arrays fit together."""
        _check_table(self.keys, self.emissions, classes)
        require_array(self.transitions, np.float64, (classes, classes))


Form = Linear | Chain

SMALLEST_PROBABILITY = 1e-12
"""Probabilities are raised to this before their logarithm is taken."""


def piece_scale(piece_counts: np.ndarray) -> np.ndarray:
    """Between a sum, which makes long texts overconfident, and a mean, which dilutes them."""
    return np.maximum(piece_counts, 1) ** -0.25


def _check_table(keys: np.ndarray, weights: np.ndarray, classes: int) -> None:
    require_array(keys, np.uint32, (None,))
    require((keys[1:] > keys[:-1]).all(), "feature keys are out of order")
    require_array(weights, np.float32, (len(keys), classes))
