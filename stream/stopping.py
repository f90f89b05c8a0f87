"""How a command that runs until it is told to stop comes to its end."""

import atexit
import os
import signal
import sys
import threading
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from types import FrameType

# SIGINT is named too, because a shell starts background jobs with it ignored.
STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM)

_PUT_OFF_SECONDS = 0.05


class _Stopped(KeyboardInterrupt):
    """Python exits by SIGINT if the base class has passed through an `exec`, caught or not."""


@contextmanager
def until_stopped() -> Iterator[None]:
    """SIGINT and SIGTERM unwind the block, and the command then exits with status 0."""
    for stop in STOP_SIGNALS:
        signal.signal(stop, _interrupt)
    with suppress(KeyboardInterrupt):
        yield


def _interrupt(number: int, frame: FrameType | None) -> None:
    """While LLVM compiles, it calls back into Python and drops whatever is raised there."""
    modules = (each.f_globals.get("__name__", "") for each, _ in traceback.walk_stack(frame))
    if not any(name.startswith("llvmlite.binding") for name in modules):
        raise _Stopped
    threading.Timer(_PUT_OFF_SECONDS, signal.pthread_kill, [threading.get_ident(), number]).start()


def on_stop_signal(stop: Callable[[], object]) -> None:
    """From now on, SIGINT and SIGTERM call `stop` in the running event loop."""
    import asyncio  # Here, so that commands without a loop start sooner.

    for number in STOP_SIGNALS:
        asyncio.get_running_loop().add_signal_handler(number, stop)


@contextmanager
def exiting_safely() -> Iterator[None]:
    """For all of `main`. If daemon threads outlast it, the process ends without its teardown.

    The usual exit destroys the globals of native libraries. A thread that is inside one, such as
    LLVM compiling a kernel, then crashes the process. Other threads are still waited for, and the
    exit handlers that the block registers still run.
    """
    status = 1

    def leave() -> None:
        if threading.active_count() > 1:
            with suppress(OSError, ValueError):  # The usual exit reports an output that fails.
                for output in filter(None, (sys.stdout, sys.stderr)):
                    output.flush()
                os._exit(status)

    atexit.register(leave)
    try:
        yield
        status = 0
    except SystemExit as ending:
        status = ending.code if isinstance(ending.code, int) else int(ending.code is not None)
        raise
