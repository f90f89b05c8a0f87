"""Features and word-piece vectors in one regression."""

from typing import Any

from ensemble.members.linear import LinearMember, logistic_regression


class Joint(LinearMember):
    """The vectors carry what similar words share, and the features what is left."""

    vector_scale = 3

    def _estimator(self, examples: float) -> Any:
        return logistic_regression(self._strength(0.06, examples))
