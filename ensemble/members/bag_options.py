"""What a user may choose about a bag of LSTMs."""

import os
from dataclasses import dataclass, field
from numbers import Integral
from pathlib import Path
from typing import Any, get_args

from ensemble.errors import InputError
from ensemble.members.forms import BagRule

NETWORK_MEMBERS = ("lstm", "bilstm")
USUAL_BAG_SIZE = 5


@dataclass(frozen=True)
class BagOptions:
    """The options of one fit. `BMAClassifier` describes them.

    Attributes:
        memory: what the fit has made so far, so that nothing is trained or read twice.
    """

    bag_size: int = USUAL_BAG_SIZE
    bag_rule: BagRule = "mean"
    epochs: int | None = None
    vectors: str | os.PathLike[str] | None = None
    checkpoints: str | os.PathLike[str] | None = None
    memory: dict[str, Any] = field(default_factory=dict, compare=False, repr=False)

    def __post_init__(self) -> None:
        _require_count("bag_size", self.bag_size)
        if self.epochs is not None:
            _require_count("epochs", self.epochs)
        if self.bag_rule not in (rules := get_args(BagRule)):
            raise InputError(
                f"There is no bag rule {self.bag_rule!r}. Choose from: {', '.join(rules)}."
            )
        source = self.vectors
        if source is not None and not (source and (Path(source).exists() or _is_hub_name(source))):
            raise InputError(
                f"There are no vectors at {self.vectors}. Give a file in GloVe's format, an "
                "encoder's folder, or its name on Hugging Face as OWNER/NAME."
            )


def _is_hub_name(source: str | os.PathLike[str]) -> bool:
    """Whether this reads as OWNER/NAME. A mistyped path should not be sent to the hub."""
    owner, _, name = os.fspath(source).partition("/")
    looks_like_a_file = Path(name).suffix in (".txt", ".vec", ".gz", ".bz2", ".xz", ".zip", ".bin")
    return bool(owner[:1].isalnum() and name and "/" not in name and not looks_like_a_file)


def _require_count(setting: str, value: object) -> None:
    if not isinstance(value, Integral) or value < 1:
        raise InputError(f"{setting} is {value!r}. Give a whole number, 1 or more.")
