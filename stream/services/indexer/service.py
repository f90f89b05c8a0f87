"""The running indexer, in `polarity indexer` or inside the page."""

import logging
import queue
import threading
from collections.abc import Callable
from contextlib import ExitStack, suppress
from functools import partial

from prometheus_client import CollectorRegistry

from stream.monitoring import MonitoringServer, new_registry
from stream.services.indexer.counters import Counters
from stream.services.indexer.feed import Feed
from stream.services.indexer.history.follower import HistoryFollower
from stream.services.indexer.history.observing import Observer, own_observer
from stream.services.indexer.lookout import Lookout
from stream.services.indexer.maintenance import keep_maintained
from stream.services.indexer.rebuild import Confirm, open_to_index
from stream.services.indexer.sharing import GroupShare, Share
from stream.services.indexer.status import StoreCollector
from stream.services.indexer.topics import check_names
from stream.settings import Settings
from stream.store import is_shared
from stream.store.interface import PostStore, StoreUnavailableError

log = logging.getLogger(__name__)


def run_indexer(settings: Settings, rebuild: Confirm | None) -> None:
    """Fill the store until interrupted, with no page."""
    store, registry = open_to_index(settings, rebuild), new_registry()
    failures: queue.Queue[Exception] = queue.Queue()
    with ExitStack() as running:
        indexer = Indexer(settings, store, registry, "indexer", own_observer(settings, running))
        facts = Lookout(settings, store).facts
        registry.register(StoreCollector(store, lambda: indexer.status, facts))
        running.enter_context(
            MonitoringServer(registry, settings.indexer, not_ready=indexer.status.not_ready)
        )
        indexer.start(failures.put)
        try:
            raise failures.get()
        finally:
            if indexer.stop():
                store.close()


class Indexer:
    """Works on threads of its own. Any thread may read `status`.

    With a shared store it is one of several workers, and `status` covers its own partitions.
    Given an `observer`, it also keeps the stored posts up with the rules and the model.
    """

    def __init__(
        self,
        settings: Settings,
        store: PostStore,
        registry: CollectorRegistry,
        service: str,
        observer: Observer | None = None,
    ) -> None:
        with suppress(StoreUnavailableError):  # It is checked again before anything is read.
            check_names(store.facts(), settings)
        self._store, self._is_shared = store, is_shared(settings)
        self._stopping, self._running = threading.Event(), ExitStack()
        self._share = GroupShare(settings) if self._is_shared else Share()
        self._counters = Counters(settings.kafka, service, registry)
        self._feed = Feed(settings, store, self._share, self._counters, self._stopping)
        self._history = HistoryFollower(store, observer) if observer else None
        self.status = self._feed.status

    def start(self, on_fatal: Callable[[Exception], None]) -> None:
        """`on_fatal` is told of a failure that waiting cannot mend."""
        log.info("The store is %s", self._store.name)
        self._running.enter_context(self._counters.losses)
        self._running.callback(self._share.leave)
        jobs: dict[str, Callable[[], None]] = {"indexer": self._feed.run}
        if self._is_shared:
            jobs["maintenance"] = partial(
                keep_maintained, self._store, self._maintains, self._stopping
            )
        if self._history:
            jobs["history"] = partial(self._history.run, self._keeps_history, self._stopping)

        def run(job: Callable[[], None]) -> None:
            try:
                job()
            except Exception as error:
                on_fatal(error)

        self._threads = [
            threading.Thread(target=run, args=[job], name=name, daemon=True)
            for name, job in jobs.items()
        ]
        for thread in self._threads:
            thread.start()

    def stop(self) -> bool:
        """Returns whether its threads have ended, so that the store may be closed."""
        self._stopping.set()
        for thread in self._threads:
            thread.join(timeout=3)
        self._running.close()
        return not any(thread.is_alive() for thread in self._threads)

    def _maintains(self) -> bool:
        """Without Kafka there may be no leader, and only expiry frees a full disk."""
        return self._share.leads() or self._feed.lacks_kafka

    def _keeps_history(self) -> bool:
        # A worker that is cut off from Kafka is not told that another has taken the lead.
        is_cut_off = self._is_shared and (self._feed.lacks_kafka or self.status.silence())
        # Until a topic has been read, the store may belong to another cluster and its rules.
        return bool(self.status.read_through) and self._share.leads() and not is_cut_off
