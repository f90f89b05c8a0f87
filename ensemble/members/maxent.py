"""Maximum Entropy."""

from typing import Any

from ensemble.members.linear import LinearMember, logistic_regression


class MaximumEntropy(LinearMember):
    """A multinomial logistic regression."""

    def _estimator(self, examples: float) -> Any:
        return logistic_regression(self._strength(0.12, examples))
