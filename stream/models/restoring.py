"""Waiting out a restore, for a service that opens no store and so cannot see the mark there."""

import logging
import time
from collections.abc import Callable

from stream.models.reader import ModelReader

log = logging.getLogger(__name__)

UNFINISHED_RESTORE = (
    "A restore into these topics has not finished, so only part of the backup is here. Unless it "
    "is still running, run the same `polarity restore` again."
)
_LOOK_SECONDS = 0.5


def wait_for_restore(reader: ModelReader, on_wait: Callable[[str | None], None]) -> None:
    """Call it before joining a group: a restore refuses to go on beside a group's members.

    `on_wait` is given the reason as a wait begins, and None as it ends.
    """
    if reader.catch_up().restoring:
        on_wait(UNFINISHED_RESTORE)
        log.warning("Waiting. %s", UNFINISHED_RESTORE)
        while reader.catch_up().restoring:
            time.sleep(_LOOK_SECONDS)
        on_wait(None)
        log.info("The restore has filled the topics")
