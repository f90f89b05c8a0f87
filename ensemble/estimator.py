"""The ensemble as a scikit-learn estimator."""

import os
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any, Self, get_args

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags, check_random_state
from sklearn.utils.validation import check_is_fitted

from ensemble.classes import encode_labels, ordered_classes
from ensemble.combine.selection import CRITERIA
from ensemble.errors import InputError, NotEnoughLabelsError
from ensemble.fitting import Examples, Recipe, fit_ensemble
from ensemble.members import member_class, member_name
from ensemble.members.corpus import Corpus
from ensemble.members.member import MemberOptions
from ensemble.model import Model
from ensemble.presets import PRESETS, Preset
from ensemble.progress import Progress, silent
from ensemble.storage.archive import Archive
from ensemble.text.analyser import Analyser, TextSettings
from ensemble.text.fingerprints import fingerprints
from ensemble.text.lexicon import default_lexicon
from ensemble.text.vectors import bundled_vectors
from ensemble.text.weighting import Weighting

_OBJECTIVES = ("accuracy", "macro_f1", "macro_recall")


class BMAClassifier(ClassifierMixin, BaseEstimator):
    """Bayesian Model Averaging over selected members, for raw strings and two or more classes.

    After Fersini, Messina and Pozzi, "Sentiment analysis: Bayesian Ensemble Learning" (2014).

    Args:
        preset: "default", or "paper" for that paper's five members on plain unigrams. It supplies
            each setting that is left as None.
        members: the candidates' names.
        criterion: how a member's contribution is measured: "removal", "conditional" or "literal".
        objective: what `predict` aims for: "accuracy", "macro_f1" or "macro_recall".
        weighting: "boolean", "tf" or "tfidf".
        lexicon: each word's valence, from -4 to 4. None is VADER's lexicon.
        cv: the number of folds that weigh and select the members.
        random_state: seeds the folds and the solvers.

    Attributes:
        classes_: the sorted labels.
        model_: the fitted `Model`.
    """

    def __init__(
        self,
        preset: str = "default",
        *,
        members: Sequence[str] | None = None,
        criterion: str | None = None,
        objective: str | None = None,
        weighting: Weighting = "boolean",
        lexicon: Mapping[str, float] | None = None,
        cv: int = 5,
        random_state: int | None = 0,
    ) -> None:
        self.preset = preset
        self.members = members
        self.criterion = criterion
        self.objective = objective
        self.weighting = weighting
        self.lexicon = lexicon
        self.cv = cv
        self.random_state = random_state

    def fit(self, X: Iterable[str], y: Iterable[Any], *, progress: Progress = silent) -> Self:
        """Fit, weigh and select the members on texts `X` and labels `y`."""
        recipe = make_recipe(self)
        contents = fit_ensemble(recipe, make_examples(self, X, y), progress)
        self.model_ = Model(Archive.of(contents))
        self.classes_ = self.model_.classes_
        return self

    def predict_proba(self, X: Iterable[str]) -> np.ndarray:
        """Calibrated probabilities: (texts, classes)."""
        check_is_fitted(self)
        return self.model_.predict_proba(X)

    def predict(self, X: Iterable[str]) -> np.ndarray:
        """The label of each text. Class offsets make it differ from the likeliest class."""
        check_is_fitted(self)
        return self.model_.predict(X)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a model file, for `ensemble.load` and the stream."""
        check_is_fitted(self)
        self.model_.save(path)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.string, tags.input_tags.two_d_array = True, False
        return tags


def make_recipe(estimator: BMAClassifier) -> Recipe:
    """The estimator's settings, checked and filled in from its preset."""
    preset = _preset(estimator)
    if not isinstance(estimator.cv, int | np.integer) or estimator.cv < 2:
        raise InputError(f"cv is {estimator.cv!r}. Give a number of folds, 2 or more.")
    seed = estimator.random_state
    if not isinstance(seed, int):
        seed = int(check_random_state(seed).randint(2**31))
    members = candidate_names(preset.members if estimator.members is None else estimator.members)
    if dependent := [name for name in members if member_class(name).needs_base]:
        raise InputError(f"The member {dependent[0]!r} needs a base model. Adapt one, or omit it.")
    _one_of("weighting", estimator.weighting, get_args(Weighting))
    return Recipe(
        members=members,
        options=MemberOptions(estimator.weighting, preset.words_only, seed % 2**31),
        criterion=_one_of("criterion", estimator.criterion or preset.criterion, CRITERIA),
        objective=_one_of("objective", estimator.objective or preset.objective, _OBJECTIVES),
        folds=estimator.cv,
    )


def make_examples(
    estimator: BMAClassifier, texts: Iterable[str], labels: Iterable[Any]
) -> Examples:
    """Labelled texts, analysed as the estimator's settings say."""
    preset, labels = _preset(estimator), list(labels)
    classes = ordered_classes(labels)
    if len(classes) < 2:
        raise NotEnoughLabelsError(
            f"Fitting needs two classes or more, and the labels hold {classes or 'none'}. "
            "Add examples of another class."
        )
    text = TextSettings.build(
        default_lexicon() if estimator.lexicon is None else estimator.lexicon,
        bundled_vectors().pieces,
        preset.negation_scope,
        pairs=not preset.words_only,
    )
    analysis = Analyser(text).analyse(texts)
    return Examples(
        Corpus.of(analysis, text),
        classes,
        encode_labels(labels, classes, len(analysis)),
        groups=fingerprints(analysis),
        sampled=np.ones(len(analysis), bool),
        weights=np.ones(len(analysis)),
    )


def candidate_names(members: Sequence[str]) -> list[str]:
    """Distinct names from the table of members, given as a list or separated by commas."""
    names = members.split(",") if isinstance(members, str) else members
    if not len(names):
        raise InputError("The list of members is empty. Name at least one.")
    return list(dict.fromkeys(map(member_name, names)))


def _preset(estimator: BMAClassifier) -> Preset:
    return PRESETS[_one_of("preset", estimator.preset, PRESETS)]


def _one_of(setting: str, value: str, choices: Collection[str]) -> str:
    if value not in choices:
        raise InputError(f"There is no {setting} {value!r}. Choose from: {', '.join(choices)}.")
    return value
