"""Whether a difference between two methods is more than chance."""

import numpy as np

_RESAMPLES = 2000


def paired_bootstrap(gains: np.ndarray, seed: int) -> float:
    """The share of resamples in which the mean of each text's gain is not above zero."""
    random = np.random.default_rng(seed)
    losing = sum(random.choice(gains, len(gains)).mean() <= 0 for _ in range(_RESAMPLES))
    return float((losing + 1) / (_RESAMPLES + 1))
