"""Which posts of a batch go to the encoder, and in what slices. It does no I/O."""

import logging
import time
from collections import deque
from collections.abc import Callable, Hashable, Iterator, Mapping
from statistics import median
from typing import Any, NamedTuple

import numpy as np

from stream.watch.brands.marking import CHARACTERS_A_POST

log = logging.getLogger(__name__)

_SLICE_SECONDS = 0.25
# A slice must be long enough to time. It is capped because copies of a text cost nothing, and so
# can make the encoder seem far faster than it is.
_LEAST_SLICE, _MOST_SLICE = 4000, 100_000
# Shares of `max_delay`: the encoder's time for the mentions in a backlog; a negligible wait.
_FOR_MENTIONS, _MOMENT = 1 / 2, 1 / 60
# A scorer that is just overloaded falls behind and catches up often, so its warning is limited.
_LOG_SECONDS = 60

# The rest are for the encoder's work, in characters. A text costs this much however short it is.
_OVERHEAD = 20
# A smaller slice would mostly time the call, and not the encoder.
_SMALLEST_SAMPLE = 2000
# What one core does, assumed until there is a measurement.
_USUAL_WORK_A_SECOND, _USUAL_MULTILINGUAL_WORK = 40_000, 12_000
# Of a post's work, where its branch has no encoder.
_WITHOUT_ENCODER = 0.01
_SAMPLES = 9
# A measurement expires. Otherwise a bad one could keep the encoder idle, and never be corrected.
_FRESH_SECONDS = 60


