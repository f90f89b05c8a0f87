"""Adapting a base model to a user's labels, without the base's training data."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from ensemble.classes import encode_labels
from ensemble.combine.measures import assign_folds, log_of
from ensemble.effort import Effort
from ensemble.encoder.reuse import reusing_vectors
from ensemble.errors import InputError, NotEnoughLabelsError
from ensemble.estimator import BMAClassifier
from ensemble.fitting import Examples, Recipe, fit_ensemble
from ensemble.members import ENCODER
from ensemble.members.bag_options import BagOptions
from ensemble.members.corpus import Corpus
from ensemble.members.encoded import regression
from ensemble.members.forms import Head
from ensemble.members.member import MemberOptions
from ensemble.model import Model, fitted_model
from ensemble.naming import resolve_members
from ensemble.progress import Progress, in_steps, silent
from ensemble.storage.archive import Archive
from ensemble.storage.contents import HeldOut
from ensemble.text.analyser import fingerprints

# The CRF and the SVM are left out: they would double the time, and selection seldom keeps them.
CANDIDATES = ("base", "adapter", "nb", "nbsvm", "embedding")
FEWEST_OF_A_CLASS = 3
FEWEST_SAMPLED = 10
FEWEST_TARGETS = 10

Towards = Sequence[tuple[str, Any]]
"""Texts with a target marked, each with the label towards that target."""


def adapt(
    model: Model | BMAClassifier,
    texts: Iterable[str],
    labels: Iterable[Any],
    sampled: Iterable[bool] | None = None,
    seed: int = 0,
    progress: Progress = silent,
    *,
    members: Sequence[Any] | None = None,
    towards: Towards = (),
    **bag: Any,
) -> Model:
    """A new model from a base and some labels. An adapted `model` lends its own base.

    Both efforts are fitted, and the result is at the effort of `model`.

    Args:
        sampled: whether each text was picked at random, as all are by default. One picked because
            a model was wrong or unsure trains the members, but would mislead their calibration.
        members: the candidates, as `BMAClassifier` takes them, in place of the usual ones.
        towards: labels for single brands. They correct `target_probabilities`.
        bag: for lstm and bilstm members, `BMAClassifier`'s `bag_size`, `bag_rule`, `epochs`,
            `vectors` and `checkpoints`.

    Raises:
        NotEnoughLabelsError: if a class, or the random sample, is too small.
    """
    model = fitted_model(model)
    base = model.base or model
    with reusing_vectors():
        examples = base_examples(base, texts, labels, sampled, progress)
        return fit_on_base(base, examples, seed, progress, members, BagOptions(**bag), towards)


def base_examples(
    base: Model,
    texts: Iterable[str],
    labels: Iterable[Any],
    sampled: Iterable[bool] | None,
    progress: Progress = silent,
) -> Examples:
    """Labelled texts as the base reads them, with its scores."""
    analysis, classes = base.scorer.analyser.analyse(texts), base.classes_.tolist()
    flags = np.ones(len(analysis), bool) if sampled is None else np.fromiter(sampled, bool)
    if len(flags) != len(analysis):
        raise InputError(f"`sampled` has {len(flags)} values. Give {len(analysis)}, one a text.")
    targets = encode_labels(labels, classes, len(analysis))
    quick = log_of(base.at("fast").scorer.score(analysis)[0])
    base_scores: dict[Effort, np.ndarray] = {"fast": quick, "full": quick}
    if base.encoders:
        parts, done = [], 0
        for step in in_steps(analysis.texts, "Encoding", progress):
            rows, done = np.arange(done, done + len(step)), done + len(step)
            parts.append(base.at("full").scorer.score(analysis.take(rows))[0])
        base_scores["full"] = log_of(np.concatenate(parts))
    return Examples(
        Corpus.of(analysis, base.archive.contents.text, classes, base_scores),
        classes,
        targets,
        groups=fingerprints(analysis),
        sampled=flags,
        weights=np.ones(len(analysis)),
    )


def fit_on_base(
    base: Model,
    examples: Examples,
    seed: int,
    progress: Progress,
    members: Sequence[Any] | None = None,
    bag: BagOptions | None = None,
    towards: Towards = (),
) -> Model:
    """Fit the candidates on examples from `base_examples`, and select among them."""
    require_enough(examples)
    usual = (*CANDIDATES, ENCODER) if base.encoders else CANDIDATES
    names, supplied = resolve_members(
        usual if members is None or not len(members) else members, base
    )
    options = MemberOptions(
        words_only=not examples.corpus.text.pairs,
        seed=seed % 2**31,
        bag=bag or BagOptions(),
        supplied=supplied,
    )
    recipe = Recipe(names, options, keep_held_out=True)
    contents = fit_ensemble(recipe, examples, progress, bool(base.encoders))
    contents.seen = np.unique(examples.groups)
    if contents.full and len(towards) >= FEWEST_TARGETS and base.at("full").reads_targets:
        contents.full.towards, contents.full.towards_held_out = _correction(
            Model(Archive.of(contents, base.archive), "full"), towards
        )
    return Model(Archive.of(contents, base.archive), base.effort)


def _correction(adapted: Model, towards: Towards) -> tuple[Head, HeldOut]:
    """What labels for single brands add to the scores that a model gives their targets.

    With it comes how the score of each of those targets would differ without its own label.
    """
    marked, encoder = [text for text, _ in towards], adapted.encoders[0]
    classes = adapted.classes_.tolist()
    vectors = encoder.vectors(marked, towards=True)
    targets = encode_labels((label for _, label in towards), classes, len(marked))
    offsets = log_of(adapted.target_probabilities(marked))

    def fit(rows: np.ndarray) -> Head:
        count = int(rows.sum())
        weights, bias = regression(
            vectors[rows],
            np.empty((count, 0)),
            targets[rows],
            np.ones(count),
            len(classes),
            offsets=offsets[rows],
        )
        return Head(encoder=encoder, weights=weights.astype(np.float32), bias=bias)

    head = fit(np.ones(len(marked), bool))
    groups = fingerprints(adapted.scorer.analyser.analyse(marked))
    folds, scores = assign_folds(targets, groups, Recipe.folds, 0), np.zeros_like(offsets)
    for fold in np.unique(folds):
        if (others := folds != fold).any():
            scores[~others] = fit(others).scores(vectors[~others])
    return head, HeldOut.of(groups, scores - head.scores(vectors))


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
