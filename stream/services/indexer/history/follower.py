"""The thread that watches for changes on behalf of a store's history."""

import logging
import threading
import time
from collections.abc import Callable

from stream.errors import ServiceError
from stream.services.indexer.history.observing import Observer
from stream.services.indexer.history.theming import MarkEraser
from stream.services.indexer.history.upkeep import LeadLostError, Upkeep
from stream.store import is_shared
from stream.store.interface import PostStore, StoreDamagedError

log = logging.getLogger(__name__)

_LOOK_SECONDS = 0.25
# Each round asks the store several questions, which a server should be spared.
_SHARED_ROUND_SECONDS = 2
_RETRY_SECONDS = 10


class HistoryFollower:
    """It leaves all that takes long to the worker."""

    def __init__(self, store: PostStore, observer: Observer) -> None:
        self._store, self._observer = store, observer
        self._eraser, self._logged = MarkEraser(store, observer.watch), ""
        self._round_seconds = _SHARED_ROUND_SECONDS if is_shared(observer.settings) else 0

    def run(self, is_ours: Callable[[], bool], stopping: threading.Event) -> None:
        """Until `stopping`. Whenever the job ceases to be ours, the worker is stopped."""
        while not stopping.wait(_LOOK_SECONDS):
            if is_ours():
                self._attempt(is_ours, stopping)

    def _attempt(self, is_ours: Callable[[], bool], stopping: threading.Event) -> None:
        upkeep, followed, next_round = None, None, 0.0
        try:
            upkeep = Upkeep(self._store, self._observer.settings, is_ours)
            while is_ours() and not stopping.is_set():
                in_force = self._observer.look()
                if in_force and (time.monotonic() >= next_round or in_force != followed):
                    upkeep.follow(in_force)
                    self._eraser.look()
                    followed, next_round = in_force, time.monotonic() + self._round_seconds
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
