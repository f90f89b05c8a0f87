import asyncio

import pytest
from aiohttp import web
from aiohttp.test_utils import make_mocked_request

from ensemble.errors import InputError
from stream.services.web.access import Access
from stream.settings.web import WebSettings

TOKEN = "a-token-for-this-test"
PROXIED = {"allowed_hosts": ["Page.example:443"]}


@pytest.mark.parametrize(
    ("settings", "says"),
    [
        ({"host": "0.0.0.0"}, "needs a token"),
        ({"host": "::", "token": ""}, "needs a token"),
        ({"host": ""}, "needs a token"),
        ({"host": "localhost.example"}, "needs a token"),
        ({"token": "short"}, "needs 16"),
        (PROXIED | {"proxy_header": "X-User", "token": TOKEN}, "also needs"),
        (PROXIED | {"proxy_header": "X-User", "proxy_addresses": ["::1"]}, "also needs"),
    ],
)
def test_an_open_address_needs_a_good_token(settings, says):
    with pytest.raises(InputError, match=says):
        Access(WebSettings(**settings))


@pytest.mark.parametrize(
    ("settings", "host", "origin", "status"),
    [
        ({}, "[::1]:8080", "http://[::1]:8080", 200),
        ({}, "localhost:8080", "http://localhost:3000", 403),
        ({}, "[", None, 403),
        ({"token": TOKEN}, "server:8080", "http://server:8080", 200),
        ({"token": TOKEN}, "server:8080", "http://other.example", 403),
        (PROXIED, "page.example", "https://page.example", 200),
        (PROXIED, "127.0.0.1:8080", "https://page.example", 200),
        (PROXIED | {"token": TOKEN}, "other.example", None, 403),
    ],
)
def test_hosts_and_origins(settings, host, origin, status):
    headers = {"Host": host, "Authorization": f"Bearer {TOKEN}"}
    headers |= {"Origin": origin} if origin else {}

    async def accept(request):
        return web.Response()

    async def ask():
        request = make_mocked_request("DELETE", "/api/labels", headers)
        try:
            return (await Access(WebSettings(**settings)).guard(request, accept)).status
        except web.HTTPError as error:
            return error.status

    assert asyncio.run(ask()) == status
