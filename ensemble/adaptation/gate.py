"""The gate: a challenger replaces the champion only if it wins on labels that neither has seen."""

from collections import Counter

import msgspec
import numpy as np

from ensemble.adaptation.contradiction import find_contradiction
from ensemble.adaptation.lessons import Lessons
from ensemble.adaptation.refit import base_examples, fit_on_base
from ensemble.branch import Branch
from ensemble.combine.measures import assign_folds, label_scores, log_losses
from ensemble.errors import NotEnoughLabelsError
from ensemble.evaluation.intervals import paired_bootstrap
from ensemble.fitting import Examples
from ensemble.minimums import FEWEST_NEW_SAMPLED
from ensemble.progress import Progress
from ensemble.text.analyser import fingerprints

SIGNIFICANCE = 0.05

_JUDGES_ONE_IN = 3
# Of the texts that a champion learnt from, the share that must be at hand to fit its like again.
_ENOUGH_TO_REFIT = 0.9
_MOST_JUDGES = 3000
# With fewer, a challenger that is no worse would too often lose on every one by chance.
_FEWEST_JUDGES_OF_A_LANGUAGE = 8
_NO_BETTER_THAN_GUESSING = "It is not clearly better than guessing class frequencies."


class Decision(msgspec.Struct, kw_only=True):
    """The verdict, and the figures behind it, all measured on the `judged_on` held-out labels.

    Attributes:
        challenger: the version of the winner, once refitted on everything.
        baseline_log_loss: that of always predicting the class frequencies.
        p_champion, p_baseline: the share of bootstrap samples in which the challenger's log loss
            is no lower than theirs.
        contradiction: how the new labels contradict the champion wholesale, if they do.
            The gate takes labels as the truth, so somebody should look before a winner serves.
        branches: where labels came for two branches, the decision on each that was judged. The
            figures above are then those of the first that won, or else of the first.
        needs: for a branch whose labels are too few, what it lacks.
    """

    promoted: bool
    reason: str
    champion: str
    challenger: str | None
    trained_on: int
    judged_on: int
    champion_log_loss: float
    challenger_log_loss: float
    baseline_log_loss: float
    champion_macro_f1: float
    challenger_macro_f1: float
    champion_accuracy: float
    challenger_accuracy: float
    p_champion: float
    p_baseline: float
    contradiction: str | None = None
    branches: "dict[str, Decision]" = {}
    needs: dict[str, str] = {}


def challenge_branch(
    champion: Branch, base: Branch, lessons: Lessons, seed: int, progress: Progress
) -> tuple[Decision, Branch | None]:
    """Fit a challenger on `base` and judge it. A winner comes back refitted on all the labels.

    Both are judged at the champion's effort. Labels `towards` single brands teach only the winner.

    Raises:
        NotEnoughLabelsError: if there is too little to fit or to judge on. Wait for more.
    """
    examples = base_examples(base, lessons, progress)
    candidates = _distinct_sampled(examples)
    # In the champion's own way of telling texts apart, which another base need not share.
    texts = fingerprints(champion.scorer.analyser.analyse(lessons.texts))
    seen = champion.archive.contents.seen
    learnt = np.empty(0, np.uint64) if seen is None else seen
    new = candidates[~np.isin(texts[candidates], learnt)]
    old_base = champion.base if champion.base and champion.base.version != base.version else None
    # A move to a new starter need not wait for new labels, if the champion can be fitted again
    # without the judges.
    moves = old_base is not None and np.isin(learnt, texts).mean() >= _ENOUGH_TO_REFIT
    relabelled = (
        not moves
        and len(new) < FEWEST_NEW_SAMPLED <= len(candidates)
        and _learnt_other_labels(champion, base, examples.take(candidates), seed)
    )
    training, judges = _hold_out(examples, candidates if moves or relabelled else new, seed)
    defender = _fit_again(old_base, training, seed, progress) if old_base and moves else champion
    challenger = fit_on_base(base, training, seed, progress)
    decision, harm = _judge(defender, challenger, training, judges, seed, lessons)
    if harm and decision.promoted:
        decision.promoted, decision.reason = False, harm
    decision.champion = champion.version
    # A champion that learnt other labels for these texts is no measure of them, but its base is.
    reference, rows = (base, candidates) if relabelled else (champion, new)
    if len(rows):
        fresh = examples.take(rows)
        probabilities = _predict(reference, fresh, base)
        decision.contradiction = find_contradiction(probabilities, fresh.targets, fresh.classes)
    return decision, _winner(decision, base, examples, lessons, seed, progress)


