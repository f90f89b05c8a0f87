"""The record of how members were selected, and its table."""

from collections.abc import Mapping
from typing import Any

import msgspec


class Step(msgspec.Struct):
    """One candidate ensemble: each member's contribution, their average, and its scores."""

    contributions: dict[str, float]
    average: float
    accuracy: float
    log_loss: float
    removed: str | None


class Selection(msgspec.Struct):
    """The steps of a search, and the position of the one that was chosen."""

    criterion: str
    chosen: int
    steps: list[Step]

    @property
    def members(self) -> list[str]:
        """The names of the chosen members."""
        return list(self.steps[self.chosen].contributions)


def format_trace(selection: Selection | Mapping[str, Any]) -> str:
    """A table like Table 1 of Fersini et al. It also takes the trace as `describe` gives it."""
    trace = msgspec.convert(selection, Selection)
    names = list(trace.steps[0].contributions)
    rows = [["step", *names, "ACC", "accuracy", "log loss", ""]]
    for position, step in enumerate(trace.steps):
        contributions = [
            f"{step.contributions[name]:.4f}{'*' if name == step.removed else ' '}"
            if name in step.contributions
            else "- "
            for name in names
        ]
        scores = [f"{score:.4f}" for score in (step.average, step.accuracy, step.log_loss)]
        chosen = "<- chosen" if position == trace.chosen else ""
        rows.append([str(position + 1), *contributions, *scores, chosen])
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = ["  ".join(map(str.rjust, row, widths)).rstrip() for row in rows]
    legend = f"Contributions by the '{trace.criterion}' criterion; ACC is their average; "
    return "\n".join([*lines, legend + "* is removed next."])
