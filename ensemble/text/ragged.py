"""A list of arrays of different lengths, stored end to end."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np


class Ragged(NamedTuple):
    """Row `i` is `values[starts[i]:starts[i + 1]]`."""

    values: np.ndarray
    starts: np.ndarray

    @property
    def lengths(self) -> np.ndarray:
        """The length of each row."""
        return self.starts[1:] - self.starts[:-1]

    def rows(self) -> list[np.ndarray]:
        """Each row as an array."""
        return np.split(self.values, self.starts[1:])[:-1]

    def take(self, rows: np.ndarray) -> Self:
        """The given rows, in that order."""
        return self.spans(self.starts[rows], self.lengths[rows])

    def spans(self, firsts: np.ndarray, lengths: np.ndarray) -> Self:
        """A row for each span of `values`."""
        starts = _starts(lengths)
        positions = np.repeat(firsts - starts[:-1], lengths) + np.arange(starts[-1])
        return type(self)(self.values[positions], starts)

    @classmethod
    def concatenate(cls, parts: Sequence[Self]) -> Self:
        """The rows of all parts."""
        lengths = np.concatenate([part.lengths for part in parts])
        return cls(np.concatenate([part.values for part in parts]), _starts(lengths))


def _starts(lengths: np.ndarray) -> np.ndarray:
    return np.concatenate([[0], np.cumsum(lengths)]).astype(np.int64)
