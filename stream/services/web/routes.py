"""The HTTP routes."""

import asyncio
import logging
import time
from collections.abc import Awaitable
from concurrent.futures import ThreadPoolExecutor
from functools import lru_cache
from pathlib import Path

from aiohttp import web
from aiohttp.typedefs import Handler
from prometheus_client import Histogram

from ensemble.errors import InputError
from stream.errors import ServiceError
from stream.monitoring.probe import problem_at
from stream.monitoring.server import MONITORING_PATHS, MonitoringRoutes
from stream.services.web.access import add_headers
from stream.services.web.calls import PERSON, Call, Pieces, RawRoute, Route, json_response
from stream.services.web.sent_posts import BadPostsError
from stream.services.web.service import WebService
from stream.services.web.views import all_routes
from stream.store.interface import StoreDamagedError, StoreUnavailableError
from stream.watch.query import QueryError

log = logging.getLogger(__name__)

_STATIC = Path(__file__).with_name("static")
_LARGEST_BODY = 64 * 1024
_STORE_AWAY = (
    "Polarity cannot reach its stored posts just now. Try again in a moment, and tell whoever runs "
    "Polarity if it lasts."
)
_STORE_DAMAGED = "Polarity cannot read its stored posts. Tell whoever runs Polarity."

# A download may work for minutes, so downloads take turns on threads of their own.
_DOWNLOAD_THREADS = ThreadPoolExecutor(2, "download")
# Their own, so that a store that hangs holds up no route that can do without it.
_CATCHING_UP_THREADS = ThreadPoolExecutor(32, "catching-up")


def build_app(service: WebService) -> web.Application:
    """Whatever blocks runs on a thread, so one slow answer holds up no other."""

    def not_ready() -> str | None:
        others = service.settings.web.ready_with
        return service.not_ready() or (problem_at(others) if others else None)

    monitoring = MonitoringRoutes(service.registry, not_ready, service.unhealthy)
    monitoring_threads = ThreadPoolExecutor(2)  # Their own, so that no probe waits for a query.
    request_seconds = Histogram(
        "polarity_web_request_seconds",
        "Time to answer a route of the API.",
        ["route"],
        buckets=(0.01, 0.03, 0.1, 0.3, 1, 3, 10),
        registry=service.registry,
    )

    def handler_of(route: Route | RawRoute) -> Handler:
        async def handle(request: web.Request) -> web.StreamResponse:
            if service.catching_up:
                loop = asyncio.get_running_loop()
                await loop.run_in_executor(_CATCHING_UP_THREADS, service.catching_up.wait)
            if route.role:
                request[PERSON] = service.identities.admit(request, route.role, route.scope)
            with request_seconds.labels(route.path).time():
                if isinstance(route, RawRoute):
                    return await route.handle(service, request)
                return await _answer(route, service, request)

        return handle

    async def monitor(request: web.Request) -> web.Response:
        status, headers, body = await asyncio.get_running_loop().run_in_executor(
            monitoring_threads, monitoring.answer, request.path_qs, request.headers
        )
        return web.Response(status=status, headers=headers, body=body)

    app = web.Application(
        middlewares=[_errors_as_json, service.access.guard], client_max_size=_LARGEST_BODY
    )
    app.on_response_prepare.append(add_headers)
    app.add_routes(
        [
            *(web.route(each.method, each.path, handler_of(each)) for each in all_routes()),
            *(web.get(path, monitor) for path in MONITORING_PATHS),
            web.get("/", _index),
            web.static("/static", _STATIC),
        ]
    )
    return app


async def _answer(route: Route, service: WebService, request: web.Request) -> web.StreamResponse:
    origin = request.headers.get("Origin") or f"{request.scheme}://{request.host}"
    call = Call(request.query, request.match_info, await request.read(), request[PERSON], origin)
    answer = await asyncio.to_thread(route.answer, service, call)
    if isinstance(answer, Pieces):
        return await _stream(request, answer)
    return web.Response(status=204) if answer is None else json_response(answer)


async def _stream(request: web.Request, pieces: Pieces) -> web.StreamResponse:
    chunks, headers = pieces
    threads = _DOWNLOAD_THREADS if "Content-Disposition" in headers else None

    def next_chunk() -> Awaitable[bytes | None]:
        # Looked at when its turn comes. Writing an export's empty chunks notices no hang-up.
        return asyncio.get_running_loop().run_in_executor(
            threads, lambda: next(chunks, None) if request.transport else None
        )

    chunk = await next_chunk()
    response = web.StreamResponse(headers=headers)
    try:
        await response.prepare(request)
        while chunk is not None and request.method != "HEAD":
            await response.write(chunk)
            chunk = await next_chunk()
    except ConnectionError:
        pass  # The download was cancelled.
    except ServiceError as error:
        # Only a broken connection can tell the client that what it has is incomplete.
        log.error("%s", error)
        if request.transport:
            request.transport.abort()
    return response


async def _index(request: web.Request) -> web.FileResponse:
    return web.FileResponse(_STATIC / "index.html")


@lru_cache(maxsize=64)
def _log_once_a_minute(problem: str, minute: int) -> None:
    """In an outage, every open tab meets the same failure every few seconds."""
    log.error("%s", problem)


@web.middleware
async def _errors_as_json(request: web.Request, handler: Handler) -> web.StreamResponse:
    try:
        return await handler(request)
    except QueryError as error:
        fault = {"problem": error.problem, "query": error.query, "position": error.position}
        return json_response({"error": str(error), "fault": fault}, 400)
    except BadPostsError as error:
        return json_response({"error": str(error), "problems": error.problems}, 400)
    except InputError as error:
        return json_response({"error": str(error)}, 400)
    except (StoreUnavailableError, StoreDamagedError) as error:
        _log_once_a_minute(str(error), int(time.monotonic() // 60))
        words = _STORE_DAMAGED if isinstance(error, StoreDamagedError) else _STORE_AWAY
        return json_response({"error": words, "details": str(error)}, 503)
    except ServiceError as error:
        return json_response({"error": str(error)}, 503)
    except web.HTTPError as error:
        response = json_response({"error": error.text}, error.status)
        for name in error.headers.keys() & {"Allow", "Retry-After", "WWW-Authenticate"}:
            response.headers[name] = error.headers[name]
        return response
