"""Under which names the page answers, and what a browser may do with it."""

import ipaddress
from urllib.parse import urlsplit

from aiohttp import web
from aiohttp.typedefs import Handler

from ensemble.errors import InputError
from stream.monitoring.server import MONITORING_PATHS
from stream.settings.web import WebSettings

_SHORTEST_TOKEN = 16

_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; "
    "font-src 'self'; img-src 'self'; connect-src 'self'; base-uri 'none'; form-action 'none'; "
    "frame-ancestors 'none'; require-trusted-types-for 'script'",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}


class Access:
    """The checks that every request passes."""

    def __init__(self, settings: WebSettings) -> None:
        self._token = settings.token.get_secret_value() if settings.token else ""
        self._hosts = {_host_name(host) for host in settings.allowed_hosts} - {""}
        if not self._token and not _is_loopback(settings.host):
            raise InputError(
                f"Other machines can reach {settings.host or 'every address'}, so the page needs "
                "a token. Set POLARITY_WEB__TOKEN, for example to the output of: "
                "openssl rand -hex 24"
            )
        if 0 < len(self._token) < _SHORTEST_TOKEN:
            raise InputError(
                f"web.token has {len(self._token)} characters and needs {_SHORTEST_TOKEN}. "
                "Make one with: openssl rand -hex 24"
            )
        for_proxy = (settings.proxy_addresses, self._hosts, self._token)
        if settings.proxy_header and not all(for_proxy):
            raise InputError(
                "web.proxy_header also needs web.proxy_addresses (where the proxy connects from), "
                "web.allowed_hosts (the page's host name there) and web.token (with which you "
                "appoint the first admin)."
            )

    @web.middleware
    async def guard(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        # These hold no posts, and probes reach them under whatever name the host has.
        if request.path not in MONITORING_PATHS:
            self._check_host(request)
        if request.method not in ("GET", "HEAD"):
            self._check_origin(request)
        return await handler(request)

    def _check_host(self, request: web.Request) -> None:
        """Stops DNS rebinding. A token does so too, since the other site has no cookie."""
        name = _host_name(request.headers.get("Host", ""))
        if not (_is_loopback(name) or name in self._hosts or (self._token and not self._hosts)):
            raise web.HTTPForbidden(
                text="The page does not answer to this host name. Add it to web.allowed_hosts."
            )

    def _check_origin(self, request: web.Request) -> None:
        origin = request.headers.get("Origin")
        address = (origin or "").partition("://")[2]
        ours = address == request.headers.get("Host") or _host_name(address) in self._hosts
        site = request.headers.get("Sec-Fetch-Site", "same-origin")
        if site != "same-origin" or (origin is not None and not ours):
            raise web.HTTPForbidden(
                text="Only the page itself may make changes. Behind a proxy, add the page's host "
                "name to web.allowed_hosts."
            )
        # No form can send this type, and another site's script would need a CORS preflight. So it
        # would for any PUT or DELETE, which is why a file is sent with PUT.
        if request.method == "POST" and request.content_type != "application/json":
            raise web.HTTPUnsupportedMediaType(text="Send Content-Type: application/json.")


async def add_headers(request: web.Request, response: web.StreamResponse) -> None:
    """Harden every response. Posts may be deleted, so no answer of the API is cached."""
    for name, value in _HEADERS.items():
        response.headers.setdefault(name, value)  # A report has a policy of its own.
    response.headers["Cache-Control"] = "no-store" if "/api/" in request.path else "no-cache"


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def _host_name(address: str) -> str:
    try:
        return urlsplit(f"//{address}").hostname or ""
    except ValueError:
        return ""
