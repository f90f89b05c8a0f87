"""A small compacted topic as a table, which any number of processes read and edit."""

import logging
import threading
from collections.abc import Callable, Mapping

from stream.errors import ServiceError
from stream.kafka.clients import ImpatientWriter, lacks_right
from stream.kafka.compacted import CompactedTopic, LatestValues, read_state
from stream.kafka.topics import TopicRefusedError, ensure_topics
from stream.settings.kafka import KafkaSettings

log = logging.getLogger(__name__)

_RETRY_SECONDS = 2
RETRY_REFUSED_SECONDS = 30
_READ_BACK_SECONDS = 5

Rows = Mapping[str, bytes]
Changes = Mapping[str, bytes | None]
"""None removes a row."""


class TopicTable:
    """Any thread may use it. `rows` is replaced whole, and never changed in place.

    A deployment made for an earlier release may lack the topic, or the right to it. Its table is
    empty, and `refusal` says why.
    """

    def __init__(self, settings: KafkaSettings, role: str) -> None:
        self.rows: Rows = {}
        self.refusal: str | None = None
        self.loaded = threading.Event()
        """Set once `rows` holds all that was written before `start`, or the topic was refused."""
        self._settings, self._role = settings, role
        self._topic = settings.topic_names()[role]
        self._writer = ImpatientWriter(settings)
        self._reader: CompactedTopic[LatestValues] | None = None
        self._listeners: list[Callable[[], None]] = []
        self._changed, self._editing = threading.Condition(), threading.Lock()
        self._closing = threading.Event()

    def listen(self, on_change: Callable[[], None]) -> None:
        """Call it on the table's thread after each change, and just before `loaded` is set."""
        self._listeners.append(on_change)

    def start(self) -> None:
        """Read and follow the topic in the background. An absent broker is waited for."""
        threading.Thread(target=self._connect, name=self._topic, daemon=True).start()

    def read_once(self) -> None:
        """In place of `start`, for a short command. A missing topic is empty, and stays missing."""
        try:
            self._show(read_state(self._settings, self._topic, LatestValues))
        except ServiceError as error:
            if not is_refusal(error):
                raise
            self._go_without(error)
        self.loaded.set()

    def edit(self, decide: Callable[[Rows], Changes]) -> None:
        """Write what `decide` makes of the present rows. It may raise, which changes nothing.

        Returns once Kafka has the changes and the listeners have seen them.
        """
        with self._editing:
            if self.refusal or not self.loaded.is_set():
                raise ServiceError(self.refusal or "Still starting up. Try again in a moment.")
            changes = decide(self.rows)
            self._writer.write(self._topic, changes)
            if self._reader:
                self._reader.wake()
            with self._changed:
                # Another process may have overwritten them since, so this wait has an end.
                self._changed.wait_for(
                    lambda: all(self.rows.get(key) == value for key, value in changes.items()),
                    _READ_BACK_SECONDS,
                )

    def look_again(self) -> threading.Event:
        """Set once `rows` has all that is written by now, or at once if the topic is not read."""
        if self._reader:
            return self._reader.wake()
        (done := threading.Event()).set()
        return done

    def close(self) -> None:
        self._closing.set()
        self._writer.close()
        if self._reader:
            self._reader.close()

    def _connect(self) -> None:
        has_warned = False
        while not self._closing.is_set():
            try:
                return self._follow()
            except ServiceError as error:
                if (refused := is_refusal(error)) and not self.refusal:
                    self._go_without(error)
                elif not refused and not has_warned:
                    has_warned = True
                    log.warning("Waiting to read %s. %s", self._topic, error)
                self._closing.wait(RETRY_REFUSED_SECONDS if refused else _RETRY_SECONDS)
        return None

    def _go_without(self, refusal: ServiceError) -> None:
        log.warning("Going on without %s. %s", self._topic, refusal)
        self.refusal = str(refusal)
        self._show(LatestValues())
        self.loaded.set()

    def _follow(self) -> None:
        ensure_topics(self._settings, [self._role], others=False)
        reader = CompactedTopic(self._settings, self._topic, LatestValues)
        try:
            self._show(reader.catch_up())
        except ServiceError:
            reader.close()
            raise
        reader.follow(self._show)
        self._reader, self.refusal = reader, None
        self.loaded.set()
        if self._closing.is_set():
            reader.close()

    def _show(self, state: LatestValues) -> None:
        rows = {key.decode(errors="replace"): value for key, value in state.items()}
        with self._changed:
            if rows != self.rows or not self.loaded.is_set():
                self.rows = rows
                for listener in self._listeners:
                    try:
                        listener()
                    except Exception:  # It would end the thread, and so every later change.
                        log.exception("Could not apply a change of %s", self._topic)
                self._changed.notify_all()


def is_refusal(error: ServiceError) -> bool:
    return isinstance(error, TopicRefusedError) or lacks_right(error.__cause__)
