"""Bagging (Breiman, 1996): one learner on several bootstrap samples, combined by a voting rule."""

from collections.abc import Sequence

import numpy as np


def bootstrap_sample(targets: np.ndarray, seed: int | Sequence[int]) -> np.ndarray:
    """As many positions as there are targets, drawn with replacement, with every class present.

    Give each bag a seed of its own, such as `(seed, bag)`, so that any one can be drawn again.
    """
    random = np.random.default_rng(seed)
    rows = random.integers(len(targets), size=len(targets))
    for missing in np.setdiff1d(targets, targets[rows]):
        # With a class missing, the commonest has two rows or more, and can spare one.
        commonest = np.bincount(targets[rows]).argmax()
        spare = np.flatnonzero(targets[rows] == commonest)[0]
        rows[spare] = random.choice(np.flatnonzero(targets == missing))
    return rows


def relative_improvement(bagged_error: float, single_error: float) -> float | None:
    """Equation 7 of Fersini et al.: the relative change in error, so a gain is negative.

    None where the single learner made no errors.

    >>> round(relative_improvement(0.18, 0.20), 2)
    -0.1
    """
    return (bagged_error - single_error) / single_error if single_error else None
