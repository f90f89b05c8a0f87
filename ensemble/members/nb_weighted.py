"""The NB-weighted member, after Wang and Manning's NBSVM (2012)."""

from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.linear_model import LogisticRegression

from ensemble.members.linear import LinearMember


class NbWeighted(LinearMember):
    """Each class against the rest, with features scaled by their Naive Bayes log-count ratio."""

    def _estimator(self, examples: float) -> Any:
        return _RatioScaledRegression(self._strength(0.3, examples), self.options.seed)


class _RatioScaledRegression:
    def __init__(self, strength: float, seed: int) -> None:
        self._regression = LogisticRegression(
            C=strength, solver="liblinear", dual=True, tol=0.01, random_state=seed
        )

    def fit(
        self, inputs: sparse.csr_matrix, targets: np.ndarray, sample_weight: np.ndarray
    ) -> Self:
        classes = targets.max() + 1
        weights, intercepts = [], []
        for target in range(classes) if classes > 2 else [1]:
            inside = targets == target
            ours, theirs = (1 + inputs.T @ (sample_weight * side) for side in (inside, ~inside))
            ratios = np.log(ours / ours.sum()) - np.log(theirs / theirs.sum())
            self._regression.fit(inputs @ sparse.diags(ratios), inside, sample_weight=sample_weight)
            weights.append(self._regression.coef_[0] * ratios)
            intercepts.append(self._regression.intercept_[0])
        self.coef_, self.intercept_ = np.array(weights), np.array(intercepts)
        return self

    def decision_function(self, inputs: sparse.csr_matrix) -> np.ndarray:
        return inputs @ self.coef_.T + self.intercept_
