"""Live accuracy: how a model does on labels before it has learnt from them."""

from collections.abc import Collection, Mapping
from typing import TYPE_CHECKING

import numpy as np

from ensemble.adaptation.gate import FEWEST_NEW_SAMPLED
from ensemble.encoder.reuse import VectorStore, reusing_vectors
from ensemble.text import analyser
from stream.pipeline.examples import LabelledTexts
from stream.settings.trainer import TrainerSettings

if TYPE_CHECKING:
    from ensemble import Model

Hits = dict[int, bool]
"""Whether each label was predicted, by its fingerprint, oldest first."""


def judged_at_once(settings: TrainerSettings) -> int:
    """However short the live window, enough labels to tell whether the gate has what it needs."""
    return max(settings.live_window, 10 * FEWEST_NEW_SAMPLED)


class LiveAccuracy:
    """The share of the latest `sample` labels that one model, and each of its members, got right.

    Attributes:
        version: that model's. Judging another one starts the count afresh.
    """

    def __init__(self, size: int, vectors: VectorStore) -> None:
        self._size, self._vectors = size, vectors
        self._ensemble: Hits = {}
        self._members: dict[str, Hits] = {}
        self._texts: dict[int, int] = {}  # Each label's text, as the gate tells texts apart.
        self.version = ""

    def __len__(self) -> int:
        return len(self._ensemble)

    @property
    def ensemble(self) -> float | None:
        """None until there is a label to judge by."""
        return _share(self._ensemble) if self._ensemble else None

    @property
    def members(self) -> dict[str, float]:
        """For each member of the model."""
        return {name: _share(hits) for name, hits in self._members.items() if hits}

    @property
    def random_needed(self) -> int:
        """How many more random picks the gate needs before it can judge a challenger."""
        return max(0, FEWEST_NEW_SAMPLED - len(set(self._texts.values())))

    def judge(
        self, model: "Model", examples: LabelledTexts, fingerprints: Mapping[str, int]
    ) -> None:
        """Score the examples that are a fair test of the model. `fingerprints` is by post id."""
        if model.version != self.version:
            self.version, self._ensemble, self._members, self._texts = model.version, {}, {}, {}
        rows = fair_rows(model, examples)
        if not rows:
            return
        texts, truth = [examples.texts[at] for at in rows], np.take(examples.labels, rows)
        keys = [fingerprints[examples.ids[at]] for at in rows]
        groups = analyser.fingerprints(model.scorer.analyser.analyse(texts)).tolist()
        self._texts.update(zip(keys, groups, strict=True))
        with reusing_vectors(self._vectors):
            predicted, by_member = model.predict(texts), model.member_probabilities(texts)
        self._add(self._ensemble, keys, predicted == truth)
        for name, probabilities in by_member.items():
            hits = model.classes_[model.decide(probabilities)] == truth
            self._add(self._members.setdefault(name, {}), keys, hits)

    def keep_only(self, fingerprints: Collection[int]) -> None:
        """Forget the other labels: they were withdrawn, corrected or pushed out."""
        self._texts = {key: text for key, text in self._texts.items() if key in fingerprints}
        for hits in (self._ensemble, *self._members.values()):
            for key in [key for key in hits if key not in fingerprints]:
                del hits[key]

    def _add(self, hits: Hits, keys: list[int], right: np.ndarray) -> None:
        hits.update(zip(keys, right.tolist(), strict=True))
        for key in list(hits)[: -self._size]:
            del hits[key]


def fair_rows(model: "Model", examples: LabelledTexts) -> list[int]:
    """The examples that were sampled at random, and that the model has not learnt from."""
    if not examples.texts:
        return []
    return np.flatnonzero(np.asarray(examples.sampled) & ~model.has_seen(examples.texts)).tolist()


def _share(hits: Hits) -> float:
    return sum(hits.values()) / len(hits)
