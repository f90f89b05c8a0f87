"""Which posts each reviewer has been handed, so that no two of them get the same one."""

import threading
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from typing import NamedTuple

from stream.services.web.noticeboard import Noticeboard
from stream.services.web.roster import digest

IDLE_SECONDS = 600
"""A reviewer who has asked for nothing for this long has left, and their posts are free again."""

_KIND = "review"
_MOST_HELD = 20_000


class Reviewer(NamedTuple):
    """Several people may share one name, so each browser tab adds a word of its own."""

    person: str
    tab: str


class Turn:
    """One reviewer's turn to be handed posts."""

    def __init__(self, board: Noticeboard, reviewer: Reviewer, keep: bool) -> None:
        self._board, self._name = board, _short(repr(tuple(reviewer)))
        self._own = dict.fromkeys((keep and board.read(_KIND, self._name, list[str])) or ())
        self._others = self._held_by_others()

    def is_own(self, post_id: str) -> bool:
        return _short(post_id) in self._own

    def is_with_others(self, post_id: str) -> bool:
        return _short(post_id) in self._others

    def hold(self, post_ids: Collection[str]) -> list[str]:
        """Those of them that no other copy of the page has handed out in the same moment."""
        self._pin(post_ids)
        self._others = self._held_by_others()
        free = [each for each in post_ids if not self.is_with_others(each)]
        if len(free) < len(post_ids):
            self._pin(free)
        return free

    def _pin(self, post_ids: Collection[str]) -> None:
        held = [*self._own, *map(_short, post_ids)][-_MOST_HELD:]
        self._board.pin(_KIND, {self._name: held}, IDLE_SECONDS)

    def _held_by_others(self) -> set[str]:
        held = self._board.read_all(_KIND, list[str])
        return {each for name, ids in held.items() if name != self._name for each in ids}


class Reservations:
    """If they are lost, saving still refuses to overwrite a label unseen."""

    def __init__(self, board: Noticeboard) -> None:
        self._board, self._one_at_a_time = board, threading.Lock()

    @contextmanager
    def turn(self, reviewer: Reviewer, keep: bool) -> Iterator[Turn]:
        """Without `keep`, the reviewer starts afresh."""
        with self._one_at_a_time:
            yield Turn(self._board, reviewer, keep)


def _short(text: str) -> str:
    """An id may be thousands of characters long."""
    return digest(text)[:16]
