"""The thread that watches for changes on behalf of a store's history."""

import logging
import threading
import time
from collections.abc import Callable

from stream.errors import ServiceError
from stream.services.indexer.history.observing import InForce, Observer
from stream.services.indexer.history.theming import MarkEraser
from stream.services.indexer.history.upkeep import LeadLostError, Upkeep
from stream.store import is_shared
from stream.store.interface import PostStore, StoreDamagedError

log = logging.getLogger(__name__)

_LOOK_SECONDS = 0.25
# Each round asks the store several questions, which a server should be spared.
_SHARED_ROUND_SECONDS, _IDLE_ROUND_SECONDS = 2, 20
_RETRY_SECONDS = 10


class HistoryFollower:
    """It leaves all that takes long to the worker."""

    def __init__(self, store: PostStore, observer: Observer) -> None:
        self._store, self._observer = store, observer
        self._eraser, self._logged = MarkEraser(store, observer.watch), ""
        self._followed: InForce | None = None
        self._revision, self._next_round, self._idle_until = 0, 0.0, 0.0

    def run(self, is_ours: Callable[[], bool], stopping: threading.Event) -> None:
        """Until `stopping`. Whenever the job ceases to be ours, the worker is stopped."""
        while not stopping.wait(_LOOK_SECONDS):
            if is_ours():
                self._attempt(is_ours, stopping)

    def _attempt(self, is_ours: Callable[[], bool], stopping: threading.Event) -> None:
        upkeep = self._followed = None
        try:
            upkeep = Upkeep(self._store, self._observer.settings, is_ours)
            while is_ours() and not stopping.is_set():
                if (in_force := self._observer.look()) and self._is_due(in_force, upkeep):
                    upkeep.follow(in_force)
                    self._eraser.look()
                stopping.wait(_LOOK_SECONDS)
            return
        except LeadLostError:
            return
        except StoreDamagedError:
            raise
        except ServiceError as error:
            if str(error) != self._logged:
                log.error("Stored posts are not being brought up to date. %s", error)
            self._logged = str(error)
            if upkeep:
                upkeep.report_problem(str(error))
        finally:
            if upkeep:
                upkeep.close()
        stopping.wait(_RETRY_SECONDS)

    def _is_due(self, in_force: InForce, upkeep: Upkeep) -> bool:
        if not is_shared(self._observer.settings):
            return True
        now, has_changed = time.monotonic(), in_force != self._followed
        if now < self._next_round and not has_changed:
            return False
        self._next_round = now + _SHARED_ROUND_SECONDS
        revision = self._store.summary().revision
        is_idle = upkeep.is_idle and revision == self._revision and not has_changed
        if is_idle and now < self._idle_until:
            return False
        self._followed, self._revision = in_force, revision
        self._idle_until = now + _IDLE_ROUND_SECONDS
        return True
