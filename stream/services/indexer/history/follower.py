"""The thread that watches for changes on behalf of a store's history."""

import logging
import threading
from collections.abc import Callable

from stream.errors import ServiceError
from stream.services.indexer.history.observing import Observer
from stream.services.indexer.history.theming import MarkEraser
from stream.services.indexer.history.upkeep import Upkeep
from stream.store.interface import PostStore, StoreDamagedError

log = logging.getLogger(__name__)

_LOOK_SECONDS = 0.25
_RETRY_SECONDS = 10


class HistoryFollower:
    """Works on a thread of its own, which leaves all that takes long to the worker."""

    def __init__(self, store: PostStore, observer: Observer) -> None:
        self._store, self._observer, self._stopping = store, observer, threading.Event()
        self._eraser, self._logged = MarkEraser(store, observer.watch), ""

    def start(self, may_begin: Callable[[], bool], on_fatal: Callable[[Exception], None]) -> None:
        self._thread = threading.Thread(
            target=self._run, args=[may_begin, on_fatal], name="history", daemon=True
        )
        self._thread.start()

    def stop(self) -> bool:
        """Returns whether the thread has ended."""
        self._stopping.set()
        self._thread.join(timeout=3)
        return not self._thread.is_alive()

    def _run(self, may_begin: Callable[[], bool], on_fatal: Callable[[Exception], None]) -> None:
        try:
            while not self._stopping.wait(_LOOK_SECONDS):
                if may_begin():
                    self._attempt()
        except Exception as error:
            on_fatal(error)

    def _attempt(self) -> None:
        upkeep = None
        try:
            upkeep = Upkeep(self._store, self._observer.settings)
            while not self._stopping.is_set():
                if in_force := self._observer.look():
                    upkeep.follow(in_force)
                    self._eraser.look()
                self._stopping.wait(_LOOK_SECONDS)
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
        self._stopping.wait(_RETRY_SECONDS)