def refit_branch(
    base: Branch, lessons: Lessons, seed: int, progress: Progress
) -> tuple[Decision, Branch | None]:
    """Fit a branch again on what is left of its labels. With no winner, its base should serve.

    The branch cannot defend itself, having learnt both the judges and the labels that are gone. So
    the refit meets the base, which has seen none of them. These labels have passed the gate
    before, so it loses only if it is clearly worse.

    Raises:
        NotEnoughLabelsError: if too little is left to fit or to judge on.
    """
    examples = base_examples(base, lessons, progress)
    training, judges = _hold_out(examples, _distinct_sampled(examples), seed)
    refit = fit_on_base(base, training, seed, progress)
    decision, harm = _judge(base, refit, training, judges, seed, lessons)
    objections = [
        (decision.p_baseline >= SIGNIFICANCE, _NO_BETTER_THAN_GUESSING),
        (decision.p_champion > 1 - SIGNIFICANCE, "The refit is clearly worse than its base."),
        (bool(harm), harm),
    ]
    refusal = " ".join(reason for applies, reason in objections if applies)
    decision.promoted = not refusal
    decision.reason = refusal or "The refit is not clearly worse than its base."
    return decision, _winner(decision, base, examples, lessons, seed, progress)


def _winner(
    decision: Decision,
    base: Branch,
    examples: Examples,
    lessons: Lessons,
    seed: int,
    progress: Progress,
) -> Branch | None:
    if not decision.promoted:
        return None
    winner = fit_on_base(base, examples, seed, progress, lessons=lessons)
    decision.challenger = winner.version
    return winner


def _fit_again(base: Branch, training: Examples, seed: int, progress: Progress) -> Branch:
    labels = [training.classes[target] for target in training.targets]
    examples = base_examples(
        base, Lessons(training.corpus.texts, labels, training.sampled), progress
    )
    return fit_on_base(base, examples, seed, progress)


def _distinct_sampled(examples: Examples) -> np.ndarray:
    """The latest copy of each sampled text, in order. The tests need independent examples."""
    rows = np.flatnonzero(examples.sampled)[::-1]
    return np.sort(rows[np.unique(examples.groups[rows], return_index=True)[1]])


def _learnt_other_labels(champion: Branch, base: Branch, examples: Examples, seed: int) -> bool:
    """Whether the champion does clearly worse than its base on texts that it has learnt.

    It then has no advantage from having seen them, so they can judge it.
    """
    own, bases = (
        log_losses(_predict(m, examples, base), examples.targets) for m in (champion, base)
    )
    return paired_bootstrap(own - bases, seed) < SIGNIFICANCE