def work_of(lengths: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """Roughly the characters that the encoder reads of each post, with so many brands marked."""
    marked = np.minimum(targets * lengths, np.maximum(lengths, CHARACTERS_A_POST))
    return lengths + marked + _OVERHEAD * (1 + targets)


class EncoderSpeed:
    """The median of the latest slices, so that one pause of the process does not move it."""

    def __init__(
        self, clock: Callable[[], float] = time.monotonic, usual: float = _USUAL_WORK_A_SECOND
    ) -> None:
        self._clock = clock
        self._samples: deque[float] = deque(maxlen=_SAMPLES)
        self._measured = 0.0
        self.work_a_second: float = usual

    @property
    def is_known(self) -> bool:
        return bool(self._samples) and self._clock() - self._measured < _FRESH_SECONDS

    def note(self, work: float, seconds: float) -> None:
        if work >= _SMALLEST_SAMPLE and seconds > 0:
            if not self.is_known:
                self._samples.clear()
            self._samples.append(work / seconds)
            self._measured, self.work_a_second = self._clock(), median(self._samples)


class BranchCosts:
    """Puts the work of posts for either branch in one unit, from how long each branch has taken."""

    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self.main = EncoderSpeed(clock)
        self.multilingual = EncoderSpeed(clock, _USUAL_MULTILINGUAL_WORK)

    def weigh(
        self, work: np.ndarray, is_multilingual: np.ndarray, main_encodes: bool
    ) -> np.ndarray:
        """Each post's work, as so much of the main branch's encoder's."""
        slower = self.main.work_a_second / self.multilingual.work_a_second
        return work * np.where(is_multilingual, slower, 1 if main_encodes else _WITHOUT_ENCODER)


class Load(NamedTuple):
    """The n posts of a batch, as pacing sees them."""

    partition: Hashable
    records: int
    arrived: float  # the median, in seconds since the epoch
    work: np.ndarray  # (n,) see `work_of` and `BranchCosts`
    named: np.ndarray  # (n,) whether each names a brand


class Pacer:
    """Gives the encoder every post or, with a `max_delay`, as many as there is time for.

    It goes by the backlog's size as well as the posts' age, since producers set the timestamps.
    """

    def __init__(
        self,
        max_delay: float | None,
        backlog: Callable[[], Mapping[Any, int]],
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        """`backlog` gives the records that wait behind the batch in hand, by partition."""
        self._max_delay, self._backlog, self._clock = max_delay, backlog, clock
        self._speed = EncoderSpeed(clock)
        # By partition: a record's mean work in its last batch, for all posts and for mentions.
        self._work: dict[Hashable, float] = {}
        self._mention_work: dict[Hashable, float] = {}
        self._behind_since: float | None = None
        self._said_behind = False
        self._next_log = -np.inf

    def slices(self, load: Load) -> Iterator[np.ndarray]:
        """The positions of posts to encode. Finish each slice before asking for the next.

        Posts that are in no slice take `fast`.
        """
        self._work[load.partition] = load.work.sum() / load.records
        self._mention_work[load.partition] = load.work[load.named].sum() / load.records
        waiting = np.arange(len(load.work))
        while len(waiting):
            if self._max_delay and self._speed.is_known:
                self._judge(load, waiting, self._max_delay)
                if self._behind_since is not None:
                    # The time shrinks, or a backlog full of mentions would never be cleared.
                    left = self._max_delay * _FOR_MENTIONS - (self._clock() - self._behind_since)
                    allowed = max(left, self._max_delay * _MOMENT)
                    yield from self._mentions(load, waiting[load.named[waiting]], allowed)
                    if not any(self._backlog().values()):
                        self._catch_up()
                    return
            count = max(1, _fitting(load.work[waiting], self._slice_work()))
            yield from self._timed(load, waiting[:count])
            waiting = waiting[count:]

    def _judge(self, load: Load, waiting: np.ndarray, max_delay: float) -> None:
        """Decide whether it is behind. Once it is, only catching up fully ends that."""
        age, queued = max(0, time.time() - load.arrived), self._queued(load, self._work)
        needed = (load.work[waiting].sum() + queued) / self._speed.work_a_second
        # The second test lets a long post be encoded when nothing waits behind it.
        if needed <= max_delay * _MOMENT or (not queued and age + needed <= max_delay / 2):
            self._catch_up()
        elif self._behind_since is None and max(age, needed) > max_delay:
            self._behind_since = self._clock()
        if self._behind_since is not None:
            self._warn(age, needed)

    def _mentions(self, load: Load, waiting: np.ndarray, allowed: float) -> Iterator[np.ndarray]:
        """This batch's even share of the seconds `allowed` for all the mentions that wait."""
        if not len(waiting):
            return
        own = load.work[waiting].sum()
        share = allowed * own / (own + self._queued(load, self._mention_work))
        # Shortest first, so that one long post does not take the place of hundreds.
        waiting = waiting[np.argsort(load.work[waiting], kind="stable")]
        until = self._clock() + share
        while True:
            affordable = (until - self._clock()) * self._speed.work_a_second
            if not (count := _fitting(load.work[waiting], affordable)):
                return
            count = min(count, max(1, _fitting(load.work[waiting], self._slice_work())))
            yield from self._timed(load, waiting[:count])
            waiting = waiting[count:]

    def _timed(self, load: Load, rows: np.ndarray) -> Iterator[np.ndarray]:
        started = self._clock()
        yield rows
        self._speed.note(load.work[rows].sum(), self._clock() - started)

    def _queued(self, load: Load, work_a_record: dict[Hashable, float]) -> float:
        """The backlog's work. A partition not yet read is taken to be like this one."""
        return sum(
            records * work_a_record.get(partition, work_a_record[load.partition])
            for partition, records in self._backlog().items()
        )

    def _slice_work(self) -> float:
        return min(max(self._speed.work_a_second * _SLICE_SECONDS, _LEAST_SLICE), _MOST_SLICE)

    def _catch_up(self) -> None:
        if self._said_behind:
            log.info("Caught up, so every post takes full effort", extra={"effort": "full"})
        self._behind_since, self._said_behind = None, False

    def _warn(self, age: float, needed: float) -> None:
        if not self._said_behind and self._clock() >= self._next_log:
            self._said_behind, self._next_log = True, self._clock() + _LOG_SECONDS
            log.warning(
                "Behind: posts are %.0f s old, and those waiting would take %.0f s at full effort. "
                "Until that is cleared, the encoder goes to brand mentions and the rest take fast. "
                "To keep every post at full, add scorers or raise scorer.max_delay",
                age,
                needed,
                extra={"effort": "fast"},
            )


def _fitting(work: np.ndarray, room: float) -> int:
    """How many posts, from the first, fit in the room."""
    return int(np.cumsum(work).searchsorted(room, "right"))
