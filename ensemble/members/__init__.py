"""The classifiers that an ensemble chooses from, one a file, found through one table."""

import importlib
from typing import TYPE_CHECKING

from ensemble.errors import InputError

if TYPE_CHECKING:
    from ensemble.members.member import Member

# Names, not classes: loading a model imports `forms`, and must not import scikit-learn.
MEMBERS = {
    "dictionary": "dictionary.Dictionary",
    "nb": "naive_bayes.NaiveBayes",
    "maxent": "maxent.MaximumEntropy",
    "svm": "svm.SupportVectors",
    "crf": "crf.ConditionalRandomField",
    "nbsvm": "nb_weighted.NbWeighted",
    "embedding": "embedding.Embedding",
    "joint": "joint.Joint",
    # The dot leads up a package: bags vote and score as they train, which members may not import.
    "lstm": ".recurrent.bag.Lstm",
    "bilstm": ".recurrent.bag.BidirectionalLstm",
    "base": "frozen.FrozenBase",
    "adapter": "adapter.Adapter",
}
_ALIASES = {"dic": "dictionary", "me": "maxent", "naive_bayes": "nb"}


def member_name(spelling: str) -> str:
    """The name in the table for what a user typed; the paper's abbreviations work too."""
    name = spelling.strip().lower()
    name = _ALIASES.get(name, name)
    if name not in MEMBERS:
        raise InputError(f"There is no member {spelling!r}. Choose from: {', '.join(MEMBERS)}.")
    return name


def member_class(name: str) -> "type[Member]":
    """The class of a member in the table."""
    module, class_name = MEMBERS[name].rsplit(".", 1)
    return getattr(importlib.import_module(f".{module}", __name__), class_name)
