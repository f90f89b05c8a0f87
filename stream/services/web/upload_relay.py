"""An uploaded file stays with the copy of the page that took it. The others pass requests on.

They do so over the noticeboard, so that no copy needs to know another's address or to reach it.
"""

import secrets
import threading
import time
from typing import NamedTuple

import msgspec
from aiohttp import web

from ensemble.errors import InputError
from stream.errors import ServiceError
from stream.services.web.noticeboard import Noticeboard
from stream.services.web.upload_steps import Look, Step, UploadSteps
from stream.services.web.uploads import Uploads
from stream.store.interface import StoreUnavailableError

# The files of a copy that was killed count as gone once their notes have run out.
_RENEW_SECONDS, _HELD_SECONDS = 5, 20
_ANSWER_SECONDS, _LAST_ANSWER_SECONDS, _POLL_SECONDS = 25, 2, 0.05
_GONE = "That file is no longer here. Upload it again."
_ERRORS = {"input": InputError, "store": StoreUnavailableError, "service": ServiceError}


class _Held(NamedTuple):
    owner: str
    added_at: float


class _Request(msgspec.Struct):
    owner: str
    upload: str
    step: Step


class _Answer(msgspec.Struct):
    """`body` is the step's answer as JSON, or else the message of one of `_ERRORS`, or `gone`."""

    body: str
    error: str | None = None


class UploadRelay:
    """Any thread may use it."""

    def __init__(self, board: Noticeboard, uploads: Uploads, steps: UploadSteps) -> None:
        self._board, self._uploads, self._steps = board, uploads, steps
        self._announced: set[str] = set()
        self._taken_up: set[str] = set()
        self._announcing, self._has_news = threading.Lock(), threading.Event()
        board.listen(self._has_news.set)

    def start(self) -> None:
        if self._board.table:
            threading.Thread(target=self._serve, name="upload-relay", daemon=True).start()

    def listing(self, owner: str) -> list[msgspec.Raw]:
        """How each of a person's uploads stands, oldest first."""
        held = self._board.read_all("upload", _Held) | self._held_here()
        ids = sorted((it for it in held if held[it].owner == owner), key=held.__getitem__)
        answers = self._answers([_Request(owner, each, Look()) for each in ids])
        return [_body(answer) for answer in answers if answer.error != "gone"]

    def take(self, owner: str, upload_id: str, step: Step) -> msgspec.Raw:
        """The step's answer as JSON, from whichever copy holds the file."""
        (answer,) = self._answers([_Request(owner, upload_id, step)])
        return _body(answer)

    def announce(self) -> None:
        """Tell the other copies which files are here."""
        if not self._board.table:
            return
        with self._announcing:
            held = self._held_here()
            before, self._announced = self._announced, set(held)
            self._board.pin("upload", dict.fromkeys(before) | held, _HELD_SECONDS)

    def close(self) -> None:
        self._uploads.close()
        self.announce()

    def _held_here(self) -> dict[str, _Held]:
        return {each.id: _Held(each.owner, each.added_at) for each in self._uploads.received()}

    def _answers(self, requests: list[_Request]) -> list[_Answer]:
        named = {secrets.token_hex(8): each for each in requests}
        away = {name: each for name, each in named.items() if self._is_elsewhere(each)}
        self._board.pin("request", away, _ANSWER_SECONDS)
        deadline = time.monotonic() + _ANSWER_SECONDS
        return [
            self._wait_for(name, each, deadline) if name in away else self._answer(each)
            for name, each in named.items()
        ]

    def _is_elsewhere(self, request: _Request) -> bool:
        held = self._board.read("upload", request.upload, _Held)
        return bool(held and held.owner == request.owner) and request.upload not in self._announced

    def _wait_for(self, name: str, request: _Request, deadline: float) -> _Answer:
        assert self._board.table
        gone_since = None
        while (now := time.monotonic()) < deadline:
            if answer := self._board.read("answer", name, _Answer):
                return answer
            if not self._is_elsewhere(request):
                # The note of a discarded file is taken down just before that is answered.
                gone_since = gone_since or now
                if now > gone_since + _LAST_ANSWER_SECONDS:
                    return _Answer(_GONE, "gone")
            self._board.table.look_again()
            time.sleep(_POLL_SECONDS)
        raise ServiceError("Your file cannot be reached just now. Try again in a moment.")

    def _answer(self, request: _Request) -> _Answer:
        found = [each for each in self._uploads.of(request.owner) if each.id == request.upload]
        if not found:
            return _Answer(_GONE, "gone")
        try:
            body = self._steps.take(found[0], request.step)
        except (InputError, ServiceError) as error:
            kind = next(name for name, each in _ERRORS.items() if isinstance(error, each))
            return _Answer(str(error), kind)
        if found[0].state == "closed":
            self.announce()
        return _Answer(msgspec.json.encode(body).decode())

    def _serve(self) -> None:
        renew_at = 0.0
        while not self._board.closing.is_set():
            self._has_news.clear()
            requests = self._board.read_all("request", _Request)
            for name, request in requests.items():
                if request.upload in self._announced and name not in self._taken_up:
                    self._taken_up.add(name)
                    threading.Thread(target=self._reply, args=[name, request], daemon=True).start()
            self._taken_up &= requests.keys()
            if time.monotonic() >= renew_at:
                renew_at = time.monotonic() + _RENEW_SECONDS
                self.announce()
            self._has_news.wait(renew_at - time.monotonic())

    def _reply(self, name: str, request: _Request) -> None:
        try:
            self._board.pin("answer", {name: self._answer(request)}, _ANSWER_SECONDS)
        except ServiceError as error:
            self._board.pin("answer", {name: _Answer(str(error), "service")}, _ANSWER_SECONDS)


def _body(answer: _Answer) -> msgspec.Raw:
    if answer.error == "gone":
        raise web.HTTPNotFound(text=answer.body)
    if answer.error:
        raise _ERRORS[answer.error](answer.body)
    return msgspec.Raw(answer.body)
