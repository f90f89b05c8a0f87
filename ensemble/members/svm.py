"""A linear support vector machine."""

from typing import Any

from sklearn.svm import LinearSVC

from ensemble.members.linear import LinearMember


class SupportVectors(LinearMember):
    """Each class against the rest. Calibration turns the margins into probabilities."""

    def _estimator(self, examples: float) -> Any:
        strength = self._strength(0.015, examples)
        return LinearSVC(C=strength, dual=True, tol=0.01, random_state=self.options.seed)
