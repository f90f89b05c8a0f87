"""How a command that runs until it is told to stop comes to its end."""

import signal
from collections.abc import Iterator
from contextlib import contextmanager, suppress


@contextmanager
def until_stopped() -> Iterator[None]:
    """SIGINT and SIGTERM unwind the block, and the command then exits with status 0."""
    # SIGINT is named too, because a shell starts background jobs with it ignored.
    for stop in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop, signal.default_int_handler)
    with suppress(KeyboardInterrupt):
        yield
