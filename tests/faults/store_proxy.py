"""A proxy before a real node, which can hold, refuse or lose what passes through it."""

import json
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import NamedTuple

from tests.support.opensearch_gate import Gate

_REJECTED = {"type": "rejected_execution_exception", "reason": "rejected execution of a request"}


class Request(NamedTuple):
    """`send` passes a body on to the node, and gives its status, content type and answer."""

    path: str
    body: bytes
    send: Callable

    def forward(self):
        return self.send(self.body)

    def writes(self, index=""):
        """Whether it is a bulk request with an item for that index, such as `cards` or `posts`."""
        return self.path.startswith("/_bulk") and f"-to-{index}".encode() in self.body

    def names(self, post_id):
        return f'"_id":"{post_id}"'.encode() in self.body


class Proxy(Gate):
    """`answer` is a function of a `Request`, and may be replaced at any time."""

    def __init__(self, node):
        super().__init__(node)
        self.answer = Request.forward

    def _handle(self, request):
        with suppress(ConnectionError):  # Its client may have been killed.
            super()._handle(request)

    def _forward(self, request, body):
        return self.answer(Request(request.path, body, partial(super()._forward, request)))


class Hold:
    """Keeps back the first request that is `wanted`, or only its reply, until `release`."""

    def __init__(self, wanted, is_reply=False):
        self.caught, self._released = threading.Event(), threading.Event()
        self._wanted, self._is_reply = wanted, is_reply

    def __call__(self, request):
        if self.caught.is_set() or not self._wanted(request):
            return request.forward()
        reply = request.forward() if self._is_reply else None
        self.caught.set()
        self._released.wait()
        return reply or request.forward()

    def release(self):
        self._released.set()


def too_busy(request):
    return _reply(429, {"error": {"root_cause": [_REJECTED], **_REJECTED}, "status": 429})


def timed_out(request):
    """What a load balancer says when it gives up, whatever then becomes of the request."""
    return 504, "text/plain", b"Gateway Timeout"


def refusing_items(wanted):
    """Bulk requests succeed, with a 429 for each item that is `wanted(index, id)`."""
    return partial(_withholding, wanted, {"status": 429, "error": _REJECTED})


def losing_items(wanted):
    """As `refusing_items`, but it says that they were stored. No writer can know better."""
    return partial(_withholding, wanted, {"status": 201})


def _withholding(wanted, result, request):
    if not request.writes():
        return request.forward()
    lines, passed, results = iter(request.body.splitlines(keepends=True)), [], []
    for line in lines:
        [(action, target)] = json.loads(line).items()
        item = line if action == "delete" else line + next(lines)
        is_withheld = wanted(target["_index"].rpartition("-to-")[2], target["_id"])
        results.append({action: result} if is_withheld else None)
        passed += [] if is_withheld else [item]
    real = iter(json.loads(request.send(b"".join(passed))[2])["items"] if passed else ())
    items = [each or next(real) for each in results]
    has_errors = any("error" in outcome for each in items for outcome in each.values())
    return _reply(200, {"errors": has_errors, "items": items})


def _reply(status, answer):
    return status, "application/json", json.dumps(answer).encode()
