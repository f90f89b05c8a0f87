"""The gate: a challenger replaces the champion only if it wins on labels that neither has seen."""

from collections.abc import Iterable
from typing import Any

import msgspec
import numpy as np

from ensemble.adaptation.refit import base_examples, fit_on_base, require_enough
from ensemble.combine.folds import assign_folds
from ensemble.combine.measures import label_scores, log_losses
from ensemble.errors import NotEnoughLabelsError
from ensemble.evaluation.significance import paired_bootstrap
from ensemble.fitting import Examples
from ensemble.model import Model
from ensemble.progress import Progress, silent

SIGNIFICANCE = 0.05
FEWEST_NEW_SAMPLED = 45
"""Distinct texts, picked at random and new to the champion. A third of them judge."""

_JUDGES_ONE_IN = 3
_MOST_JUDGES = 3000


class Decision(msgspec.Struct, kw_only=True):
    """The verdict, and the figures behind it, all measured on the `judged_on` held-out labels.

    Attributes:
        challenger: the version of the winner, once refitted on everything.
        baseline_log_loss: that of always predicting the class frequencies.
        p_champion, p_baseline: the share of bootstrap samples in which the challenger's log loss
            is no lower than theirs.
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
    p_champion: float
    p_baseline: float


def challenge(
    champion: Model,
    texts: Iterable[str],
    labels: Iterable[Any],
    sampled: Iterable[bool] | None = None,
    seed: int = 0,
    progress: Progress = silent,
) -> tuple[Decision, Model | None]:
    """Fit a challenger and judge it. A winner comes back refitted on all the labels.

    Raises:
        NotEnoughLabelsError: if there is too little to fit or to judge on. Wait for more.
    """
    base = champion.base or champion
    examples = base_examples(base, texts, labels, sampled)
    require_enough(examples)
    judge_rows = _pick_judges(champion, examples, seed)
    judges = examples.take(judge_rows)
    training = examples.take(np.flatnonzero(~np.isin(examples.groups, judges.groups)))
    decision = _judge(champion, fit_on_base(base, training, seed, progress), training, judges, seed)
    if not decision.promoted:
        return decision, None
    winner = fit_on_base(base, examples, seed, progress)
    decision.challenger = winner.version
    return decision, winner


def _pick_judges(champion: Model, examples: Examples, seed: int) -> np.ndarray:
    seen = champion.archive.contents.seen
    eligible = examples.sampled & ~np.isin(examples.groups, [] if seen is None else seen)
    # The latest copy of each text: copies are not independent, as the bootstrap needs them to be.
    rows = np.flatnonzero(eligible)[::-1]
    rows = rows[np.unique(examples.groups[rows], return_index=True)[1]]
    if len(rows) < FEWEST_NEW_SAMPLED:
        raise NotEnoughLabelsError(
            f"Only {len(rows)} different texts that were picked at random are new to the current "
            f"model. The gate needs {FEWEST_NEW_SAMPLED} to judge a challenger, and corrections "
            "cannot judge; label more random posts."
        )
    parts = max(_JUDGES_ONE_IN, len(rows) // _MOST_JUDGES)
    # The last part is never the largest, which leaves a rare class to training.
    return rows[assign_folds(examples.targets[rows], rows, parts, seed) == parts - 1]


def _judge(
    champion: Model, challenger: Model, training: Examples, judges: Examples, seed: int
) -> Decision:
    targets, classes = judges.targets, len(judges.classes)

    def measure(model: Model) -> tuple[np.ndarray, float]:
        probabilities = model.scorer.score(judges.corpus.analysis)[0]
        f1 = label_scores(targets, model.decide(probabilities), classes)["macro_f1"]
        return log_losses(probabilities, targets), f1

    (old_losses, old_f1), (new_losses, new_f1) = measure(champion), measure(challenger)
    counts = np.bincount(training.targets[training.sampled], minlength=classes) + 1
    baseline_losses = -np.log(counts / counts.sum())[targets]
    p_champion = paired_bootstrap(old_losses - new_losses, seed)
    p_baseline = paired_bootstrap(baseline_losses - new_losses, seed)
    objections = [
        (p_baseline >= SIGNIFICANCE, "It is not clearly better than guessing class frequencies."),
        (p_champion >= SIGNIFICANCE, "Its log loss is not clearly below the current model's."),
        (new_f1 < old_f1, "Its macro F1 is below the current model's."),
    ]
    refusal = " ".join(reason for applies, reason in objections if applies)
    return Decision(
        promoted=not refusal,
        reason=refusal or "Its log loss is clearly lower, and its macro F1 is no lower.",
        champion=champion.version,
        challenger=None,
        trained_on=len(training.targets),
        judged_on=len(targets),
        champion_log_loss=float(old_losses.mean()),
        challenger_log_loss=float(new_losses.mean()),
        baseline_log_loss=float(baseline_losses.mean()),
        champion_macro_f1=old_f1,
        challenger_macro_f1=new_f1,
        p_champion=p_champion,
        p_baseline=p_baseline,
    )
