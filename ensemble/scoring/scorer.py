"""Texts to probabilities, with one analysis and one table for every member."""

from collections.abc import Iterable, Sequence

import numpy as np

from ensemble.combine.measures import log_of
from ensemble.scoring.kernels import mix
from ensemble.scoring.mixture import Mixture
from ensemble.scoring.table import Reading, SharedTable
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
        return np.concatenate(chunks)

    def member_probabilities(self, texts: Iterable[str]) -> np.ndarray:
        """(members, texts, classes)."""
        chunks = [self.score(analysis)[1] for analysis in self.analyser.chunks(texts)]
        return np.concatenate(chunks, axis=1)

    def score(self, analysis: Analysis) -> tuple[np.ndarray, np.ndarray]:
        """The ensemble's probabilities and the members', for texts already analysed."""
        reading = self._table.read(analysis)
        base_scores = None
        for base in self._layers[:-1]:
            base_scores = log_of(base.score(reading, base_scores)[0])
        return self._layers[-1].score(reading, base_scores)


class _Layer:
    """A mixture, with its numbers in arrays."""

    def __init__(self, mixture: Mixture) -> None:
        self._forms = [member.form for member in mixture.members]
        self._weights = np.array([member.weight for member in mixture.members])
        calibrations = [*(member.calibration for member in mixture.members), mixture.calibration]
        self._calibrations = np.array([[*each.bias, each.scale] for each in calibrations])

    def score(
        self, reading: Reading, base_scores: np.ndarray | None
    ) -> tuple[np.ndarray, np.ndarray]:
        members = np.array([reading.scores(form, base_scores) for form in self._forms], order="C")
        combined = np.empty(members.shape[1:])
        mix(members, self._weights, self._calibrations, combined)
        return combined, members
