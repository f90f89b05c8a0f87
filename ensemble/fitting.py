"""Fitting an ensemble: cross-validate the members, weigh and select them, then fit on everything."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from ensemble.combine.bma import fold_f1
from ensemble.combine.calibration import Calibration, decide, fit_calibration, fit_offsets
from ensemble.combine.folds import assign_folds
from ensemble.combine.measures import label_scores
from ensemble.combine.selection import Candidates, backward_elimination
from ensemble.errors import NotEnoughLabelsError
from ensemble.members import member_class
from ensemble.members.corpus import Corpus
from ensemble.members.member import Member, MemberOptions
from ensemble.progress import Progress, silent
from ensemble.scoring.mixture import Mixture, WeightedMember
from ensemble.storage.contents import Contents


@dataclass(frozen=True)
class Recipe:
    """How to fit.

    Attributes:
        objective: what the class offsets serve: accuracy, macro_f1 or macro_recall.
    """

    members: Sequence[str]
    options: MemberOptions
    criterion: str = "removal"
    objective: str = "macro_f1"
    folds: int = 5


@dataclass(frozen=True)
class Examples:
    """Labelled texts.

    Attributes:
        targets: positions in `classes`.
        groups: equal for copies of one text.
        sampled: whether an example is a fair sample of the texts that will be scored. All
            examples train, but only these calibrate, weigh and select.
        weights: how much each example counts in training.
    """

    corpus: Corpus
    classes: list[Any]
    targets: np.ndarray
    groups: np.ndarray
    sampled: np.ndarray
    weights: np.ndarray

    def take(self, rows: np.ndarray) -> "Examples":
        """The examples at the given positions."""
        columns = self.targets, self.groups, self.sampled, self.weights
        return Examples(self.corpus.take(rows), self.classes, *(part[rows] for part in columns))

    def class_counts(self) -> list[int]:
        """The number of examples of each class."""
        return np.bincount(self.targets, minlength=len(self.classes)).tolist()


def fit_member(name: str, options: MemberOptions, examples: Examples) -> Member:
    """One member, fitted."""
    return member_class(name)(options).fit(examples.corpus, examples.targets, examples.weights)


def make_folds(examples: Examples, count: int, seed: int) -> np.ndarray:
    """A fold for each example, such that every class is left to train on whichever is held out."""
    # Where a class has only copies of one text, splitting them is the only way to fit at all.
    for groups in (examples.groups, np.arange(len(examples.targets))):
        folds = assign_folds(examples.targets, groups, count, seed)
        spread = [len(set(folds[examples.targets == n])) for n in range(len(examples.classes))]
        if min(spread) > 1:
            return folds
    rare = examples.classes[int(np.argmin(spread))]
    raise NotEnoughLabelsError(
        f"The class {rare!r} has fewer than 2 examples. Label more of it, or leave it out."
    )


def out_of_fold_scores(
    recipe: Recipe, examples: Examples, folds: np.ndarray, progress: Progress = silent
) -> np.ndarray:
    """(members, texts, classes): each member's scores for the texts that it was not fitted on."""
    scores = np.empty((len(recipe.members), len(folds), len(examples.classes)))
    numbers = np.unique(folds)
    for position, name in enumerate(recipe.members):
        for done, fold in enumerate(numbers, position * len(numbers)):
            progress(f"Cross-validating {name}", done, len(scores) * len(numbers))
            member = fit_member(name, recipe.options, examples.take(np.flatnonzero(folds != fold)))
            held_out = np.flatnonzero(folds == fold)
            scores[position, held_out] = member.scores(examples.corpus.take(held_out))
    return scores


def weigh_members(
    names: Sequence[str], scores: np.ndarray, targets: np.ndarray, folds: np.ndarray
) -> tuple[Candidates, list[Calibration]]:
    """Calibrate members' out-of-fold scores, and measure their F1."""
    calibrations = [fit_calibration(member, targets) for member in scores]
    probabilities = np.array(list(map(Calibration.apply, calibrations, scores)))
    f1 = np.array([fold_f1(member, targets, folds) for member in probabilities])
    return Candidates(list(names), probabilities, f1, targets), calibrations


# The solvers' matrices are too small to gain from threads, which would slow a scorer nearby.
@threadpool_limits.wrap(limits=1)
def fit_ensemble(recipe: Recipe, examples: Examples, progress: Progress = silent) -> Contents:
    """Everything that a model file holds."""
    folds = make_folds(examples, recipe.folds, recipe.options.seed)
    scores = out_of_fold_scores(recipe, examples, folds, progress)

    progress("Selecting members", 0, 1)
    sampled = examples.sampled
    targets = examples.targets[sampled]
    candidates, calibrations = weigh_members(
        recipe.members, scores[:, sampled], targets, folds[sampled]
    )
    selection = backward_elimination(candidates, recipe.criterion)
    chosen = tuple(map(candidates.names.index, selection.members))

    members: list[WeightedMember] = []
    for position, weight in zip(chosen, candidates.weights(chosen).tolist(), strict=True):
        name = candidates.names[position]
        progress(f"Fitting {name}", len(members), len(chosen))
        members.append(
            WeightedMember(
                name=name,
                weight=weight,
                f1=float(candidates.f1[position]),
                calibration=calibrations[position],
                form=fit_member(name, recipe.options, examples).export(),
            )
        )
    combined = candidates.combined(chosen)
    offsets = fit_offsets(combined, targets, recipe.objective)
    measured = label_scores(targets, decide(combined, offsets), len(examples.classes))
    return Contents(
        classes=examples.classes,
        text=examples.corpus.text,
        mixture=Mixture(members=members, calibration=candidates.calibration(chosen)),
        offsets=offsets,
        selection=selection,
        counts=examples.class_counts(),
        scores=measured | {"log_loss": candidates.log_loss(chosen)},
    )
