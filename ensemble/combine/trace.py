"""The record of how members were selected, and its table."""

from collections.abc import Mapping
from typing import Any

import msgspec


class Step(msgspec.Struct, omit_defaults=True):
    """One candidate ensemble: each member's contribution, their average, and its scores.

    Attributes:
        microseconds: its time to score a text. Only a time budget has it measured, so that a
            model is otherwise the same on every run.
    """

    contributions: dict[str, float]
    average: float
    accuracy: float
    log_loss: float
    removed: str | None
    microseconds: float | None = None


class Selection(msgspec.Struct, omit_defaults=True):
    """The steps of a search, and the position of the one that was chosen."""

    criterion: str
    chosen: int
    steps: list[Step]
    search: str = "backward"
    stacked: bool = False
    time_budget: float | None = None

    @property
    def members(self) -> list[str]:
        """The names of the chosen members."""
        return list(self.steps[self.chosen].contributions)


def trace_rows(trace: Selection) -> list[list[str]]:
    """The cells of the table, under a row of headings."""
    names, timed = list(trace.steps[0].contributions), trace.time_budget is not None
    rows = [["step", *names, "ACC", "accuracy", "log loss", *(["us/text"] if timed else []), ""]]
    for position, step in enumerate(trace.steps):
        contributions = [
            f"{step.contributions[name]:.4f}{'*' if name == step.removed else ' '}"
            if name in step.contributions
            else "- "
            for name in names
        ]
        scores = [f"{score:.4f}" for score in (step.average, step.accuracy, step.log_loss)]
        time = [f"{step.microseconds or 0:.2f}"] if timed else []
        chosen = "<- chosen" if position == trace.chosen else ""
        rows.append([str(position + 1), *contributions, *scores, *time, chosen])
    return rows


def trace_legend(trace: Selection) -> list[str]:
    """Sentences that explain the table."""
    legend = [f"Contributions by the '{trace.criterion}' criterion; ACC is their average"]
    if trace.search == "backward":
        legend[0] += "; * is removed next"
    else:
        legend.append("Every subset was tried; each step is the best of its size")
    if trace.stacked:
        legend.append("The weights are stacked")
    if trace.time_budget is not None:
        legend.append(f"The budget is {trace.time_budget:g} microseconds (us) a text")
    return [f"{sentence}." for sentence in legend]


def format_trace(selection: Selection | Mapping[str, Any]) -> str:
    """A table like Table 1 of Fersini et al. It also takes the trace as `describe` gives it."""
    trace = msgspec.convert(selection, Selection)
    rows = trace_rows(trace)
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = ["  ".join(map(str.rjust, row, widths)).rstrip() for row in rows]
    return "\n".join([*lines, *trace_legend(trace)])
