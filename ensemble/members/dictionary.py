"""The dictionary member: the lexicon's verdict, with no learned word."""

from typing import Any

from sklearn.linear_model import LogisticRegression

from ensemble.members.linear import LinearMember
from ensemble.text import hashing


class Dictionary(LinearMember):
    """Learns only how likely each class is, given the counts and sums of a text's valences."""

    def _feature_kinds(self) -> list[int]:
        return [hashing.LEXICON]

    def _estimator(self, examples: float) -> Any:
        return LogisticRegression(C=0.3, max_iter=200)
