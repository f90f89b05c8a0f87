"""The member that learns where a base model is wrong."""

from typing import Any

from ensemble.members.linear import LinearMember, logistic_regression


class Adapter(LinearMember):
    """A regression on the features, with the base model's log-probabilities as extra inputs."""

    needs_base = True
    base_scale = 3

    def _estimator(self, examples: float) -> Any:
        return logistic_regression(self._strength(0.05, examples))
