"""A fitted ensemble: what `load` returns, and what the stream serves."""

import os
from collections.abc import Callable, Iterable
from functools import cached_property
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from ensemble.combine.calibration import decide, softmax
from ensemble.combine.measures import log_of
from ensemble.effort import Effort, checked_effort
from ensemble.encoder.reuse import reusing_vectors
from ensemble.encoder.runtime import Encoder
from ensemble.errors import InputError, ModelFileError
from ensemble.explanation import Explanation, explain
from ensemble.frozen import FrozenClassifier
from ensemble.members.forms import Head
from ensemble.scoring.scorer import TextScorer, follow_post
from ensemble.storage.archive import Archive, FindEncoder
from ensemble.text.analyser import fingerprints
from ensemble.text.packed import as_text_list
from ensemble.text.targets import mark_each, unmark

STARTER_FILE = Path(__file__).parent / "starter" / "starter.model"
RETIRED_STARTERS = frozenset({"3d61ea085b65"})
"""The versions of the starters that earlier releases shipped."""


class Model(FrozenClassifier):
    """Scores texts. It never changes, and threads may share it.

    Get one from `ensemble.load`, `ensemble.adapt` or a fitted `BMAClassifier`'s `model_`.

    Attributes:
        classes_: the labels, in the order of the columns of `predict_proba`.
        version: a short id that derives from the model's content. Both efforts share it.
        effort: "fast" leaves any encoder out, and "full" takes every selected member.
    """

    def __init__(self, archive: Archive, effort: Effort = "fast") -> None:
        self.archive = archive
        self.version = archive.version
        self.classes_ = np.array(archive.contents.classes)
        self.effort = checked_effort(effort)
        self._layers = [layer.contents for layer in (archive.base, archive) if layer]
        self._ensemble = archive.contents.at(self.effort)
        mixtures = [layer.at(self.effort).mixture for layer in self._layers]
        self.scorer = TextScorer(archive.contents.text, mixtures)

    def __repr__(self) -> str:
        return f"<Model {self.version}: {', '.join(self.member_weights)}>"

    def __reduce__(self) -> tuple[Any, ...]:
        # For joblib and copy: the compiled scorer refers to its members by identity.
        return Model, (self.archive, self.effort)

    def at(self, effort: Effort) -> "Model":
        """The same model at an effort. It is made once, so this is cheap to call again."""
        return self if checked_effort(effort) == self.effort else self._other_effort

    @cached_property
    def _other_effort(self) -> "Model":
        return Model(self.archive, "full" if self.effort == "fast" else "fast")

    @property
    def encoders(self) -> list[Encoder]:
        """Those that `full` runs. With none, the two efforts are the same."""
        return self.archive.encoders

    def predict_proba(self, texts: Iterable[str]) -> np.ndarray:
        """Calibrated probabilities: (texts, classes). Batches are far faster than single texts."""
        return self.scorer.probabilities(texts)

    def decide(self, probabilities: np.ndarray) -> np.ndarray:
        """The position in `classes_` of each label. Class offsets make it differ from argmax."""
        return decide(probabilities, self._ensemble.offsets)

    def predict(self, texts: Iterable[str]) -> np.ndarray:
        """The label of each text."""
        return self.classes_[self.decide(self.predict_proba(texts))]

    @property
    def member_weights(self) -> dict[str, float]:
        """The selected members and their BMA weights, which sum to one."""
        return {member.name: member.weight for member in self._ensemble.mixture.members}

    def member_probabilities(self, texts: Iterable[str]) -> dict[str, np.ndarray]:
        """Each member's calibrated probabilities: (texts, classes)."""
        return dict(zip(self.member_weights, self.scorer.member_probabilities(texts), strict=True))

    @property
    def reads_targets(self) -> bool:
        """Whether `target_probabilities` works: at `full`, for the starter and what adapts it."""
        first = self._layers[0].full
        return self.effort == "full" and first is not None and first.towards is not None

    def target_probabilities(
        self, texts: Iterable[str], targets: Iterable[str] | None = None
    ) -> np.ndarray:
        """(texts, classes): the sentiment of each text towards its target, a name that it holds.

        Leave `targets` out for texts that are marked already; see `ensemble.text.targets`.
        """
        if not self.reads_targets:
            raise InputError(
                "Sentiment towards a target needs the starter, or a model adapted from it, at the "
                'effort "full". Use ensemble.load(path, effort="full").'
            )
        marked = as_text_list(texts) if targets is None else mark_each(texts, targets)
        with reusing_vectors():
            posts = list(map(unmark, marked))
            answers = self.predict_proba(posts)
            by_base = self.base.predict_proba(posts) if self.base else answers
            return self.targets_given(
                by_base, answers, lambda encoder: encoder.vectors(marked, towards=True)
            )

    def targets_given(
        self, by_base: np.ndarray, answers: np.ndarray, vectors: Callable[[Encoder], np.ndarray]
    ) -> np.ndarray:
        """Targets' probabilities, from their vectors and the base's and model's for their posts."""

        def corrected(head: Head | None, scores: np.ndarray | float) -> np.ndarray:
            if head is not None:
                scores = scores + head.scores(vectors(head.encoder))
            return softmax(np.asarray(scores))

        own, *corrections = (layer.full.towards if layer.full else None for layer in self._layers)
        probabilities = follow_post(corrected(own, 0.0), by_base, answers)
        for correction in corrections:
            probabilities = corrected(correction, log_of(probabilities))
        return probabilities

    def explain(self, text: str) -> Explanation:
        """Each member's vote and weight, the words that moved the result, and the reason."""
        with reusing_vectors():
            return explain(self, text)

    @cached_property
    def base(self) -> "Model | None":
        """The model that this one was adapted from."""
        return Model(self.archive.base, self.effort) if self.archive.base else None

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
            "effort": self.effort if contents.full else "full",
            "classes": list(contents.classes),
            "members": [
                {"name": member.name, "weight": member.weight, "f1": member.f1}
                for member in self._ensemble.mixture.members
            ],
            "counts": dict(zip(map(str, contents.classes), contents.counts, strict=True)),
            "scores": dict(self._ensemble.scores),
            "selection": msgspec.to_builtins(self._ensemble.selection),
        }

    def to_bytes(self, *, encoders: bool = True) -> bytes:
        """The model file. Without its `encoders`, opening it takes a `find_encoder`."""
        return self.archive.to_bytes(encoders)

    @classmethod
    def from_bytes(
        cls, data: bytes, effort: Effort = "fast", *, find_encoder: FindEncoder | None = None
    ) -> "Model":
        """Read a model file. That never runs code from it."""
        return cls(Archive.from_bytes(data, "The model", find_encoder), effort)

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


def load(path: str | os.PathLike[str] | None = None, effort: Effort = "fast") -> Model:
    """Read a model file. No path, or just "starter", gives the English starter model.

    At the effort "fast" the Boolean-feature members score alone. "full" adds the encoder, which is
    more often right and some hundreds of times slower.
    """
    path = STARTER_FILE if path is None or os.fspath(path) == "starter" else Path(path)
    try:
        data = path.read_bytes()
    except OSError as error:
        raise ModelFileError(
            f"Cannot read the model file {path}: {error.strerror}. Check the path."
        ) from error
    return Model(Archive.from_bytes(data, str(path)), effort)


def base_for(champion: Model) -> Model:
    """What a challenger is fitted on: the champion's base, or the starter that replaced it."""
    base = champion.base or champion
    return load(effort=champion.effort) if base.version in RETIRED_STARTERS else base
