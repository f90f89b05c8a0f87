"""Fitting an ensemble: cross-validate, weigh and select the members, then fit on everything."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import count
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from ensemble.combine.bma import fold_f1
from ensemble.combine.calibration import Calibration, decide, fit_calibration, fit_offsets
from ensemble.combine.candidates import Candidates
from ensemble.combine.measures import assign_folds, label_scores
from ensemble.combine.selection import SEARCHES, Budget
from ensemble.combine.trace import Selection
from ensemble.effort import Effort
from ensemble.errors import NotEnoughLabelsError
from ensemble.members import make_member
from ensemble.members.corpus import Corpus
from ensemble.members.forms import Form, Head
from ensemble.members.member import Member, MemberOptions
from ensemble.progress import Progress, silent
from ensemble.scoring.mixture import Mixture, WeightedMember
from ensemble.storage.contents import Contents, Full, HeldOut
from ensemble.timing import ScoringTimer

# What scores at the effort `fast` where every member that was asked for is an encoder.
_STAND_IN = "maxent"


@dataclass(frozen=True)
class Recipe:
    """How to fit.

    Attributes:
        objective: what the class offsets serve: accuracy, macro_f1 or macro_recall.
        stacking: fit the members' weights, instead of taking their F1.
        time_budget: the most microseconds that scoring a text may take.
        keep_held_out: keep the ensemble's out-of-fold probabilities in the model.
    """

    members: Sequence[str]
    options: MemberOptions
    criterion: str = "removal"
    objective: str = "macro_f1"
    folds: int = 5
    search: str = "backward"
    stacking: bool = False
    time_budget: float | None = None
    keep_held_out: bool = False


@dataclass(frozen=True)
class Examples:
    """Labelled texts.

    Attributes:
        targets: positions in `classes`.
        groups: equal for copies of one text.
        sampled: whether an example is a fair sample of the texts that will be scored. All
            examples train, but only these calibrate, weigh and select.
        weights: how much each example counts in training.
        specimens: texts like those that will be scored, to time the members on.
    """

    corpus: Corpus
    classes: list[Any]
    targets: np.ndarray
    groups: np.ndarray
    sampled: np.ndarray
    weights: np.ndarray
    specimens: Sequence[str] = ()

    def take(self, rows: np.ndarray) -> "Examples":
        """The examples at the given positions."""
        return replace(
            self,
            corpus=self.corpus.take(rows),
            targets=self.targets[rows],
            groups=self.groups[rows],
            sampled=self.sampled[rows],
            weights=self.weights[rows],
        )

    def timer(self) -> ScoringTimer:
        """What times the members that were fitted on these examples."""
        return ScoringTimer(self.corpus.text, len(self.classes), self.specimens)

    def class_counts(self) -> list[int]:
        """The number of examples of each class."""
        return np.bincount(self.targets, minlength=len(self.classes)).tolist()


def fit_member(name: str, options: MemberOptions, examples: Examples) -> Member:
    """One member, fitted."""
    return make_member(name, options).fit(examples.corpus, examples.targets, examples.weights)


def make_folds(examples: Examples, number: int, seed: int) -> np.ndarray:
    """A fold for each example, such that every class is left to train on whichever is held out."""
    # Where a class has only copies of one text, splitting them is the only way to fit at all.
    for groups in (examples.groups, np.arange(len(examples.targets))):
        folds = assign_folds(examples.targets, groups, number, seed)
        spread = [len(set(folds[examples.targets == n])) for n in range(len(examples.classes))]
        if min(spread) > 1:
            return folds
    rare = examples.classes[int(np.argmin(spread))]
    raise NotEnoughLabelsError(
        f"The class {rare!r} has fewer than 2 examples. Label more of it, or leave it out."
    )


def cross_validate(
    name: str,
    options: MemberOptions,
    examples: Examples,
    folds: np.ndarray,
    before_fit: Callable[[], None],
) -> tuple[np.ndarray, Member]:
    """A member's scores for the texts that it was not fitted on, and the last fold's member."""
    scores = np.empty((len(folds), len(examples.classes)))
    for fold in np.unique(folds):
        before_fit()
        member = fit_member(name, options, examples.take(np.flatnonzero(folds != fold)))
        scores[folds == fold] = member.scores(examples.corpus.take(np.flatnonzero(folds == fold)))
    return scores, member


def out_of_fold_scores(
    recipe: Recipe, examples: Examples, folds: np.ndarray, progress: Progress = silent
) -> np.ndarray:
    """(members, texts, classes): each member's scores for the texts that it was not fitted on."""
    options, fits = replace(recipe.options, progress=progress), len(np.unique(folds))
    scores = []
    for position, name in enumerate(recipe.members):
        member = make_member(name, options)
        own = member.out_of_bag_scores(examples.corpus, examples.targets, examples.weights)
        if own is None:
            stage, total = f"Cross-validating {name}", len(recipe.members) * fits
            step = stepper(progress, stage, total, done=position * fits)
            own = cross_validate(name, options, examples, folds, step)[0]
        scores.append(own)
    return np.array(scores)


