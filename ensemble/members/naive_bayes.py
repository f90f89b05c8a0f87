"""Multinomial Naive Bayes."""

from typing import Any

import numpy as np
from sklearn.naive_bayes import MultinomialNB

from ensemble.members.corpus import Corpus
from ensemble.members.linear import LinearMember


class NaiveBayes(LinearMember):
    """With add-one smoothing. Its scores are joint log-probabilities."""

    def _estimator(self, examples: float) -> Any:
        return MultinomialNB()

    def scores(self, corpus: Corpus) -> np.ndarray:
        return self.estimator_.predict_joint_log_proba(self._inputs(corpus))

    def _coefficients(self) -> tuple[np.ndarray, np.ndarray]:
        return self.estimator_.feature_log_prob_.T, self.estimator_.class_log_prior_
