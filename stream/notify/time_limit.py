"""A limit on the whole of a call that uses the network.

A socket's timeout starts again with every byte, so a server that drips its answer outlasts it.
"""

import socket
import sys
import threading
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from contextvars import ContextVar
from functools import cache
from typing import Any, TypeVar

T = TypeVar("T")


class _Connections:
    """Second handles on a call's sockets, since TLS takes the first ones over."""

    def __init__(self) -> None:
        self._handles: list[socket.socket] = []
        self._lock = threading.Lock()
        self._is_over = False

    def add(self, connection: socket.socket) -> None:
        with self._lock:
            if self._is_over:
                raise TimeoutError  # A message that was reported as failed must not arrive late.
            self._handles.append(connection.dup())

    def cut(self) -> None:
        with self._lock:
            self._is_over = True
        for handle in self._handles:
            with handle, suppress(OSError):
                handle.shutdown(socket.SHUT_RDWR)


_connections: ContextVar[_Connections | None] = ContextVar("connections", default=None)


def within(seconds: float, call: Callable[[], T]) -> T:
    """The call's result, or TimeoutError. Either way, its connections are closed."""
    _watch_sockets()
    connections, result = _Connections(), Future[T]()

    def run() -> None:
        _connections.set(connections)
        try:
            result.set_result(call())
        except Exception as error:
            result.set_exception(error)

    threading.Thread(target=run, name="notify", daemon=True).start()
    try:
        return result.result(seconds)
    finally:
        connections.cut()


@cache  # An audit hook cannot be removed, so there must be only one.
def _watch_sockets() -> None:
    def note(event: str, arguments: tuple[Any, ...]) -> None:
        if event == "socket.connect" and (connections := _connections.get()):
            connections.add(arguments[0])

    sys.addaudithook(note)
