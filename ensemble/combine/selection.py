"""Choosing members: by backward elimination or by exhaustive search, within any budget."""

from collections.abc import Callable, Sequence
from itertools import pairwise

import numpy as np

from ensemble.combine.budget import Budget
from ensemble.combine.candidates import Candidates, Subset, without
from ensemble.combine.criteria import CRITERIA
from ensemble.combine.trace import Selection, Step

# A member that lowers the log loss by less than this is not worth its size and scoring time.
_NEGLIGIBLE_LOSS = 2e-4
# Microseconds. The cheapest member can measure as free.
_LEAST_COST = 0.01


def backward_elimination(
    candidates: Candidates, criterion: str, budget: Budget | None = None
) -> Selection:
    """Remove the member that contributes least until two are left, and choose a step.

    While the ensemble is over budget, what goes is the least contribution for its time, and the
    search cannot stop, even at two members.
    """
    subset = candidates.everyone
    steps: list[Step] = []
    over_budget = 0
    while True:
        step = _step(candidates, subset, criterion, budget)
        steps.append(step)
        values = list(step.contributions.values())
        if budget and not budget.allows(subset):
            over_budget += 1
            worst = _poorest_for_its_time(subset, values, budget)
        elif len(subset) > 2:
            worst = subset[int(np.argmin(values))]
        else:
            break
        step.removed = candidates.names[worst]
        subset = without(subset, worst)
    if criterion == "removal":
        peak = first_peak([-step.log_loss for step in steps[over_budget:]], _NEGLIGIBLE_LOSS)
    else:
        peak = first_peak([step.average for step in steps[over_budget:]])
    return _selection(candidates, criterion, "backward", over_budget + peak, steps, budget)


def exhaustive_search(
    candidates: Candidates, criterion: str, budget: Budget | None = None
) -> Selection:
    """Try every subset. The steps are the best of each size, from the largest to the smallest.

    Best is the least log loss under "removal". The paper's criteria rank members and not
    ensembles, so under those it is the highest accuracy, as in the paper's own exhaustive search.
    """

    def rank(subset: Subset) -> tuple[float, float]:
        excess = max(budget.costs.of(subset) - budget.limit, 0) if budget else 0
        if criterion == "removal":
            return excess, candidates.log_loss(subset) + _NEGLIGIBLE_LOSS * len(subset)
        return excess, -candidates.accuracy(subset)

    best = [min(candidates.subsets(size), key=rank) for size in range(len(candidates.names), 0, -1)]
    chosen = best.index(min(reversed(best), key=rank))
    steps = [_step(candidates, subset, criterion, budget) for subset in best]
    return _selection(candidates, criterion, "exhaustive", chosen, steps, budget)


SEARCHES: dict[str, Callable[[Candidates, str, Budget | None], Selection]] = {
    "backward": backward_elimination,
    "exhaustive": exhaustive_search,
}


def first_peak(values: Sequence[float], tolerance: float = 0.0) -> int:
    """The last position before the values first fall: the paper's rule for when to stop."""
    for position, (value, following) in enumerate(pairwise(values)):
        if following < value - tolerance:
            return position
    return len(values) - 1


def _poorest_for_its_time(subset: Subset, values: list[float], budget: Budget) -> int:
    def worth(position: int) -> tuple[bool, float]:
        member, value = subset[position], values[position]
        cost = max(budget.costs.members[member], _LEAST_COST)
        # One that is too slow even alone goes first, or it could outlast all that are fast enough.
        return budget.allows((member,)), value / cost if value > 0 else value

    return subset[min(range(len(subset)), key=worth)]


def _step(candidates: Candidates, subset: Subset, criterion: str, budget: Budget | None) -> Step:
    values = CRITERIA[criterion](candidates, subset) if len(subset) > 1 else [0.0]
    return Step(
        contributions={candidates.names[m]: v for m, v in zip(subset, values, strict=True)},
        average=float(np.mean(values)),
        accuracy=candidates.accuracy(subset),
        log_loss=candidates.log_loss(subset),
        removed=None,
        microseconds=budget.costs.of(subset) if budget else None,
    )


def _selection(
    candidates: Candidates,
    criterion: str,
    search: str,
    chosen: int,
    steps: list[Step],
    budget: Budget | None,
) -> Selection:
    limit = float(budget.limit) if budget else None
    return Selection(criterion, chosen, steps, search, candidates.stacked, limit)
