"""From arrays of sums to tallies."""

import numpy as np

from stream.store.posts import Tally

_NOTHING = Tally()


def as_tallies(sums: np.ndarray) -> list[Tally]:
    """From shape (tallies, sides, 3): posts, their net sentiments and the squares of those."""
    tallies = [_NOTHING] * len(sums)
    filled = np.flatnonzero(sums[..., 0].any(axis=1))
    sides, nets = sums[filled, :, 0].astype(int), sums[filled, :, 1:].sum(axis=1)
    for at, *fields in zip(filled.tolist(), *sides.T.tolist(), *nets.T.tolist(), strict=True):
        tallies[at] = Tally(*fields)
    return tallies
