"""The process that fits and judges one challenger, and the messages that it exchanges.

Each way, a message is one line of JSON followed by the bytes of a model, if there is one.
"""

import contextlib
import os
import sys
from functools import partial
from pathlib import Path
from typing import IO, Any

import msgspec

from ensemble.effort import Effort
from ensemble.errors import NotEnoughLabelsError
from ensemble.routing import BranchName
from stream.garbage import collect_seldom
from stream.store.vector_cache import VectorCache

OUT_OF_MEMORY_EXIT = 12


class FitRequest(msgspec.Struct):
    """The labels, oldest first, and where their vectors are kept. The champion's bytes follow."""

    texts: list[str]
    labels: list[str]
    sampled: list[bool]
    towards: list[tuple[str, str]]
    effort: Effort
    vectors_path: str
    vectors_capacity: int
    refit: list[BranchName]
    languages: list[str] | None
    towards_languages: list[str] | None


FitReply = dict[str, Any] | str
"""The gate's decision, or why it has to wait. A winner's bytes follow, without its encoders."""


def pack(message: object, model: bytes = b"") -> bytes:
    return msgspec.json.encode(message) + b"\n" + model


def unpack_reply(data: bytes) -> tuple[FitReply, bytes]:
    line, _, model = data.partition(b"\n")
    return msgspec.json.decode(line, type=FitReply), model


def _answer(question: IO[bytes]) -> bytes:
    from ensemble import Model
    from ensemble.adaptation import challenge, fit_remaining
    from ensemble.encoder.reuse import reusing_vectors

    request = msgspec.json.decode(question.readline(), type=FitRequest)
    champion = Model.from_bytes(question.read(), request.effort)
    vectors = VectorCache(request.vectors_path, request.vectors_capacity)
    fit = partial(fit_remaining, branches=request.refit) if request.refit else challenge
    try:
        with contextlib.closing(vectors), reusing_vectors(vectors):
            decision, winner = fit(
                champion,
                request.texts,
                request.labels,
                request.sampled,
                towards=request.towards,
                languages=request.languages,
                towards_languages=request.towards_languages,
            )
    except NotEnoughLabelsError as error:
        return pack(str(error))
    return pack(decision, winner.to_bytes(encoders=False) if winner else b"")


def _main() -> None:
    collect_seldom()
    # Scorers on the same machine come first for the processor, and for memory.
    os.nice(5)
    with contextlib.suppress(OSError):
        Path("/proc/self/oom_score_adj").write_text("1000")
    # Whatever a library prints must not end up in the reply.
    with os.fdopen(os.dup(1), "wb") as replies:
        os.dup2(2, 1)
        try:
            replies.write(_answer(sys.stdin.buffer))
        except MemoryError:
            os._exit(OUT_OF_MEMORY_EXIT)


if __name__ == "__main__":
    _main()
