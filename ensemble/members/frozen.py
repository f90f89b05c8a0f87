"""The base model as a member of the ensemble that adapts it."""

from typing import Self

import numpy as np

from ensemble.members.corpus import Corpus
from ensemble.members.forms import Linear
from ensemble.members.member import Member


class FrozenBase(Member):
    """Repeats the base model's log-probabilities, and learns nothing."""

    needs_base = True

    def fit(self, corpus: Corpus, targets: np.ndarray, sample_weight: np.ndarray) -> Self:
        self._classes = targets.max() + 1
        return self

    def scores(self, corpus: Corpus) -> np.ndarray:
        return np.asarray(corpus.base_scores)

    def export(self) -> Linear:
        return Linear(
            bias=np.zeros(self._classes),
            keys=np.empty(0, np.uint32),
            weights=np.empty((0, self._classes), np.float32),
            base_weights=np.eye(self._classes),
        )
