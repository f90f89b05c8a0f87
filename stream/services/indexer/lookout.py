"""How a store and its indexers are doing, told within seconds even if the store is frozen."""

import threading
import time
from concurrent.futures import Future, wait
from contextlib import suppress

from ensemble.errors import InputError
from stream.errors import ServiceError
from stream.services.indexer.reports import Reports
from stream.services.indexer.status import (
    NO_INDEXER,
    STALLED_SECONDS,
    IndexerStatus,
    reported_status,
)
from stream.services.indexer.topics import check_names
from stream.settings import Settings
from stream.store import is_shared
from stream.store.interface import PostStore, StoreUnavailableError

_FRESH_SECONDS, _TROUBLE_FRESH_SECONDS, _PATIENCE_SECONDS = 0.25, 2, 5
# Longer than an indexer waits before it tries the store again.
_RECOVERY_SECONDS = 20
_WAITING = "New posts wait in Kafka meanwhile. The indexers' logs may say more."


class Lookout:
    """Any thread may ask. Requests share one question to a server, and nobody waits long for it."""

    def __init__(self, settings: Settings, store: PostStore) -> None:
        self.trouble: str | None = None
        """What the store said was wrong with it, when `facts` last asked."""
        self._settings, self._store = settings, store
        self._answer: Future[dict[str, str]] | None = None
        self._give_up_at = self._fresh_until = self._trouble_due = self._recovering_until = 0.0
        self._one_at_a_time = threading.Lock()

    def facts(self) -> dict[str, str]:
        """The store's, as of a moment ago. Raises as the store does."""
        if not is_shared(self._settings):
            return self._store.facts()
        with self._one_at_a_time:
            if not self._answer or (self._answer.done() and time.monotonic() > self._fresh_until):
                self._answer, self._give_up_at = Future(), time.monotonic() + _PATIENCE_SECONDS
                # Not an executor's thread, which the process would wait for when it is stopped.
                threading.Thread(
                    target=self._ask, args=[self._answer], name="lookout", daemon=True
                ).start()
            answer, patience = self._answer, self._give_up_at - time.monotonic()
        if not wait([answer], max(0, patience)).done:
            self._recovering_until = time.monotonic() + _RECOVERY_SECONDS
            raise StoreUnavailableError(
                f"The posts cannot be shown for now, because {self._store.name} has stopped "
                "answering. Check OpenSearch and its log. New posts wait in Kafka meanwhile."
            )
        return answer.result()

    def indexing(self) -> IndexerStatus:
        """An indexer that the store refuses cannot say so there, so the store's own word counts."""
        try:
            facts = self.facts()
            check_names(facts, self._settings)
        except (InputError, ServiceError) as error:
            return IndexerStatus(str(error))
        status = reported_status(facts)
        if self.trouble and time.time() - status.reported_at > STALLED_SECONDS:
            # Some trouble, such as a missing replica, stops no indexer and so is not the cause.
            has_word = status.problem and Reports.of(facts).setback.at >= status.reported_at
            also = status.problem if has_word else _WAITING
            status.problem = self.trouble if also == self.trouble else f"{self.trouble} {also}"
            self._recovering_until = time.monotonic() + _RECOVERY_SECONDS
        elif status.problem == NO_INDEXER and time.monotonic() < self._recovering_until:
            status.problem = "The store can be used now, and is waiting for its indexers."
        return status

    def _ask(self, answer: Future[dict[str, str]]) -> None:
        try:
            facts = self._store.facts()
            if time.monotonic() >= self._trouble_due:
                with suppress(StoreUnavailableError):
                    self.trouble = self._store.trouble()
                self._trouble_due = time.monotonic() + _TROUBLE_FRESH_SECONDS
        except Exception as error:
            self._fresh_until = time.monotonic() + _FRESH_SECONDS
            self._recovering_until = time.monotonic() + _RECOVERY_SECONDS
            answer.set_exception(error)
        else:
            self._fresh_until = time.monotonic() + _FRESH_SECONDS
            answer.set_result(facts)
