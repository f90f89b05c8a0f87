"""Words, lexicon buckets and word-piece vectors in one regression."""

from typing import Any

from ensemble.members.linear import LinearMember, logistic_regression
from ensemble.text import hashing


class Joint(LinearMember):
    """The vectors carry what similar words share, and each word's own weight what is left.

    Pairs are left to the other members: here they would add time, and make it more like them.
    """

    vector_scale = 4

    def _feature_kinds(self) -> list[int]:
        return [kind for kind in super()._feature_kinds() if kind != hashing.PAIR]

    def _estimator(self, examples: float) -> Any:
        return logistic_regression(self._strength(0.03, examples))
