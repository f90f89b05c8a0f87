"""Signing in and out. Anybody may call these, since they are how a caller becomes somebody."""

import asyncio

from aiohttp import web

from stream.errors import ServiceError
from stream.services.web.calls import RawRoute, json_response
from stream.services.web.identity import SESSION_LENGTH
from stream.services.web.service import WebService


async def account(service: WebService, request: web.Request) -> web.Response:
    """Who the caller is. For nobody, `problem` says if there is more to it than signing in."""
    answer = {"person": None, "open": service.identities.is_open, "problem": None}
    try:
        person, via = service.identities.identify(request)
    except web.HTTPUnauthorized:
        return json_response(answer)
    except web.HTTPForbidden as error:
        return json_response(answer | {"problem": error.text})
    except ServiceError as error:
        return json_response(answer | {"problem": str(error)})
    sign_out_url = service.settings.web.proxy_sign_out_url if via == "proxy" else None
    return json_response(
        answer | {"person": person._asdict(), "via": via, "sign_out_url": sign_out_url}
    )


async def sign_in(service: WebService, request: web.Request) -> web.Response:
    """Give a browser that has shown the token or a link a cookie, which scripts cannot read."""
    response = web.Response(status=204)
    if cookie := await asyncio.to_thread(service.identities.start_session, request):
        response.set_cookie(
            service.identities.cookie_name,
            cookie,
            max_age=int(SESSION_LENGTH.total_seconds()),
            httponly=True,
            samesite="Strict",
            secure=request.headers.get("Origin", "").startswith("https:"),
        )
    return response


async def sign_out(service: WebService, request: web.Request) -> web.Response:
    """The browser loses its cookie, even if the session cannot be ended just now."""
    response = web.Response(status=204)
    try:
        await asyncio.to_thread(service.identities.end_session, request)
    except ServiceError as error:
        problem = f"This browser is signed out, but a copy of its cookie would still work. {error}"
        response = json_response({"error": problem}, 503)
    response.del_cookie(service.identities.cookie_name)
    return response


ROUTES = [
    RawRoute("GET", "/api/session", None, account),
    RawRoute("POST", "/api/session", None, sign_in),
    RawRoute("DELETE", "/api/session", None, sign_out),
]
