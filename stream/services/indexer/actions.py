"""The `actions` topic, which a deployment made for an earlier release may be refused."""

import logging
import time

from kafka.errors import TopicAuthorizationFailedError

from stream.errors import ServiceError
from stream.kafka.topics import TopicRefusedError, ensure_topics
from stream.services.indexer.status import IndexerStatus
from stream.services.indexer.topics import ALL_ROLES
from stream.settings.kafka import KafkaSettings
from stream.store.interface import ROLES, Role

log = logging.getLogger(__name__)

_RETRY_SECONDS = 30


class ActionsAccess:
    """Notes a refusal in the status, and asks again from time to time."""

    def __init__(self, settings: KafkaSettings, status: IndexerStatus) -> None:
        self._settings, self._status, self._ask_at = settings, status, 0.0

    def available_roles(self) -> tuple[Role, ...]:
        """The topic is created when missing."""
        if time.monotonic() < self._ask_at:
            return ROLES
        try:
            ensure_topics(self._settings, ["actions"], others=False)
        except TopicRefusedError as error:
            self.go_on_without(error)
            return ROLES
        return ALL_ROLES

    def is_denial(self, error: ServiceError) -> bool:
        """A user who may look the topic up can still lack the right to read it."""
        topic, cause = self._settings.topic_names()["actions"], error.__cause__
        return isinstance(cause, TopicAuthorizationFailedError) and topic in str(cause)

    def go_on_without(self, refusal: ServiceError) -> None:
        if not self._status.actions_refusal:
            log.warning("Going on without assignments, notes and mutes. %s", refusal)
        self._status.actions_refusal = str(refusal)
        self._status.read_through.pop("actions", None)
        self._ask_at = time.monotonic() + _RETRY_SECONDS