def _hold_out(examples: Examples, rows: np.ndarray, seed: int) -> tuple[Examples, Examples]:
    """The examples to train on, and the judges, picked among `rows`. No text is in both."""
    if len(rows) < FEWEST_NEW_SAMPLED:
        raise NotEnoughLabelsError(
            f"Only {len(rows)} different texts that were picked at random are new to the current "
            f"model. The gate needs {FEWEST_NEW_SAMPLED} to judge a challenger, and corrections "
            "cannot judge; label more random posts."
        )
    parts = max(_JUDGES_ONE_IN, len(rows) // _MOST_JUDGES)
    # The last part is never the largest, which leaves a rare class to training.
    folds = assign_folds(examples.targets[rows], rows, parts, seed)
    judges = examples.take(rows[folds == parts - 1])
    return examples.take(np.flatnonzero(~np.isin(examples.groups, judges.groups))), judges


def _predict(model: Branch, examples: Examples, base: Branch) -> np.ndarray:
    """The model's probabilities for examples that `base` has analysed."""
    if (model.base or model).version == base.version:
        return model.scorer.score(examples.corpus.analysis)[0]
    # A model on a retired starter may tokenise in another way.
    return model.predict_proba(examples.corpus.texts)


def _judge(
    champion: Branch,
    challenger: Branch,
    training: Examples,
    judges: Examples,
    seed: int,
    lessons: Lessons,
) -> tuple[Decision, str]:
    """The decision on all the judges together, and what `_harm_by_language` finds."""
    targets, classes = judges.targets, len(judges.classes)
    base = challenger.base or challenger

    def answers(model: Branch) -> tuple[np.ndarray, np.ndarray]:
        probabilities = _predict(model, judges, base)
        return log_losses(probabilities, targets), model.decide(probabilities)

    (old_losses, old_labels), (new_losses, new_labels) = answers(champion), answers(challenger)
    if lessons.by_base is not None and champion.base:
        # In a language that the champion was not taught, its base is the one to beat.
        untaught, (losses, labels) = lessons.by_base[judges.corpus.rows], answers(champion.base)
        old_losses[untaught], old_labels[untaught] = losses[untaught], labels[untaught]
    old, new = (label_scores(targets, labels, classes) for labels in (old_labels, new_labels))
    counts = np.bincount(training.targets[training.sampled], minlength=classes) + 1
    baseline_losses = -np.log(counts / counts.sum())[targets]
    p_champion = paired_bootstrap(old_losses - new_losses, seed)
    p_baseline = paired_bootstrap(baseline_losses - new_losses, seed)
    objections = [
        (p_baseline >= SIGNIFICANCE, _NO_BETTER_THAN_GUESSING),
        (p_champion >= SIGNIFICANCE, "Its log loss is not clearly below the current model's."),
        (new["macro_f1"] < old["macro_f1"], "Its macro F1 is below the current model's."),
    ]
    refusal = " ".join(reason for applies, reason in objections if applies)
    decision = Decision(
        promoted=not refusal,
        reason=refusal or "Its log loss is clearly lower, and its macro F1 is no lower.",
        champion=champion.version,
        challenger=None,
        trained_on=len(training.targets),
        judged_on=len(targets),
        champion_log_loss=float(old_losses.mean()),
        challenger_log_loss=float(new_losses.mean()),
        baseline_log_loss=float(baseline_losses.mean()),
        champion_macro_f1=old["macro_f1"],
        challenger_macro_f1=new["macro_f1"],
        champion_accuracy=old["accuracy"],
        challenger_accuracy=new["accuracy"],
        p_champion=p_champion,
        p_baseline=p_baseline,
    )
    codes = None if lessons.codes is None else lessons.codes[judges.corpus.rows]
    return decision, _harm_by_language(new_losses - old_losses, codes, seed)


def _harm_by_language(rises: np.ndarray, codes: np.ndarray | None, seed: int) -> str:
    """A sentence on the languages in which log loss clearly rises, or none if there are none."""
    if codes is None or len(counts := Counter(codes.tolist())) == 1:
        return ""
    judged = sorted(code for code in counts if counts[code] >= _FEWEST_JUDGES_OF_A_LANGUAGE)
    # Bonferroni's correction, or with many languages one would nearly always object.
    harmed = ", ".join(
        code
        for code in judged
        if paired_bootstrap(rises[codes == code], seed) < SIGNIFICANCE / len(judged)
    )
    return harmed and f"It is clearly worse on posts in {harmed}; label more of those."
