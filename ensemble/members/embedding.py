"""The static-embedding member, which knows words that the labels never showed."""

from typing import Any

from ensemble.members.linear import LinearMember, logistic_regression


class Embedding(LinearMember):
    """A logistic regression on summed word-piece vectors.

    Being linear, it folds into a few weights for each piece, so scoring needs no vectors.
    """

    uses_features = False
    vector_scale = 1

    def _estimator(self, examples: float) -> Any:
        return logistic_regression(self._strength(0.5, examples))
