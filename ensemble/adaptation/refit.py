"""Adapting a base model to a user's labels, without the base's training data."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from ensemble.classes import encode_labels
from ensemble.combine.measures import log_of
from ensemble.errors import InputError, NotEnoughLabelsError
from ensemble.estimator import BMAClassifier, candidate_names
from ensemble.fitting import Examples, Recipe, fit_ensemble
from ensemble.members.bag_options import BagOptions
from ensemble.members.corpus import Corpus
from ensemble.members.member import MemberOptions
from ensemble.model import Model, fitted_model
from ensemble.progress import Progress, silent
from ensemble.storage.archive import Archive
from ensemble.text.fingerprints import fingerprints

# The CRF and the SVM are left out: they would double the time, and selection seldom keeps them.
CANDIDATES = ("base", "adapter", "nb", "nbsvm", "embedding")
FEWEST_OF_A_CLASS = 3
FEWEST_SAMPLED = 10


def adapt(
    model: Model | BMAClassifier,
    texts: Iterable[str],
    labels: Iterable[Any],
    sampled: Iterable[bool] | None = None,
    seed: int = 0,
    progress: Progress = silent,
    *,
    members: Sequence[str] | None = None,
    **bag: Any,
) -> Model:
    """A new model from a base and some labels. An adapted `model` lends its own base.

    Args:
        sampled: whether each text was picked at random, as all are by default. One picked because
            a model was wrong or unsure trains the members, but would mislead their calibration.
        members: the candidates' names, in place of the usual ones.
        bag: for lstm and bilstm members, `BMAClassifier`'s `bag_size`, `bag_rule`, `epochs`,
            `vectors` and `checkpoints`.

    Raises:
        NotEnoughLabelsError: if a class, or the random sample, is too small.
    """
    model = fitted_model(model)
    base = model.base or model
    examples = base_examples(base, texts, labels, sampled)
    return fit_on_base(base, examples, seed, progress, members or CANDIDATES, BagOptions(**bag))


def base_examples(
    base: Model, texts: Iterable[str], labels: Iterable[Any], sampled: Iterable[bool] | None
) -> Examples:
    """Labelled texts as the base reads them, with its scores."""
    analysis, classes = base.scorer.analyser.analyse(texts), base.classes_.tolist()
    flags = np.ones(len(analysis), bool) if sampled is None else np.fromiter(sampled, bool)
    if len(flags) != len(analysis):
        raise InputError(f"`sampled` has {len(flags)} values. Give {len(analysis)}, one a text.")
    base_scores = log_of(base.scorer.score(analysis)[0])
    return Examples(
        Corpus.of(analysis, base.archive.contents.text, base_scores),
        classes,
        encode_labels(labels, classes, len(analysis)),
        groups=fingerprints(analysis),
        sampled=flags,
        weights=np.ones(len(analysis)),
    )


def fit_on_base(
    base: Model,
    examples: Examples,
    seed: int,
    progress: Progress,
    members: Sequence[str] = CANDIDATES,
    bag: BagOptions | None = None,
) -> Model:
    """Fit the candidates on examples from `base_examples`, and select among them."""
    require_enough(examples)
    options = MemberOptions(
        words_only=not examples.corpus.text.pairs, seed=seed % 2**31, bag=bag or BagOptions()
    )
    contents = fit_ensemble(Recipe(candidate_names(members), options), examples, progress)
    contents.seen = np.unique(examples.groups)
    return Model(Archive.of(contents, base.archive))


def require_enough(examples: Examples) -> None:
    """Raise NotEnoughLabelsError, saying what is missing, unless a model can be adapted."""
    counts = zip(examples.classes, examples.class_counts(), strict=True)
    if scarce := [f"{count} {label}" for label, count in counts if count < FEWEST_OF_A_CLASS]:
        raise NotEnoughLabelsError(
            f"Too few labels of a class to train on: {', '.join(scarce)}. Each of the base "
            f"model's classes needs at least {FEWEST_OF_A_CLASS}; label more of them."
        )
    if (sampled := examples.sampled.sum()) < FEWEST_SAMPLED:
        raise NotEnoughLabelsError(
            f"Too few labels of posts picked at random: {sampled}. Calibration needs at least "
            f"{FEWEST_SAMPLED}, since corrections are no fair sample; label more random posts."
        )
