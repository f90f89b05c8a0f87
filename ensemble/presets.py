"""The named ways to fit a model."""

from typing import NamedTuple


class Preset(NamedTuple):
    """Candidates, features, and how to select and decide. See `fitting.Recipe`."""

    members: tuple[str, ...]
    words_only: bool
    negation_scope: int
    criterion: str
    objective: str


_PAPER_MEMBERS = ("dictionary", "nb", "maxent", "svm", "crf")

PRESETS = {
    "default": Preset(
        members=(*_PAPER_MEMBERS, "nbsvm", "embedding", "joint"),
        words_only=False,
        negation_scope=3,
        criterion="removal",
        objective="macro_f1",
    ),
    "paper": Preset(
        members=_PAPER_MEMBERS,
        words_only=True,
        negation_scope=3,
        criterion="removal",
        objective="accuracy",
    ),
}
