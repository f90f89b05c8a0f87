"""What a model file holds."""

import msgspec
import numpy as np

from ensemble.arrays import require, require_array
from ensemble.combine.trace import Selection
from ensemble.scoring.mixture import Mixture
from ensemble.text.analyser import TextSettings

Label = str | bool | int | float


class Contents(msgspec.Struct, kw_only=True, omit_defaults=True):
    """A fitted model. A field added later needs a default, so that older files still open.

    Attributes:
        offsets: added to each class's log-probability to choose the label.
        counts: the training examples of each class.
        scores: out of fold, on the folds that also selected the members.
        seen: for an adapted model, the sorted fingerprints of its training texts.
    """

    classes: list[Label]
    text: TextSettings
    mixture: Mixture
    offsets: list[float]
    selection: Selection
    counts: list[int]
    scores: dict[str, float]
    seen: np.ndarray | None = None

    def __post_init__(self) -> None:
        classes = len(self.classes)
        require(classes == len(set(self.classes)) > 1, "it needs two or more distinct classes")
        require(len(self.offsets) == len(self.counts) == classes, "its lists have other classes")
        require(0 <= self.selection.chosen < len(self.selection.steps), "no step was chosen")
        self.mixture.check(classes, self.text)
        if self.seen is not None:
            require_array(self.seen, np.uint64, (None,))
