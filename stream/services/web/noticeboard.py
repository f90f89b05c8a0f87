"""The `pages` topic: short-lived notes that the copies of a page leave for one another.

Its keys are `KIND/NAME`. A note may quote users' text, but is never the only record of their work,
so a backup leaves the topic out.
"""

import logging
import math
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import msgspec

from stream.errors import ServiceError
from stream.kafka.table import RETRY_REFUSED_SECONDS, TopicTable, is_refusal
from stream.kafka.topics import DEFAULT_RECORD_LIMIT
from stream.services.indexer.sharing import page_has_copies
from stream.settings import Settings

log = logging.getLogger(__name__)

_TIDY_SECONDS = 1
_PATIENCE_SECONDS = 3


class Pinned(NamedTuple):
    """`note` is JSON. `until` is in seconds since the epoch."""

    until: float
    note: msgspec.Raw


Notes = Mapping[str, Pinned]
"""By name, least recently pinned first. It is replaced whole, and never changed in place."""


class Noticeboard:
    """Any thread may use it. A note holds here at once, and elsewhere once Kafka has it.

    A page with a store to itself has no copies, and keeps its notes in memory. So does one that is
    refused the topic.
    """

    def __init__(self, settings: Settings) -> None:
        self.table = TopicTable(settings.kafka, "pages") if page_has_copies(settings) else None
        self.closing = threading.Event()
        self._notes: dict[str, Notes] = {}
        self._unsent: dict[str, Pinned | None] = {}
        self._listeners: list[Callable[[], None]] = []
        self._is_stuck, self._refused_at = False, -math.inf
        self._changed, self._has_news = threading.Condition(), threading.Event()
        if self.table:
            self.table.listen(self._show)

    @property
    def is_shared(self) -> bool:
        return bool(self.table and self.table.loaded.is_set() and not self.table.refusal)

    def listen(self, on_change: Callable[[], None]) -> None:
        """It is called from any thread, and must not block."""
        self._listeners.append(on_change)

    def start(self) -> None:
        if self.table:
            self.table.start()
        threading.Thread(target=self._keep_sending, name="noticeboard", daemon=True).start()

    def notes(self, kind: str) -> Notes:
        return self._notes.get(kind, {})

    def read(self, kind: str, name: str, shape: Any) -> Any:
        """None if there is no such note."""
        return _note(self.notes(kind).get(name), shape)

    def read_all(self, kind: str, shape: Any) -> dict[str, Any]:
        notes = {name: _note(pinned, shape) for name, pinned in self.notes(kind).items()}
        return {name: note for name, note in notes.items() if note is not None}

    def pin(self, kind: str, notes: Mapping[str, object], seconds: float) -> None:
        """None takes a note down. Returns once Kafka has them, unless Kafka is not answering."""
        until = time.time() + seconds
        changes = {
            f"{kind}/{name}": None if note is None else Pinned(until, _as_json(note))
            for name, note in notes.items()
        }
        if not changes:
            return
        with self._changed:
            self._change(changes)
            self._has_news.set()
            if self.is_shared and not self._is_stuck:
                self._is_stuck = not self._changed.wait_for(
                    lambda: not self._unsent.keys() & changes.keys(), _PATIENCE_SECONDS
                )

    def close(self) -> None:
        self.closing.set()
        self._has_news.set()
        if self.table:
            self.table.close()

    def _change(self, changes: Mapping[str, Pinned | None]) -> None:
        with self._changed:
            self._unsent = _updated(self._unsent, changes)
            if not self.table or self.table.refusal:
                self._forget_needless_removals()
            self._show()

    def _forget_needless_removals(self) -> None:
        """While nothing can be sent, those of notes that Kafka never took would pile up."""
        with self._changed:
            rows = self.table.rows if self.table else {}
            self._unsent = {key: each for key, each in self._unsent.items() if each or key in rows}

    def _show(self) -> None:
        with self._changed:
            rows = self.table.rows if self.table else {}
            kinds: dict[str, dict[str, Pinned]] = defaultdict(dict)
            sent = {key: _decode(value) for key, value in rows.items()}
            for key, pinned in _updated(sent, self._unsent).items():
                if pinned:
                    kind, _, name = key.partition("/")
                    kinds[kind][name] = pinned
            self._notes = dict(kinds)
        for listener in self._listeners:
            listener()

    def _keep_sending(self) -> None:
        while not self.closing.is_set():
            self._has_news.clear()
            self._take_down_expired()
            may_try = time.monotonic() >= self._refused_at + RETRY_REFUSED_SECONDS
            if self.table and self.is_shared and self._unsent and may_try:
                self._send(self.table, self._unsent)
            self._has_news.wait(_TIDY_SECONDS)

    def _take_down_expired(self) -> None:
        with self._changed:
            now = time.time()
            if expired := [
                f"{kind}/{name}"
                for kind, notes in self._notes.items()
                for name, pinned in notes.items()
                if pinned.until < now
            ]:
                self._change(dict.fromkeys(expired))

    def _send(self, table: TopicTable, changes: Mapping[str, Pinned | None]) -> None:
        rows = {key: pinned and msgspec.json.encode(pinned) for key, pinned in changes.items()}
        try:
            table.edit(lambda present: rows)
        except ServiceError as error:
            log.debug("The other copies of the page have not been told yet. %s", error)
            self._is_stuck = True
            if is_refusal(error):
                self._refused_at = time.monotonic()
                self._forget_needless_removals()
            self.closing.wait(_TIDY_SECONDS)
            return
        with self._changed:
            self._unsent = {
                key: pinned
                for key, pinned in self._unsent.items()
                if key not in changes or changes[key] is not pinned
            }
            self._is_stuck = False
            self._show()
            self._changed.notify_all()


def _updated(
    old: Mapping[str, Pinned | None], new: Mapping[str, Pinned | None]
) -> dict[str, Pinned | None]:
    """With the new ones last, as in the topic."""
    return {key: pinned for key, pinned in old.items() if key not in new} | dict(new)


def _note(pinned: Pinned | None, shape: Any) -> Any:
    try:
        return pinned and msgspec.json.decode(pinned.note, type=shape)
    except msgspec.ValidationError:
        return None  # Another release wrote it.


def _as_json(note: object) -> msgspec.Raw:
    # One that Kafka refused would hold up every note behind it.
    if len(encoded := msgspec.json.encode(note)) > DEFAULT_RECORD_LIMIT - 1000:
        raise ServiceError("This is too large to pass between the copies of the page.")
    return msgspec.Raw(encoded)


def _decode(value: bytes) -> Pinned:
    try:
        return msgspec.json.decode(value, type=Pinned)
    except (ValueError, RecursionError):
        return Pinned(0, msgspec.Raw(b"null"))  # Long expired, so it is taken down.
