"""Texts to probabilities, with one analysis and one table for every member."""

from collections.abc import Iterable, Sequence

import numpy as np

from ensemble.combine.measures import log_of
from ensemble.scoring.kernels import mix
from ensemble.scoring.mixture import Mixture
from ensemble.scoring.table import SharedTable, TableLookup, Vectors
from ensemble.text.analyser import Analyser, Analysis, TextSettings

# Below the first overlap of their probabilities a target ignores its post; above the second it
# takes the post's answer.
_APART, _ALIKE = 0.6, 0.85


class TextScorer:
    """Scores with the last of the mixtures. Each earlier one is the base model of the next."""

    def __init__(self, text: TextSettings, mixtures: Sequence[Mixture]) -> None:
        self.analyser = Analyser(text)
        self._layers = [_Layer(mixture) for mixture in mixtures]
        forms = [member.form for mixture in mixtures for member in mixture.members]
        self._table = SharedTable(forms, len(mixtures[0].calibration.bias))

    def probabilities(self, texts: Iterable[str]) -> np.ndarray:
        """(texts, classes)."""
        chunks = [self.score(analysis)[0] for analysis in self.analyser.chunks(texts)]
        return chunks[0] if len(chunks) == 1 else np.concatenate(chunks)

    def member_probabilities(self, texts: Iterable[str]) -> np.ndarray:
        """(members, texts, classes)."""
        chunks = [self.score(analysis)[1] for analysis in self.analyser.chunks(texts)]
        return np.concatenate(chunks, axis=1)

    def score(self, analysis: Analysis) -> tuple[np.ndarray, np.ndarray]:
        """The ensemble's probabilities and the members', for texts already analysed."""
        lookup = self._table.look_up(analysis)
        base_scores = None
        for base in self._layers[:-1]:
            base_scores = log_of(base.score(lookup, base_scores)[0])
        return self._layers[-1].score(lookup, base_scores)

    def each_layer(self, texts: Iterable[str], vectors: Vectors) -> list[np.ndarray]:
        """The probabilities of the base, if any, and of the model, for texts already encoded."""
        lookup = self._table.look_up(self.analyser.analyse(texts), vectors)
        answers: list[np.ndarray] = []
        for layer in self._layers:
            answers.append(layer.score(lookup, log_of(answers[-1]) if answers else None)[0])
        return answers


class _Layer:
    """A mixture, with its numbers in arrays."""

    def __init__(self, mixture: Mixture) -> None:
        self._forms = [member.form for member in mixture.members]
        self._weights = np.array([member.weight for member in mixture.members])
        calibrations = [*(member.calibration for member in mixture.members), mixture.calibration]
        self._calibrations = np.array([[*each.bias, each.scale] for each in calibrations])

    def score(
        self, lookup: TableLookup, base_scores: np.ndarray | None
    ) -> tuple[np.ndarray, np.ndarray]:
        members = np.array([lookup.scores(form, base_scores) for form in self._forms], order="C")
        combined = np.empty(members.shape[1:])
        mix(members, self._weights, self._calibrations, combined)
        return combined, members


def follow_post(towards: np.ndarray, post: np.ndarray, answer: np.ndarray) -> np.ndarray:
    """Targets' probabilities, given what the base model says of them and of their `post`.

    Where those are alike, the difference is noise, and the target takes the model's `answer` for
    the post, which more members and any adapting went into. Where the base tells them apart, as for
    the loser of a comparison, its own answer stands.

    >>> post, answer = np.array([[0.2, 0.8]] * 2), np.array([[0.6, 0.4]] * 2)
    >>> follow_post(np.array([[0.3, 0.7], [0.7, 0.3]]), post, answer).round(2).tolist()
    [[0.6, 0.4], [0.7, 0.3]]
    """
    overlap = np.minimum(towards, post).sum(axis=1, keepdims=True)
    share = np.interp(overlap, [_APART, _ALIKE], [0, 1])
    return share * answer + (1 - share) * towards
