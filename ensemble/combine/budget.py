"""What an ensemble costs to score, and how much it may."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from ensemble.combine.candidates import Subset
from ensemble.errors import InputError


@dataclass(frozen=True)
class Costs:
    """Microseconds a text: the reading that all members share, and what each adds to it."""

    shared: float
    members: Sequence[float]

    @classmethod
    def from_timings(cls, reading: float, alone: Sequence[float], together: float) -> Self:
        """From the times of the tokeniser, of each member alone, and of all of them together.

        >>> Costs.from_timings(1.0, alone=[3.0, 4.0], together=5.0)
        Costs(shared=2.0, members=[1.0, 2.0])
        """
        # Together they pay once for what each pays for alone. Noise can put that out of bounds.
        shared = (sum(alone) - together) / max(len(alone) - 1, 1)
        shared = float(np.clip(shared, min(reading, *alone), min(alone)))
        return cls(shared, [time - shared for time in alone])

    def of(self, subset: Subset) -> float:
        """The estimated time of an ensemble."""
        return self.shared + sum(self.members[member] for member in subset)


@dataclass(frozen=True)
class Budget:
    """The most microseconds that scoring a text may take. At least one member fits in it."""

    limit: float
    costs: Costs

    def __post_init__(self) -> None:
        fastest = self.costs.shared + min(self.costs.members)
        if fastest > self.limit:
            raise InputError(
                f"No member scores a text within the time budget of {self.limit:g} microseconds: "
                f"the fastest takes {fastest:.2f} on this machine. Raise the budget."
            )

    def allows(self, subset: Subset) -> bool:
        """Whether an ensemble is fast enough."""
        return self.costs.of(subset) <= self.limit
