"""A fitted ensemble: what `load` returns, and what the stream serves."""

import os
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from ensemble.classes import polarity
from ensemble.combine.calibration import decide
from ensemble.combine.measures import log_of
from ensemble.errors import InputError, ModelFileError
from ensemble.explanation import Explanation, Vote, word_effects
from ensemble.scoring.scorer import Scorer
from ensemble.storage.archive import Archive
from ensemble.text.fingerprints import fingerprints

STARTER_FILE = Path(__file__).parent / "starter" / "starter.model"


class Model:
    """Scores texts. It never changes, and threads may share it.

    Get one from `ensemble.load`, `ensemble.adapt` or a fitted `BMAClassifier`'s `model_`.

    Attributes:
        classes_: the labels, in the order of the columns of `predict_proba`.
        version: a short id that derives from the model's content.
    """

    def __init__(self, archive: Archive) -> None:
        self.archive = archive
        self.version = archive.version
        self.classes_ = np.array(archive.contents.classes)
        layers = [archive.base, archive] if archive.base else [archive]
        self.scorer = Scorer(archive.contents.text, [layer.contents.mixture for layer in layers])

    def __repr__(self) -> str:
        return f"<Model {self.version}: {', '.join(self.member_weights)}>"

    def __reduce__(self) -> tuple[Any, ...]:
        # For joblib and copy: the compiled scorer refers to its members by identity.
        return Model, (self.archive,)

    def predict_proba(self, texts: Iterable[str]) -> np.ndarray:
        """Calibrated probabilities: (texts, classes). Batches are far faster than single texts."""
        return self.scorer.probabilities(texts)

    def decide(self, probabilities: np.ndarray) -> np.ndarray:
        """The position in `classes_` of each label. Class offsets make it differ from argmax."""
        return decide(probabilities, self.archive.contents.offsets)

    def predict(self, texts: Iterable[str]) -> np.ndarray:
        """The label of each text."""
        return self.classes_[self.decide(self.predict_proba(texts))]

    @property
    def member_weights(self) -> dict[str, float]:
        """The selected members and their BMA weights, which sum to one."""
        return {member.name: member.weight for member in self.archive.contents.mixture.members}

    def member_probabilities(self, texts: Iterable[str]) -> dict[str, np.ndarray]:
        """Each member's calibrated probabilities: (texts, classes)."""
        return dict(zip(self.member_weights, self.scorer.member_probabilities(texts), strict=True))

    def explain(self, text: str) -> Explanation:
        """Each member's vote and weight, and the words that moved the result."""
        probabilities = self.predict_proba([text])[0]
        signs = polarity(self.classes_)
        if not signs.min() < 0 < signs.max():
            # The classes are not opposed sentiments, so set the chosen one against the rest.
            signs = np.where(np.arange(len(signs)) == self.decide(probabilities), 1, -1)

        def log_odds(texts: list[str]) -> np.ndarray:
            chances = self.predict_proba(texts)
            return log_of(chances @ (signs > 0)) - log_of(chances @ (signs < 0))

        votes = [
            Vote(name, self.member_weights[name], *self._verdict(member[0]))
            for name, member in self.member_probabilities([text]).items()
        ]
        return Explanation(*self._verdict(probabilities), votes, word_effects(text, log_odds))

    def _verdict(self, probabilities: np.ndarray) -> tuple[Any, dict[str, float]]:
        names = map(str, self.classes_)
        label = self.classes_[self.decide(probabilities)].item()
        return label, dict(zip(names, probabilities.round(6).tolist(), strict=True))

    @cached_property
    def base(self) -> "Model | None":
        """The model that this one was adapted from."""
        return Model(self.archive.base) if self.archive.base else None

    def has_seen(self, texts: Iterable[str]) -> np.ndarray:
        """Whether each text, or a copy, was among the labels that this model was adapted with."""
        seen = self.archive.contents.seen
        found = fingerprints(self.scorer.analyser.analyse(texts))
        return np.zeros(len(found), bool) if seen is None else np.isin(found, seen)

    def describe(self) -> dict[str, Any]:
        """The version, members, weights, selection trace, counts and scores, ready for JSON."""
        contents, base = self.archive.contents, self.archive.base
        return {
            "version": self.version,
            "base": base.version if base else None,
            "classes": list(contents.classes),
            "members": [
                {"name": member.name, "weight": member.weight, "f1": member.f1}
                for member in contents.mixture.members
            ],
            "counts": dict(zip(map(str, contents.classes), contents.counts, strict=True)),
            "scores": dict(contents.scores),
            "selection": msgspec.to_builtins(contents.selection),
        }

    def to_bytes(self) -> bytes:
        """The model file."""
        return self.archive.to_bytes()

    @classmethod
    def from_bytes(cls, data: bytes) -> "Model":
        """Read a model file. That never runs code from it."""
        return cls(Archive.from_bytes(data, "The model"))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model file. A reader sees the old file or the new one, never a part."""
        path = Path(path)
        partial = path.parent / f".{path.name}.{os.getpid()}.partial"
        try:
            try:
                partial.write_bytes(self.to_bytes())
                partial.replace(path)
            finally:
                partial.unlink(missing_ok=True)
        except OSError as error:
            raise InputError(
                f"Cannot write {path}: {error.strerror}. Choose a file in a writable folder."
            ) from error


def fitted_model(model: object) -> Model:
    """A model, or the one inside a fitted estimator."""
    inner = getattr(model, "model_", model)
    if not isinstance(inner, Model):
        raise InputError(
            f"Expected a model or a fitted BMAClassifier, not {model!r}. Fit it first."
        )
    return inner


def load(path: str | os.PathLike[str] | None = None) -> Model:
    """Read a model file. No path, or just "starter", gives the English starter model."""
    path = STARTER_FILE if path is None or os.fspath(path) == "starter" else Path(path)
    try:
        data = path.read_bytes()
    except OSError as error:
        raise ModelFileError(
            f"Cannot read the model file {path}: {error.strerror}. Check the path."
        ) from error
    return Model(Archive.from_bytes(data, str(path)))
