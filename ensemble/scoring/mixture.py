"""A fitted ensemble, as the scorer needs it."""

import msgspec

from ensemble.arrays import require
from ensemble.combine.calibration import Calibration
from ensemble.members.forms import Form
from ensemble.text.analyser import TextSettings


class WeightedMember(msgspec.Struct, kw_only=True):
    """A selected member, with its BMA weight and its out-of-fold macro F1."""

    name: str
    weight: float
    f1: float
    calibration: Calibration
    form: Form


class Mixture(msgspec.Struct, kw_only=True):
    """The members, and the calibration of the log of their weighted average."""

    members: list[WeightedMember]
    calibration: Calibration

    def check(self, classes: int, text: TextSettings) -> None:
        """Raise ValueError unless the parts fit together."""
        weights = [member.weight for member in self.members]
        require(abs(sum(weights) - 1) < 1e-6 and min(weights) >= 0, "the weights do not sum to 1")
        for calibration in (self.calibration, *(member.calibration for member in self.members)):
            require(len(calibration.bias) == classes, "a calibration has other classes")
        for member in self.members:
            member.form.check(classes, text)
