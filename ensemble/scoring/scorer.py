"""Texts to probabilities, with one analysis and one table for every member."""

from collections.abc import Iterable, Sequence

import numpy as np

from ensemble.combine.calibration import softmax
from ensemble.combine.measures import log_of
from ensemble.scoring.mixture import Mixture
from ensemble.scoring.table import SharedTable
from ensemble.text.analyser import Analyser, Analysis, TextSettings


class Scorer:
    """Scores with the last of some mixtures, each of which is the base of the next."""

    def __init__(self, text: TextSettings, mixtures: Sequence[Mixture]) -> None:
        self.analyser = Analyser(text)
        self._layers = [_Layer(mixture) for mixture in mixtures]
        forms = [member.form for mixture in mixtures for member in mixture.members]
        self._table = SharedTable(forms, len(mixtures[0].calibration.bias))

    def probabilities(self, texts: Iterable[str]) -> np.ndarray:
        """(texts, classes)."""
        chunks = [self.score(analysis)[0] for analysis in self.analyser.chunks(texts)]
        return np.ascontiguousarray(np.concatenate(chunks))

    def member_probabilities(self, texts: Iterable[str]) -> np.ndarray:
        """(members, texts, classes)."""
        chunks = [self.score(analysis)[1] for analysis in self.analyser.chunks(texts)]
        return np.concatenate(chunks, axis=1)

    def score(self, analysis: Analysis) -> tuple[np.ndarray, np.ndarray]:
        """The ensemble's probabilities and the members', for texts already analysed."""
        reading = self._table.read(analysis)
        combined = None
        for layer in self._layers:
            base_scores = None if combined is None else log_of(combined)
            scores = np.array([reading.scores(form, base_scores) for form in layer.forms])
            members = softmax(layer.member_scales * scores + layer.member_biases, axis=1)
            pooled = log_of((layer.weights * members).sum(axis=0))
            combined = softmax(layer.scale * pooled + layer.bias, axis=0)
        assert combined is not None
        return combined.T, members.transpose(0, 2, 1)


class _Layer:
    """A mixture's numbers, shaped to broadcast over (members, classes, texts)."""

    def __init__(self, mixture: Mixture) -> None:
        members = mixture.members
        self.forms = [member.form for member in members]
        self.weights = np.array([member.weight for member in members])[:, None, None]
        self.member_scales = np.array([member.calibration.scale for member in members])[
            :, None, None
        ]
        self.member_biases = np.array([member.calibration.bias for member in members])[:, :, None]
        self.scale = mixture.calibration.scale
        self.bias = np.array(mixture.calibration.bias)[:, None]
