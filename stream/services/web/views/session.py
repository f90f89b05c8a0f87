"""Signing in."""

from aiohttp import web

from stream.services.web.calls import RawRoute
from stream.services.web.service import WebService


async def sign_in(service: WebService, request: web.Request) -> web.Response:
    return await service.access.start_session(request)


ROUTES = [RawRoute("POST", "/api/session", "viewer", sign_in)]
