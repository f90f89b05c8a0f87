"""The `health` topic: how each running source is doing, under its name."""

import logging
import threading
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from datetime import datetime
from typing import Literal

import msgspec
from msgspec.structs import replace

from stream.errors import ServiceError
from stream.kafka.table import TopicTable
from stream.settings.kafka import KafkaSettings

log = logging.getLogger(__name__)

_CHECK_SECONDS = 0.5
_POST_SECONDS = 5
_HEARTBEAT_SECONDS = 30
_SILENT_SECONDS = 3 * _HEARTBEAT_SECONDS

State = Literal["connecting", "connected", "quiet", "retrying", "waiting", "failed", "stopped"]
"""A source that is `waiting` has nothing to look for."""


class Health(msgspec.Struct, kw_only=True):
    """A source's report. Times but `saved_at` are seconds since the epoch."""

    kind: str
    state: State
    problem: str | None = None
    last_post_at: float | None = None
    saved_at: datetime | None = None
    """For a source from the page, when the entry that it runs by was saved."""
    at: float = 0
    format: Literal[1] = 1

    @property
    def is_current(self) -> bool:
        """False once the process has stopped, or has died without a word."""
        return self.state != "stopped" and time.time() - self.at < _SILENT_SECONDS


class HealthTopic(TopicTable):
    def __init__(self, settings: KafkaSettings) -> None:
        super().__init__(settings, "health")

    def reports(self) -> dict[str, Health]:
        found = {}
        for name, value in self.rows.items():
            with suppress(ValueError, RecursionError):  # Its source then shows as not running.
                found[name] = msgspec.json.decode(value, type=Health)
        return found


class HealthReporter:
    """Writes the reports of a process's sources from a thread, so that none waits for that."""

    def __init__(self, settings: KafkaSettings, now: Callable[[], Mapping[str, Health]]) -> None:
        self._topic, self._now = HealthTopic(settings), now
        self._written: dict[str, Health] = {}
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._run, name="health", daemon=True)

    def __enter__(self) -> None:
        self._topic.start()
        self._thread.start()

    def __exit__(self, *failure: object) -> None:
        self._closing.set()
        self._thread.join(2)
        self._topic.close()

    def _run(self) -> None:
        while not self._closing.wait(_CHECK_SECONDS):
            self._write({name: it for name, it in self._now().items() if self._is_due(name, it)})
        # A failure stays on show, since it is why the source is not running.
        self._write(
            {
                name: it if it.state == "failed" else replace(it, state="stopped")
                for name, it in self._now().items()
            }
        )

    def _is_due(self, name: str, health: Health) -> bool:
        if not (last := self._written.get(name)):
            return True
        if replace(health, at=last.at, last_post_at=last.last_post_at) != last:
            return True
        has_new_post = (health.last_post_at or 0) > (last.last_post_at or 0)
        return time.time() - last.at > (_POST_SECONDS if has_new_post else _HEARTBEAT_SECONDS)

    def _write(self, reports: dict[str, Health]) -> None:
        if not reports:
            return
        earlier = {name: it.last_post_at for name, it in self._topic.reports().items()}
        reports = {
            name: replace(it, at=time.time(), last_post_at=it.last_post_at or earlier.get(name))
            for name, it in reports.items()
        }
        try:
            self._topic.edit(lambda rows: {k: msgspec.json.encode(v) for k, v in reports.items()})
            self._written |= reports
        except ServiceError as error:
            log.debug("Cannot report on the sources yet. %s", error)
