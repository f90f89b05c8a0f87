"""A shared store's expiry and sums, which may take minutes, so they get a thread of their own."""

import logging
import threading
from collections.abc import Callable

from stream.store.interface import PostStore, StoreUnavailableError

log = logging.getLogger(__name__)

_EVERY_SECONDS, _RETRY_SECONDS = 1, 5


def keep_maintained(
    store: PostStore, is_due: Callable[[], bool], stopping: threading.Event
) -> None:
    """Call `maintain` whenever `is_due` says that this process should, until `stopping`."""
    logged = ""
    while not stopping.wait(_EVERY_SECONDS):
        try:
            if is_due():
                store.maintain()
                logged = ""
        except StoreUnavailableError as error:
            if str(error) != logged:
                log.warning("Old posts are not expiring for now. %s", error)
            logged = str(error)
            stopping.wait(_RETRY_SECONDS)
