"""The member that learns where a base model is wrong."""

from typing import Any

from ensemble.members.linear import LinearMember, logistic_regression


class Adapter(LinearMember):
    """A joint regression with the base model's log-probabilities as extra inputs."""

    needs_base = True
    vector_scale = 3
    base_scale = 3

    def _estimator(self, examples: float) -> Any:
        return logistic_regression(self._strength(0.05, examples))
