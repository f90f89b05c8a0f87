"""How today's labels differ from those that a model learnt, and from those that the gate judged.

Compaction removes a withdrawal along with its label. So withdrawals are found by comparing the
standing labels with what the `models` topic says of an earlier fit, and not by counting nulls.
"""

from collections import Counter
from collections.abc import Collection, Iterable

from ensemble.minimums import FEWEST_OF_A_CLASS
from ensemble.routing import BranchName
from stream.models.records import Attempt, LearntLabels
from stream.services.trainer.intake import LabelIntake
from stream.services.trainer.learnt import MOST_RECORDED, record_of, recorded_by_branch
from stream.services.trainer.window import LabelEntry, LabelWindow
from stream.settings.trainer import TrainerSettings

# A fit is undone when one in so many of its labels is gone, so single deletes do not cost a fit.
_MANY_ONE_IN = 100
_LOW_BITS = 2**32 - 1


class LabelSnapshot:
    """The labels at one moment, for a model of these classes."""

    def __init__(
        self, intake: LabelIntake, classes: Collection[str], settings: TrainerSettings
    ) -> None:
        self._settings = settings
        self._topic = intake.topic_id
        self._first_offsets, self._offsets = intake.first_offsets, intake.label_offsets
        self._standing = intake.index.standing()
        self.window = LabelWindow(self._standing, classes, settings.window)
        counts = Counter(name for entry in self.window.entries for name in entry.classes or ())
        self.scarce_classes = tuple(name for name in classes if counts[name] < FEWEST_OF_A_CLASS)

    def attempt(self, base: str) -> Attempt:
        """The record that the gate has judged these labels."""
        return Attempt(
            base=base,
            offsets=self._offsets,
            digest=self.window.digest,
            topic=self._topic,
            labels=len(self._standing),
        )

    def learnt(self, window: LabelWindow, multilingual: Collection[str] = ()) -> LearntLabels:
        """The record of a fit on `window`, given the ids of the multilingual branch's posts."""
        entries = window.entries[-MOST_RECORDED:]
        others = set(_short(entry for entry in entries if entry.post_id in multilingual))
        return record_of(
            self._topic,
            {entry.partition: entry.offset for entry in reversed(entries)},
            {"main": set(_short(entries)) - others, "multilingual": others},
        )

    def withdrawn_from(self, learnt: LearntLabels | None) -> int:
        """How many of a model's labels were withdrawn or corrected. 0 if too few to matter."""
        return sum(self.withdrawn_by_branch(learnt).values())

    def withdrawn_by_branch(self, learnt: LearntLabels | None) -> dict[BranchName, int]:
        """That number for each branch to which it matters.

        Labels that went with their topic, or expired, were lost. Nobody took them back.
        """
        if not learnt or learnt.topic != self._topic:
            return {}
        if any(self._first_offsets.get(at, 0) > first for at, first in learnt.oldest.items()):
            return {}
        return {
            name: gone
            for name, recorded in recorded_by_branch(learnt).items()
            if self._is_many(
                gone := len(recorded.difference(_short(self._standing))), len(recorded)
            )
        }

    def remaining_of(self, learnt: LearntLabels, classes: Collection[str]) -> LabelWindow:
        """The labels of a model that still stand, even if newer ones have pushed them out."""
        recorded = _recorded(learnt)
        # Hashes that collide make the record a little shorter than the labels.
        is_partial = len(recorded) > 0.99 * MOST_RECORDED
        remaining = [
            entry
            for entry in self._standing
            if entry.fingerprint & _LOW_BITS in recorded
            or (is_partial and entry.offset < learnt.oldest.get(entry.partition, 0))
        ]
        return LabelWindow(remaining, classes, self._settings.window)

    def still_holds(self, attempt: Attempt | None, base: str) -> bool:
        """Whether the gate's last verdict was about much the same labels, and the same base."""
        if not attempt or attempt.base != base:
            return False
        if attempt.digest == self.window.digest:
            return True
        unchanged = sum(not _is_after(entry, attempt) for entry in self._standing)
        if attempt.labels is None:
            # An earlier release wrote it. If the labels differ and none is new, some have gone.
            return unchanged < len(self._standing)
        gone = attempt.labels - unchanged
        return attempt.topic == self._topic and not self._is_many(gone, attempt.labels)

    def count_new(self, attempt: Attempt | None, learnt: LearntLabels | None) -> int:
        """Labels in the window that the model has not learnt, and `attempt` has not tried."""
        if attempt and attempt.digest == self.window.digest:
            return 0
        recorded = _recorded(learnt) if learnt else set()
        untried = (each for each in self.window.entries if not attempt or _is_after(each, attempt))
        return sum(fingerprint not in recorded for fingerprint in _short(untried))

    def unlearnt_samples(self, learnt: LearntLabels | None) -> list[LabelEntry]:
        """The window's random picks that a model was not fitted on, oldest first."""
        recorded = _recorded(learnt) if learnt else set()
        samples = (entry for entry in self.window.entries if entry.sampled)
        return [entry for entry in samples if entry.fingerprint & _LOW_BITS not in recorded]

    def _is_many(self, gone: int, of: int) -> bool:
        return gone > 0 and gone >= min(self._settings.min_labels, of / _MANY_ONE_IN)


def _is_after(entry: LabelEntry, attempt: Attempt) -> bool:
    return entry.first_offset >= attempt.offsets.get(entry.partition, 0)


def _short(entries: Iterable[LabelEntry]) -> Iterable[int]:
    return (entry.fingerprint & _LOW_BITS for entry in entries)


def _recorded(learnt: LearntLabels) -> set[int]:
    return set().union(*recorded_by_branch(learnt).values())
