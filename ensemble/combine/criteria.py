"""Three measures of what each member contributes to an ensemble."""

from collections.abc import Callable

import numpy as np

from ensemble.combine.candidates import Candidates, Subset, without


def removal_contributions(candidates: Candidates, subset: Subset) -> list[float]:
    """How far the BMA's log loss rises without each member."""
    loss = candidates.log_loss(subset)
    return [candidates.log_loss(without(subset, member)) - loss for member in subset]


def literal_contributions(candidates: Candidates, subset: Subset) -> list[float]:
    """Equation 5 as printed. By total probability it is accuracy / (1 - accuracy)."""
    return _equation_5(candidates, subset, with_priors=True)


def conditional_contributions(candidates: Candidates, subset: Subset) -> list[float]:
    """Equation 5 without its P(j = q) factors, so that it depends on the other members."""
    return _equation_5(candidates, subset, with_priors=False)


def _equation_5(candidates: Candidates, subset: Subset, with_priors: bool) -> list[float]:
    right = candidates.probabilities.argmax(axis=2) == candidates.targets
    contributions = []
    for member in subset:
        cases = [case for j in without(subset, member) for case in (right[j], ~right[j])]
        cases = [case for case in cases if case.any()]
        priors = np.array([case.mean() if with_priors else 1 for case in cases])
        chances = np.array([right[member, case].mean() for case in cases])
        # Half an error keeps the ratio finite for a member that is always right.
        wrong = max(priors @ (1 - chances), 0.5 / len(candidates.targets))
        contributions.append(float(priors @ chances / wrong))
    return contributions


CRITERIA: dict[str, Callable[[Candidates, Subset], list[float]]] = {
    "removal": removal_contributions,
    "conditional": conditional_contributions,
    "literal": literal_contributions,
}
