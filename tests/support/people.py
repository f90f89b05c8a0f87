"""A page that everybody must sign in to, and callers of it."""

import json
from unittest.mock import Mock
from urllib.parse import quote

from tests.support.kafka import produce
from tests.support.web import PageClient

TOKEN = "a-token-for-this-test"
SETTINGS = """
[[brands]]
name = "Acme"
[web]
allowed_hosts = ["page.example"]
proxy_header = "X-Forwarded-Email"
proxy_addresses = ["127.0.0.0/8"]
"""


class Visitor:
    """Somebody who sends the same headers with each request."""

    def __init__(self, page, **headers):
        self.page, self.headers = page, headers

    def send(self, method, route, body=None):
        headers = {"Content-Type": "application/json", **self.headers}
        sent = None if body is None else json.dumps(body)
        return self.page.send(method, f"/api/{quote(route, '/?=&')}", sent, headers)

    def do(self, method, route, body=None):
        answer = self.send(method, route, body)
        assert answer.status in (200, 204), answer.body
        return answer.json if answer.body else None

    def invite(self, name, role):
        return self.do("POST", "people", {"name": name, "role": role})["invitation"]

    def signed_in(self):
        """The same person, with a cookie in place of the secret."""
        cookie = self.send("POST", "session").headers["Set-Cookie"]
        return Visitor(self.page, Cookie=cookie.partition(";")[0])


def request_with(headers, peer="127.0.0.1"):
    from aiohttp.test_utils import make_mocked_request

    transport = Mock(get_extra_info=lambda name: (peer, 1) if name == "peername" else None)
    return make_mocked_request("GET", "/api/status", headers, transport=transport)


def holder(page, secret):
    return Visitor(page, Authorization=f"Bearer {secret}")


class GuardedPage(PageClient):
    def publish(self, *messages):
        """Write scored messages, and wait until the page has them."""
        expected = self.admin.do("GET", "status")["posts"] + len(messages)
        produce(self.kafka, self.topics.scored, messages)
        self.command.wait_until(lambda: self.admin.do("GET", "status")["posts"] == expected)
