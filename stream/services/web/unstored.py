"""Records that Kafka has confirmed and the store may lack, which every page lays over the store."""

import secrets
import threading
import time
from collections.abc import Callable, Mapping
from typing import Generic, NamedTuple, TypeVar

from stream.services.web.noticeboard import Noticeboard

T = TypeVar("T")

Records = Mapping[str, bytes | None]

# An indexer may be away for long. Usually a note is taken down within a minute.
_LONGEST_SECONDS = 7 * 86_400
_SURELY_STORED_SECONDS = 30


class _Record(NamedTuple):
    confirmed_at: float
    key: str
    value: bytes | None


class Unstored(Generic[T]):
    """Those of one topic. Any thread may use it.

    Args:
        read_through: gives a time before which all of the topic's records are in the store.
        margin: seconds that cover a post which was read just before the indexer caught up.
        decode: makes what `pending` gives out of each key's latest record.
    """

    def __init__(
        self,
        board: Noticeboard,
        role: str,
        read_through: Callable[[], float],
        margin: float,
        decode: Callable[[Records], T],
    ) -> None:
        self._board, self._kind, self._read_through = board, f"unstored-{role}", read_through
        self._margin, self._decode = margin, decode
        self._nothing = decode({})
        self._last: tuple[object, float, T] = (None, 0, self._nothing)
        threading.Thread(target=self._keep_forgetting, name=self._kind, daemon=True).start()

    def remember(self, records: Records) -> None:
        """Each has a name of its own, so that no page takes down a later record of the same key."""
        now = time.time()
        notes = {secrets.token_hex(8): _Record(now, *each) for each in records.items()}
        self._board.pin(self._kind, notes, _LONGEST_SECONDS)

    def pending(self) -> T:
        """Cheap enough to ask for each post of a list."""
        if not (notes := self._board.notes(self._kind)):
            return self._nothing
        through = self._read_through()
        last_notes, last_through, pending = self._last
        if notes is not last_notes or through != last_through:
            records = self._records().values()
            pending = self._decode(
                {it.key: it.value for it in records if it.confirmed_at + self._margin > through}
            )
            self._last = notes, through, pending
        return pending

    def _keep_forgetting(self) -> None:
        while not self._board.closing.wait(_SURELY_STORED_SECONDS):
            if records := self._records():
                limit = self._read_through() - _SURELY_STORED_SECONDS
                stored = [name for name, each in records.items() if each.confirmed_at < limit]
                self._board.pin(self._kind, dict.fromkeys(stored), 0)

    def _records(self) -> dict[str, _Record]:
        return self._board.read_all(self._kind, _Record)