def stepper(progress: Progress, stage: str, total: int, done: int = 0) -> Callable[[], None]:
    """A function to call before each step of a stage."""
    finished = count(done)
    return lambda: progress(stage, next(finished), total)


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
def fit_ensemble(
    recipe: Recipe, examples: Examples, progress: Progress = silent, slow_base: bool = False
) -> Contents:
    """Everything that a model file holds. Each effort is calibrated, weighed and selected apart.

    Args:
        slow_base: the base model has an effort `full` of its own.
    """
    fits = _Fits(recipe, examples, progress)
    quick = [name for name in recipe.members if not make_member(name, recipe.options).uses_encoder]
    has_full = slow_base or len(quick) < len(recipe.members)
    full = fits.ensemble(recipe.members, "full") if has_full else None
    fast = fits.ensemble(quick or [_STAND_IN], "fast")
    if full and not slow_base and not any(isinstance(m.form, Head) for m in full.mixture.members):
        # Selection kept no encoder, so one ensemble serves both efforts.
        fast, full = full, None
    return Contents(
        classes=examples.classes,
        text=examples.corpus.text,
        mixture=fast.mixture,
        offsets=fast.offsets,
        selection=fast.selection,
        counts=examples.class_counts(),
        scores=fast.scores,
        full=full,
        held_out=fast.held_out,
    )


def assemble(
    candidates: Candidates,
    calibrations: Sequence[Calibration],
    selection: Selection,
    forms: Sequence[Form],
    objective: str,
) -> Full:
    """The selected members, whose `forms` are given in order, as one calibrated ensemble."""
    chosen = tuple(map(candidates.names.index, selection.members))
    members = [
        WeightedMember(
            name=candidates.names[position],
            weight=weight,
            f1=float(candidates.f1[position]),
            calibration=calibrations[position],
            form=form,
        )
        for position, weight, form in zip(
            chosen, candidates.weights(chosen).tolist(), forms, strict=True
        )
    ]
    combined, targets = candidates.combined(chosen), candidates.targets
    offsets = fit_offsets(combined, targets, objective)
    measured = label_scores(targets, decide(combined, offsets), len(offsets))
    return Full(
        mixture=Mixture(members=members, calibration=candidates.calibration(chosen)),
        offsets=offsets,
        selection=selection,
        scores=measured | {"log_loss": candidates.log_loss(chosen)},
    )


class _Fits:
    """The members' fits. One that does not read the base is fitted once for both efforts."""

    def __init__(self, recipe: Recipe, examples: Examples, progress: Progress) -> None:
        self._recipe, self._examples, self._progress = recipe, examples, progress
        self._folds = make_folds(examples, recipe.folds, recipe.options.seed)
        self._scores: dict[tuple[str, bool], np.ndarray] = {}
        self._forms: dict[tuple[str, bool], Form] = {}

    def ensemble(self, names: Sequence[str], effort: Effort) -> Full:
        recipe, progress = self._recipe, self._progress
        examples = replace(self._examples, corpus=replace(self._examples.corpus, effort=effort))
        keys = {
            name: (name, effort == "full" and make_member(name, recipe.options).needs_base)
            for name in names
        }

        def forms(stage: str, wanted: Sequence[str]) -> list[Form]:
            options = replace(recipe.options, progress=progress)
            for done, name in enumerate(wanted):
                if keys[name] not in self._forms:
                    progress(f"{stage} {name}", done, len(wanted))
                    self._forms[keys[name]] = fit_member(name, options, examples).export()
            return [self._forms[keys[name]] for name in wanted]

        budget = None
        # First, so that a budget that cannot be met is refused before the long part.
        if recipe.time_budget is not None:
            budget = Budget(recipe.time_budget, examples.timer().costs(forms("Timing", names)))
        new = [name for name in names if keys[name] not in self._scores]
        found = out_of_fold_scores(replace(recipe, members=new), examples, self._folds, progress)
        self._scores.update(zip(map(keys.__getitem__, new), found, strict=True))

        progress("Selecting members", 0, 1)
        sampled = examples.sampled
        scores = np.array([self._scores[keys[name]][sampled] for name in names])
        candidates, calibrations = weigh_members(
            names, scores, examples.targets[sampled], self._folds[sampled]
        )
        candidates = replace(candidates, stacked=recipe.stacking)
        selection = SEARCHES[recipe.search](candidates, recipe.criterion, budget)
        chosen = forms("Fitting", selection.members)
        fitted = assemble(candidates, calibrations, selection, chosen, recipe.objective)
        if recipe.keep_held_out:
            every = [self._scores[keys[name]] for name in names]
            combined = candidates.combined(
                tuple(map(candidates.names.index, selection.members)),
                np.array(list(map(Calibration.apply, calibrations, every))),
            )
            fitted.held_out = HeldOut.of(examples.groups, combined)
        return fitted
