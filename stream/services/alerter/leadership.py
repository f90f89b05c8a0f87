"""Choosing the one alerter that works: whichever Kafka gives the `alerts` topic's partition."""

import logging
import threading
import time
from contextlib import closing

from kafka import TopicPartition
from kafka.errors import GroupAuthorizationFailedError

from stream.errors import ServiceError
from stream.kafka.clients import kafka_errors, new_consumer
from stream.settings.kafka import KafkaSettings
from stream.watch.incidents import IncidentTopic

log = logging.getLogger(__name__)

_SESSION_SECONDS, _POLL_SECONDS = 10, 0.5
_RETRY_SECONDS, _RETRY_REFUSED_SECONDS = 2, 30


class Leadership:
    """Keeps a place in the consumer group from a thread. Any thread may ask `is_held`."""

    def __init__(self, settings: KafkaSettings, topic: IncidentTopic) -> None:
        self.refusal: str | None = None
        self.has_joined = False
        self._settings, self._topic = settings, topic
        self._held_until = 0.0
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._run, name="leadership", daemon=True)

    def start(self) -> None:
        self._thread.start()

    def is_held(self) -> bool:
        return time.monotonic() < self._held_until

    def close(self) -> None:
        """Leaving the group lets another alerter take over at once."""
        self._closing.set()
        if self.has_joined:
            self._thread.join(timeout=2)

    def _run(self) -> None:
        while not self._closing.wait(0.1):
            if self._topic.refusal:
                self._closing.wait(_RETRY_SECONDS)
            elif self._topic.loaded.is_set():
                try:
                    self._keep_place()
                except ServiceError as error:
                    self._held_until = 0
                    self._wait_after(error)

    def _wait_after(self, error: ServiceError) -> None:
        if not isinstance(error.__cause__, GroupAuthorizationFailedError):
            log.debug("%s", error)
            self._closing.wait(_RETRY_SECONDS)
            return
        if not self.refusal:
            log.warning("Going on without alerts. %s", error)
        self.refusal = str(error)
        self._closing.wait(_RETRY_REFUSED_SECONDS)

    def _keep_place(self) -> None:
        topic, group = self._settings.topic_names()["alerts"], f"{self._settings.prefix}.alerter"
        consumer = new_consumer(
            self._settings,
            group_id=group,
            session_timeout_ms=_SESSION_SECONDS * 1000,
            heartbeat_interval_ms=1000,
            auto_offset_reset="latest",
            fetch_max_wait_ms=1000,
        )
        with closing(consumer), kafka_errors(f"join the group {group}"):
            consumer.subscribe([topic])
            self.has_joined, polled, doubt_until = True, time.monotonic(), 0.0
            while not self._closing.is_set():
                consumer.poll(_POLL_SECONDS * 1000)
                now = time.monotonic()
                # A process that was frozen learns only from its next heartbeat that it is out.
                if self._held_until and now - polled > _SESSION_SECONDS / 2:
                    doubt_until = now + 3
                is_mine = TopicPartition(topic, 0) in consumer.assignment()
                self._held_until = (
                    now + _SESSION_SECONDS / 2 if is_mine and now >= doubt_until else 0
                )
                self.refusal, polled = None if is_mine else self.refusal, now
            self._held_until = 0
