"""Which posts each reviewer has been handed, so that no two of them get the same one."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

IDLE_SECONDS = 600
"""A reviewer who has asked for nothing for this long has left, and their posts are free again."""


class Reviewer(NamedTuple):
    """Several people may share one name, so each browser tab adds a word of its own."""

    person: str
    tab: str


class Reservations:
    """Kept in memory: if they are lost, saving still refuses to overwrite a label unseen."""

    def __init__(self) -> None:
        self._held: dict[Reviewer, tuple[float, set[str]]] = {}
        self._one_at_a_time = threading.Lock()

    @contextmanager
    def turn(self, reviewer: Reviewer, keep: bool) -> Iterator[tuple[set[str], set[str]]]:
        """The ids that the reviewer holds, to add to, and those that others hold.

        Without `keep`, the reviewer starts afresh.
        """
        with self._one_at_a_time:
            now = time.monotonic()
            held = {who: at for who, at in self._held.items() if now - at[0] < IDLE_SECONDS}
            _, earlier = held.pop(reviewer, (now, set()))
            own = earlier if keep else set()
            self._held = held | {reviewer: (now, own)}
            yield own, {post_id for _, ids in held.values() for post_id in ids}
