"""Adapting a base model to a user's labels, without the base's training data."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ensemble.adaptation.lessons import Lessons
from ensemble.adaptation.targets import fit_correction
from ensemble.branch import Branch
from ensemble.classes import encode_labels
from ensemble.combine.measures import log_of
from ensemble.effort import Effort
from ensemble.errors import NotEnoughLabelsError
from ensemble.fitting import Examples, Recipe, fit_ensemble
from ensemble.members import ENCODER
from ensemble.members.bag_options import BagOptions
from ensemble.members.corpus import Corpus
from ensemble.members.member import MemberOptions
from ensemble.minimums import FEWEST_OF_A_CLASS
from ensemble.naming import resolve_members
from ensemble.progress import Progress, in_steps, silent
from ensemble.storage.archive import Archive
from ensemble.text.analyser import fingerprints
from ensemble.text.vectors import bundled_vectors
from ensemble.text.word_table import piece_keys

# The CRF and the SVM are left out: they would double the time, and selection seldom keeps them.
CANDIDATES = ("base", "adapter", "nb", "nbsvm")
FEWEST_SAMPLED = 10
FEWEST_TARGETS = 10


def base_examples(base: Branch, lessons: Lessons, progress: Progress = silent) -> Examples:
    """Labelled texts as the base reads them, with its scores.

    Raises:
        NotEnoughLabelsError: if a class, or the random sample, is too small.
    """
    analysis, classes = base.scorer.analyser.analyse(lessons.texts), base.classes_.tolist()
    targets = encode_labels(lessons.labels, classes, len(analysis))
    require_enough(classes, targets, lessons.sampled)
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
        sampled=lessons.sampled,
        weights=np.ones(len(analysis)),
    )


def fit_on_base(
    base: Branch,
    examples: Examples,
    seed: int,
    progress: Progress,
    members: Sequence[Any] | None = None,
    bag: BagOptions | None = None,
    lessons: Lessons | None = None,
) -> Branch:
    """Fit the candidates on examples from `base_examples`, and select among them.

    A branch that may serve is also given its `lessons`, for their languages and single brands.
    """
    require_enough(examples.classes, examples.targets, examples.sampled)
    names, supplied = resolve_members(
        _usual_candidates(base) if members is None or not len(members) else members, base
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
    contents.languages = lessons.languages if lessons else None
    has_targets = lessons and len(lessons.towards) >= FEWEST_TARGETS
    if lessons and has_targets and contents.full and base.at("full").reads_targets:
        contents.full.towards, contents.full.towards_held_out = fit_correction(
            Branch(Archive.of(contents, base.archive), "full"), lessons
        )
    return Branch(Archive.of(contents, base.archive), base.effort)


def _usual_candidates(base: Branch) -> list[str]:
    # The bundled vectors are English, and say nothing of a base that has other word pieces.
    pieces = base.archive.contents.text.piece_keys
    has_vectors = 2 * np.isin(pieces, piece_keys(bundled_vectors().pieces)).sum() > len(pieces)
    return [*CANDIDATES, *["embedding"] * int(has_vectors), *[ENCODER] * bool(base.encoders)]


def require_enough(classes: list[Any], targets: np.ndarray, is_sampled: np.ndarray) -> None:
    """Raise NotEnoughLabelsError, saying what is missing, unless a model can be adapted."""
    counts = zip(classes, np.bincount(targets, minlength=len(classes)), strict=True)
    if scarce := [f"{count} {label}" for label, count in counts if count < FEWEST_OF_A_CLASS]:
        raise NotEnoughLabelsError(
            f"Too few labels of a class to train on: {', '.join(scarce)}. Each of the base "
            f"model's classes needs at least {FEWEST_OF_A_CLASS}; label more of them."
        )
    if (sampled := is_sampled.sum()) < FEWEST_SAMPLED:
        raise NotEnoughLabelsError(
            f"Too few labels of posts picked at random: {sampled}. Calibration needs at least "
            f"{FEWEST_SAMPLED}, since corrections are no fair sample; label more random posts."
        )
