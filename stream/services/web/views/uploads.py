"""Uploading a file: it is checked, the user corrects how it is read, and then it is imported."""

import asyncio
import codecs
import time
from collections.abc import Iterator
from pathlib import PurePosixPath
from typing import Any

import msgspec
from aiohttp import web

from ensemble.errors import InputError
from stream.inputs.files.byte_stream import no_room
from stream.inputs.upload.job import Choices
from stream.inputs.wording import READ_ONLY
from stream.services.web.calls import PERSON, Call, Pieces, RawRoute, Route, json_response
from stream.services.web.service import WebService
from stream.services.web.upload_steps import Cancel, Check, Discard, Import, Look, ReadSkipped, Step
from stream.services.web.uploads import Upload

_MEGABYTE = 10**6
_CHUNK_BYTES = 2**20
_LONGEST_NAME = 255
_STALL_SECONDS = 120


class ImportChoices(msgspec.Struct, forbid_unknown_fields=True):
    labels_are_random: bool | None = None


def listing(service: WebService, call: Call) -> dict[str, Any]:
    return {
        "uploads": service.upload_relay.listing(call.person.name),
        "max_bytes": _max_bytes(service),
        "only_brands": service.settings.scorer.only_brands,
        "refusal": READ_ONLY if service.settings.kafka.read_only else None,
    }


async def receive(service: WebService, request: web.Request) -> web.Response:
    """The body is the file. It is checked in the background."""
    name = PurePosixPath(request.query.get("name", "").replace("\\", "/")).name
    if not 0 < len(name) <= _LONGEST_NAME or "\0" in name:
        raise InputError("Give the file's name as ?name=, and the file itself as the body.")
    if service.settings.kafka.read_only:
        raise InputError(READ_ONLY)
    _check_size(service, request.content_length or 0)
    upload = await asyncio.to_thread(service.uploads.add, name, request[PERSON].name)
    try:
        await _store(service, request, upload)
        await asyncio.to_thread(upload.check, Choices())
    except BaseException:
        service.uploads.remove(upload)
        raise
    relay = service.upload_relay
    await asyncio.to_thread(relay.announce)
    return json_response(await asyncio.to_thread(relay.take, upload.owner, upload.id, Look()), 201)


def choose(service: WebService, call: Call) -> msgspec.Raw:
    choices = call.read(Choices, '{"columns": {"text": NAME, ...}, "date_order"?, ...}')
    return _take(service, call, Check(choices))


def start(service: WebService, call: Call) -> msgspec.Raw:
    asked = call.read(ImportChoices, '{"labels_are_random"?}')
    return _take(service, call, Import(asked.labels_are_random))


def cancel(service: WebService, call: Call) -> msgspec.Raw:
    return _take(service, call, Cancel())


def discard(service: WebService, call: Call) -> None:
    _take(service, call, Discard())


def skipped_rows(service: WebService, call: Call) -> Pieces:
    """Every row that gives no post."""

    def read(position: int) -> bytes:
        return msgspec.json.decode(_take(service, call, ReadSkipped(position)), type=bytes)

    def chunks(first: bytes) -> Iterator[bytes]:
        yield codecs.BOM_UTF8 + b"row,reason,details\r\n" + first
        position = len(first)
        while position and (chunk := read(position)):
            position += len(chunk)
            yield chunk

    headers = {
        "Content-Type": "text/csv; charset=utf-8",
        "Content-Disposition": 'attachment; filename="skipped-rows.csv"',
    }
    return Pieces(chunks(read(0)), headers)


def _take(service: WebService, call: Call, step: Step) -> msgspec.Raw:
    return service.upload_relay.take(call.person.name, call.names["id"], step)


async def _store(service: WebService, request: web.Request, upload: Upload) -> None:
    size = 0
    try:
        while chunk := await asyncio.wait_for(request.content.read(_CHUNK_BYTES), _STALL_SECONDS):
            _check_size(service, size := size + len(chunk))
            await asyncio.to_thread(upload.file.write, chunk)
            upload.used_at = time.monotonic()
        upload.file.flush()
    except (ConnectionError, TimeoutError, web.RequestPayloadError):
        raise InputError("The file did not arrive whole. Upload it again.") from None
    except OSError as error:
        raise no_room(error) from None
    if not size:
        raise InputError("This file is empty. Choose another.")


def _max_bytes(service: WebService) -> int:
    return int(service.settings.web.max_upload_mb * _MEGABYTE)


def _check_size(service: WebService, size: int) -> None:
    if size > (limit := _max_bytes(service)):
        raise web.HTTPRequestEntityTooLarge(
            limit,
            size,
            text=f"The file is over the limit of {limit / _MEGABYTE:,g} MB. Split it, compress it "
            "with gzip, or have web.max_upload_mb raised in the settings.",
        )


ROUTES: list[Route | RawRoute] = [
    Route("GET", "/api/uploads", "editor", listing),
    RawRoute("PUT", "/api/uploads", "editor", receive),
    Route("PUT", "/api/uploads/{id}", "editor", choose),
    Route("DELETE", "/api/uploads/{id}", "editor", discard),
    Route("POST", "/api/uploads/{id}/import", "editor", start),
    Route("DELETE", "/api/uploads/{id}/import", "editor", cancel),
    Route("GET", "/api/uploads/{id}/skipped.csv", "editor", skipped_rows),
]
