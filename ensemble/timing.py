"""How long members take to score a text on this machine, in the compiled scorer."""

import time
from collections.abc import Callable, Sequence
from typing import Any

from ensemble.combine.budget import Costs
from ensemble.combine.calibration import Calibration
from ensemble.members.forms import Form
from ensemble.scoring.mixture import Mixture, WeightedMember
from ensemble.scoring.scorer import Scorer
from ensemble.text.analyser import Analyser, TextSettings

_BATCH = 1000
_FEWEST_ROUNDS, _MOST_ROUNDS = 2, 15
_ENOUGH_SECONDS = 1.0


def measure_costs(
    forms: Sequence[Form], text: TextSettings, classes: int, texts: Sequence[str]
) -> Costs:
    """Time the members on one batch, drawn evenly from the texts."""
    batch = [texts[number * len(texts) // _BATCH] for number in range(_BATCH)]

    def scoring(some: Sequence[Form]) -> Callable[[list[str]], Any]:
        plain = Calibration(1.0, [0.0] * classes)
        members = [
            WeightedMember(name="", weight=1 / len(some), f1=0, calibration=plain, form=form)
            for form in some
        ]
        return Scorer(text, [Mixture(members=members, calibration=plain)]).probabilities

    analyser = Analyser(text)
    jobs = [lambda some: list(analyser.chunks(some)), scoring(forms)]
    reading, together, *alone = _least_times([*jobs, *(scoring([form]) for form in forms)], batch)
    return Costs.from_timings(reading, alone, together)


def _least_times(jobs: Sequence[Callable[[list[str]], Any]], batch: list[str]) -> list[float]:
    """Each job's best CPU time, in microseconds a text. They take turns, to share any noise."""
    least, began = [float("inf")] * len(jobs), time.thread_time()
    for finished in range(_MOST_ROUNDS):
        if finished >= _FEWEST_ROUNDS and time.thread_time() - began > _ENOUGH_SECONDS:
            break
        for position, job in enumerate(jobs):
            job(batch[:100])  # Compiles the loops, and brings the tables into the cache.
            start = time.thread_time()
            job(batch)
            least[position] = min(least[position], time.thread_time() - start)
    return [1e6 * seconds / len(batch) for seconds in least]
